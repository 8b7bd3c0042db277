import itertools
import sys

import numpy as np
import pytest
from msgspec.structs import replace

from postcard import imaging
from postcard.bus import commands
from postcard.bus.messages import Order, QueueFile
from postcard.capture import Pose
from postcard.downlink import outbox
from postcard.downlink.products import parse_picture
from postcard.models.files import load_model, save_model
from postcard_ground.merging import merge
from tests.daemon.onboard import Onboard, frame


def described(folder, count=30, **settings):
    folder.mkdir(exist_ok=True)
    rover = Onboard(folder, **settings)
    rover.feed(map(frame, range(count)))
    rover.describe()
    return rover


def frames(plan):
    return [choice.frame for choice in plan.choices]


@pytest.mark.parametrize("budget", [2_500, 9_000, 14_000, 30_000, 61_000])
def test_passes_keep_to_the_budget_fill_it_and_never_repeat_a_frame(tmp_path, budget):
    rover, sent = described(tmp_path, 90), []
    for _ in range(3):
        plan = rover.plan(budget)
        sent += frames(plan)
        sizes = [rover.cost([choice.file]) for choice in plan.choices]
        assert budget - max(sizes) - 150 * (len(sizes) + 1) < rover.cost(plan.files) <= budget
        assert [note.frame for note in rover.manifest(plan).notes] == frames(plan)
    assert len(set(sent)) == len(sent)


def test_a_budget_that_fits_everything_sends_everything_and_then_nothing(tmp_path):
    rover = described(tmp_path)
    assert sorted(frames(rover.plan(10**6))) == list(range(30))
    assert rover.plan(10**6).files == []


def test_a_small_budget_gets_thumbnails_and_a_tiny_one_an_event(tmp_path):
    rover = described(tmp_path)
    assert {parse_picture(choice.file).size for choice in rover.plan(5_000).choices} == {2}
    assert not rover.plan(700).choices and rover.reported("BUDGET_TOO_SMALL")


def test_a_pass_sees_no_frame_past_its_horizon_and_a_later_one_reaches_back(tmp_path):
    rover = described(tmp_path)
    first = rover.plan(15_000, horizon=19)
    assert max(frames(first)) <= 19 == rover.manifest(first).rows.frame.max()
    assert min(frames(rover.plan(80_000))) < 19


def test_a_repeated_request_gets_the_same_plan_even_after_a_crash_in_mid_commit(tmp_path):
    rover = described(tmp_path)
    plan = rover.plan(20_000)
    for name in plan.files[1:]:
        (rover.state.outbox / name).replace(rover.state.staging / name)
    rover.catalogue.set_meta("staged", "yes")
    (rover.state.staging / "f99-0.jpg").write_bytes(b"from a plan that never committed")
    rover.passes -= 1
    assert rover.plan(20_000) == plan == outbox.latest_plan(rover.catalogue)
    assert {path.name for path in rover.state.outbox.iterdir()} == set(plan.files)


def test_a_deadline_cuts_the_search_and_its_record_repeats_the_plan(tmp_path):
    rover = described(tmp_path / "live")
    ticks = itertools.count()
    rover.scheduler.clock = lambda: float(next(ticks))
    hurried = rover.plan(40_000, deadline_s=1.0)
    assert hurried.cut_off and hurried.choices and rover.reported("PLANNING_CUT_OFF")
    assert described(tmp_path / "again").plan(40_000, cut_off=hurried.cut_off) == hurried


def test_attributes_keep_to_their_share_go_coarse_first_and_are_filled_in(tmp_path):
    rover = Onboard(tmp_path)
    rover.feed(frame(n, picture=n % 21) for n in range(200))
    rover.describe(fake=lambda n: np.random.default_rng(n).integers(-50, 50, 1))
    told = set()
    for day in range(20):
        plan = rover.plan(4_000)
        manifest = rover.manifest(plan)
        assert plan.choices and set(frames(plan)) <= set(manifest.rows.frame)
        assert rover.cost(plan.files[:1]) <= 1_000 + 130 * len(plan.choices)
        if day == 0:
            rows = manifest.rows.frame
            assert (rows[0], rows[-1], manifest.stored) == (0, 199, [(0, 199)])
            assert np.diff(rows).max() <= 16
        told.update(manifest.rows.frame.tolist())
    assert told == set(range(200))


def test_2500_frames_a_day_over_10_kb_give_daily_pictures_and_the_whole_route(tmp_path):
    rover, manifests, image = Onboard(tmp_path), [], frame(0)
    for day in (1, 2):
        rover.feed(
            replace(image, sequence=n, time_s=34.0 * n, pose=Pose(2.0 * n, 2.0 * n, 0.0))
            for n in range(2500 * (day - 1), 2500 * day)
        )
        rover.describe(fake=lambda n: np.random.default_rng(n).integers(-50, 50, 1))
        plan = rover.plan(10_000)
        assert plan.choices and rover.cost(plan.files) <= 10_000
        manifests.append(rover.manifest(plan))
        route = merge(manifests, frames(plan), load_model(), {plan.model_id}).attributes
        assert np.array_equal(route.distance_m, 2.0 * np.arange(2500 * day))


def test_priority_exclusion_and_requests(tmp_path):
    rover = described(tmp_path)
    rover.order(commands.Prioritise(10, 12, 5))
    rover.order(commands.Exclude(11, 11))
    rover.order(commands.SendFrame(28))
    plan = rover.plan(40_000)
    assert frames(plan)[0] == 28 and set(frames(plan)[1:3]) == {10, 12} and 11 not in frames(plan)
    assert (rover.state.outbox / "f28-full.jpg").read_bytes() == frame(28).payload
    assert frames(plan).count(28) == 1


