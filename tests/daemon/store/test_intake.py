import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postcard.bus.messages import Dropped, Fix, Probe, Receipt
from postcard.capture import Pose
from postcard.errors import InputError
from postcard.store.rows import read_rows
from tests.daemon.onboard import Onboard, frame


def test_a_frame_has_its_receipt_only_once_it_is_in_the_store(tmp_path):
    rover = Onboard(tmp_path)
    assert not [out for out in rover.keeper.step(frame(0), 0.0) if isinstance(out, Receipt)]
    assert Receipt(camera="navcam", boot=1, next_sequence=1) in rover.feed([])
    assert rover.catalogue.files.read(0) == frame(0)


def test_a_gap_waits_for_a_source_that_resends_and_is_counted_for_one_that_does_not(tmp_path):
    rover = Onboard(tmp_path)
    rover.feed([frame(0, resend_from=0), frame(2, resend_from=0)])
    assert (rover.next_sequence(), rover.keeper.health().dropped) == (1, {})
    rover.feed([frame(3)])
    assert (rover.kept(), rover.keeper.health().dropped) == ([0, 3], {"lost": 2})


def test_frames_lost_at_the_end_are_counted_from_the_last_probe(tmp_path):
    rover = Onboard(tmp_path)
    rover.feed([frame(0), Probe(camera="navcam", boot=1, sequence=3, last=True)])
    rover.restart()
    health = rover.keeper.health()
    assert (health.published, health.dropped, health.finished) == (3, {"lost": 2}, ["navcam"])


@given(st.lists(st.tuples(st.integers(1, 2), st.integers(0, 12), st.booleans()), max_size=25))
def test_published_is_stored_plus_dropped_in_any_order_with_any_repeats(arrivals):
    with tempfile.TemporaryDirectory() as folder:
        rover = Onboard(Path(folder))
        rover.feed(
            frame(sequence, boot=boot)
            if good
            else Dropped(camera="navcam", boot=boot, sequence=sequence, reason="corrupt")
            for boot, sequence, good in arrivals
        )
        highest = {boot: max(s for b, s, _ in arrivals if b == boot) for boot, _, _ in arrivals}
        health = rover.keeper.health()
        assert health.published == sum(highest.values()) + len(highest)
        assert health.stored == len(rover.kept())


def test_a_corrupt_image_is_counted_and_named(tmp_path):
    rover = Onboard(tmp_path)
    rover.feed([frame(0), frame(1, payload=frame(1).payload[:900]), frame(2)])
    rover.describe()
    health = rover.keeper.health()
    assert (health.published, health.stored, health.dropped) == (3, 2, {"corrupt": 1})
    assert "1.jpg" in rover.catalogue.drops()[0]
    assert {choice.frame for choice in rover.plan(100_000).choices} == {0, 2}


def test_a_frame_that_kills_a_worker_twice_is_set_aside_and_its_neighbours_are_not(tmp_path):
    rover = Onboard(tmp_path)
    rover.feed(map(frame, range(3)))
    assert rover.job(boot=1).frames == [0, 1, 2]
    assert rover.job(boot=2).frames == [0]
    assert rover.job(boot=3).frames == [1, 2]
    assert rover.reported("FRAME_SET_ASIDE") == ["frame 0 killed a worker twice"]
    assert rover.keeper.health().stored == 3


@pytest.mark.parametrize("damage", ["garbage", "cut", "gone", "inside"])
def test_a_damaged_catalogue_is_rebuilt_from_the_files(tmp_path, damage):
    rover = Onboard(tmp_path)
    rover.feed(frame(sequence) for sequence in (0, 1, 2, 5))
    rover.catalogue.db.close()
    path = rover.state.catalogue
    data = path.read_bytes()
    if damage == "gone":
        path.unlink()
    else:
        inside = data[:8192] + b"\x55" * (len(data) - 8192)
        path.write_bytes({"garbage": b"x" * 9000, "cut": data[:6000], "inside": inside}[damage])
    rover.restart()
    assert rover.catalogue.column("SELECT frame FROM frames") == [0, 1, 2, 5]
    assert (rover.keeper.health().published, rover.next_sequence()) == (6, 6)
    assert len(list(rover.state.damaged.glob("*catalogue.db"))) == (damage != "gone")
    assert rover.reported("STATE_DAMAGED")


def test_files_written_before_a_crash_are_adopted_up_to_the_first_torn_one(tmp_path):
    rover = Onboard(tmp_path)
    rover.feed([frame(0, resend_from=0)])
    rover.catalogue.files.write({n: frame(n, resend_from=1) for n in (1, 2, 3)})
    torn = rover.catalogue.files.path(2)
    torn.write_bytes(torn.read_bytes()[:500])
    rover.restart()
    assert (rover.kept(), rover.next_sequence(), rover.keeper.health().dropped) == ([0, 1], 2, {})


def test_a_catalogue_from_a_newer_release_is_refused_and_left_alone(tmp_path):
    rover = Onboard(tmp_path)
    rover.feed([frame(0)])
    rover.catalogue.db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="format 99"):
        rover.restart()
    assert rover.kept() == [0] and not list(rover.state.damaged.iterdir())


def test_a_failed_write_gives_no_receipt_and_leaves_nothing(tmp_path):
    rover = Onboard(tmp_path)
    shutil.rmtree(rover.state.frames)
    assert not [out for out in rover.feed([frame(0, resend_from=0)]) if isinstance(out, Receipt)]
    assert not rover.keeper.health().store_ok
    rover.state.create()
    rover.feed([frame(0, resend_from=0)])
    assert (rover.keeper.health().stored, rover.keeper.health().store_ok) == (1, True)


def test_a_fix_corrects_positions_in_proportion_and_keeps_the_raw_pose(tmp_path):
    rover = Onboard(tmp_path)
    rover.feed(map(frame, range(6)))
    at = Pose(8.0, 8.0, 0.0)
    rejected = Fix(status="fix", pose=Pose(4.0, 4.0, 0.0), x_m=900.0, y_m=0.0)
    rover.feed([Fix(status="fix", accepted=True, pose=at, x_m=8.0, y_m=4.0)] * 2 + [rejected])
    assert read_rows(rover.catalogue, "", 0, "1").attributes.y_m.tolist() == [0, 1, 2, 3, 4, 4]
    assert rover.catalogue.column("SELECT y_m FROM frames") == [0] * 6
