import pytest
from msgspec.structs import replace

from postcard.bus import commands
from postcard.store.eviction import Space
from tests.daemon.onboard import Onboard, frame

BULK = bytes(96_000)


def bulky(sequence):
    """A readable JPEG that takes 100 kB on disk."""
    return frame(sequence, payload=frame(sequence).payload + BULK, resend_from=sequence)


def filled(tmp_path, count=20, quota="4MB"):
    rover = Onboard(tmp_path, store={"quota": quota})
    rover.feed(map(bulky, range(count)))
    return rover


def add_until_evicted(rover, count):
    while rover.keeper.health().evicted < count:
        rover.feed([bulky(rover.next_sequence())])
        assert rover.keeper.health().store_bytes <= rover.config.store.quota


def test_what_the_ground_has_goes_first_and_keeps_its_attributes(tmp_path):
    rover = filled(tmp_path)
    rover.describe()
    plan = rover.plan(30_000)
    rover.acknowledge(plan)
    add_until_evicted(rover, 1)
    gone = set(range(20)) - set(rover.kept())
    assert gone and gone <= {choice.frame for choice in plan.choices}
    query = "SELECT count(*) FROM frames WHERE descriptor NOT NULL AND frame < 20"
    assert rover.catalogue.value(query) == 20


def test_pinned_requested_and_in_flight_frames_are_never_evicted(tmp_path):
    rover = filled(tmp_path)
    rover.describe(fake=lambda _: 0)
    flying = {choice.frame for choice in rover.plan(12_000).choices}
    assert rover.order(commands.Pin(3, 5)).done and rover.order(commands.SendFrame(9)).done
    add_until_evicted(rover, 60)
    assert flying and flying | {3, 4, 5, 9} <= set(rover.kept())


def test_a_uniform_stretch_is_thinned_before_a_varied_one(tmp_path):
    rover = filled(tmp_path, 26)
    rover.describe(fake=lambda n: 40 * (-1) ** n * (n >= 16))
    add_until_evicted(rover, 5)
    gone = sorted(set(range(rover.next_sequence())) - set(rover.kept()))
    assert max(gone) < 16


def test_a_store_that_cannot_evict_withholds_its_receipt(tmp_path):
    rover = filled(tmp_path)
    for _ in range(40):
        rover.order(commands.Pin(0, 1000))
        rover.feed([bulky(rover.next_sequence())])
    health = rover.keeper.health()
    assert not health.store_ok and (health.evicted, health.dropped) == (0, {})
    assert rover.next_sequence() == health.stored < 40


def test_a_batch_larger_than_the_quota_goes_in_by_parts(tmp_path):
    rover = Onboard(tmp_path, store={"quota": "2MB"})
    for _ in range(12):
        waiting = range(first := rover.next_sequence(), 30)
        rover.feed(replace(bulky(sequence), resend_from=first) for sequence in waiting)
    health = rover.keeper.health()
    assert (health.stored, health.dropped) == (30, {}) and health.store_bytes <= 2_000_000


def test_everything_in_the_state_folder_counts_toward_the_quota(tmp_path):
    rover = filled(tmp_path)
    for number in range(1, 30):
        (rover.state.frames / str(number)).mkdir()
    for folder in (rover.state.staging, rover.state.acknowledged):
        (folder / "f1-0.jpg").write_bytes(BULK)
    on_disk = sum(path.stat().st_blocks * 512 for path in rover.state.root.rglob("*"))
    assert rover.keeper.health().store_bytes == pytest.approx(on_disk, abs=20_000)


def test_the_damaged_folder_may_be_deleted_while_the_daemon_runs(tmp_path):
    rover = filled(tmp_path)
    rover.state.damaged.rmdir()
    rover.feed([bulky(20)])
    assert rover.keeper.health().stored == 21
    assert rover.state.set_aside(rover.catalogue.files.path(0)).exists()


def test_a_disk_filled_by_others_stops_growth_without_emptying_the_store(tmp_path, monkeypatch):
    rover = filled(tmp_path, quota="1GB")
    monkeypatch.setattr(Space, "free_bytes", lambda _: 50_000_000)
    for sequence in range(20, 60):
        rover.feed([bulky(sequence)])
    assert rover.keeper.health().stored == 60
    assert 8 <= len(rover.kept()) <= 20