def test_commands_that_cannot_run_are_refused_with_the_cause(tmp_path):
    rover = described(tmp_path, 5)
    assert rover.order(commands.Pin(1, 1)).done
    assert rover.order(commands.Delete(0, 2)).text == "2 deleted, 1 pinned or in flight kept"
    for command, cause in [
        (commands.SendFrame(0), "evicted"),
        (commands.SendFrame(77), "no readable frame"),
        (commands.SendFrame(3, partner=True), "no partner"),
        (commands.ChangeScheduler("min_frame: 3"), "did you mean `min_frames`"),
        (commands.ChangeScheduler("[1"), "YAML"),
        (commands.ActivateModel("../catalogue.db"), "no model file"),
        (commands.RollBackModel(), "none to roll back"),
    ]:
        outcome = rover.order(command)
        assert not outcome.done and cause in outcome.text
    assert rover.kept() == [1, 3, 4]


def test_settings_from_the_ground_apply_until_they_are_dropped(tmp_path):
    rover = described(tmp_path)
    assert rover.order(commands.ChangeScheduler("ladder: [{max_side_px: 64, codec: png}]")).done
    plan = rover.plan(20_000)
    assert plan.choices and rover.cost(plan.files) <= 20_000
    picture = imaging.decode(imaging.Image((rover.state.outbox / plan.files[1]).read_bytes()))
    assert plan.files[1].endswith(".png") and picture.shape == (48, 64)
    rover.order(commands.ChangeScheduler(""))
    assert rover.plan(20_000).files[1].endswith("-0.jpg")


def test_a_new_model_never_sees_old_descriptors_and_can_be_rolled_back_once(tmp_path):
    rover = described(tmp_path, 12)
    old, new = load_model(), load_model("mars-navcam")
    rover.order(commands.Delete(0, 1))
    save_model(new, rover.state.inbox / "upload")
    assert rover.order(commands.ActivateModel("upload")).done
    rover.restart()
    assert (rover.keeper.health().model_id, rover.keeper.health().waiting) == (new.id, 10)
    rover.describe()
    rows = rover.manifest(rover.plan(30_000)).rows
    assert rows.model_id == new.id
    assert np.isnan(rows.descriptor).all(axis=1).tolist() == [True] * 2 + [False] * 10
    for _ in range(2):
        assert rover.scheduler.handle(Order(id=99, command=commands.RollBackModel())).done
    assert rover.keeper.health().model_id == old.id


def test_cameras_share_a_budget_within_their_limits(tmp_path):
    limits = [{"camera": "rear", "min_frames": 3}, {"camera": "front", "max_size": "6kB"}]
    rover = Onboard(tmp_path, scheduler={"limits": limits})
    for at, camera in enumerate(("front", "rear", "side")):
        rover.feed(frame(n, picture=n + 20 * at, camera=camera) for n in range(20))
    rover.describe()
    plan = rover.plan(32_000)
    assert sum(20 <= number < 40 for number in frames(plan)) >= 3
    assert rover.cost(choice.file for choice in plan.choices if choice.frame < 20) <= 6_000


@pytest.mark.parametrize("by_config", [False, True])
def test_a_stereo_partner_is_not_described_and_goes_on_request_or_by_config(tmp_path, by_config):
    cameras = [{"name": "left"}, {"name": "right", "partner_of": "left"}]
    rover = Onboard(tmp_path, cameras=cameras, scheduler={"send_partners": by_config})
    rover.feed(frame(n, camera=eye) for n in range(10) for eye in ("left", "right"))
    assert rover.keeper.health().waiting == 10
    rover.describe()
    if not by_config:
        rover.order(commands.SendFrame(4, full=False, partner=True))
    plan = rover.plan(30_000)
    pictures = [parse_picture(name) for name in plan.files[1:]]
    partners = {picture.frame for picture in pictures if picture.partner}
    assert partners == (set(frames(plan)) if by_config else {4})
    assert all(number % 2 == 0 for number in frames(plan)) and rover.cost(plan.files) <= 30_000


def test_instrument_files_take_their_turn_by_priority_and_go_once(tmp_path):
    rover = described(tmp_path)
    files = [
        QueueFile(name="urgent.dat", priority=3, payload=b"u" * 2000),
        QueueFile(name="idle.dat", priority=-1, payload=b"i" * 9000),
    ]
    assert not any(rover.scheduler.handle(file).refusal for file in files)
    plan = rover.plan(20_000)
    assert plan.files[1] == "i-urgent.dat" and "i-idle.dat" not in plan.files
    rover.acknowledge(plan)
    rover.scheduler.handle(files[0])
    assert [name for name in rover.plan(10**6).files if name[0] == "i"] == ["i-idle.dat"]


def test_without_perception_frames_go_periodically(tmp_path):
    rover = described(tmp_path, 3)
    rover.feed(map(frame, range(3, 63)))
    rover.scheduler.handle(replace(rover.keeper.health(), perception_ok=False))
    plan = rover.plan(24_000)
    late = sorted(choice.frame for choice in plan.choices if choice.reason == "periodic")
    assert len(late) >= 3 and np.diff(late).min() >= 5 and rover.cost(plan.files) <= 24_000


def test_without_the_solver_frames_still_go(tmp_path, monkeypatch):
    rover = described(tmp_path)
    monkeypatch.setitem(sys.modules, "postcard.science.choice", None)
    plan = rover.plan(24_000)
    assert len(plan.choices) >= 4 and rover.cost(plan.files) <= 24_000
    assert rover.reported("SELECTION_FAILED")


def test_a_damaged_frame_file_is_passed_over(tmp_path):
    rover = described(tmp_path, 6)
    rover.catalogue.files.path(2).write_bytes(b"rot")
    assert sorted(frames(rover.plan(10**6))) == [0, 1, 3, 4, 5]
