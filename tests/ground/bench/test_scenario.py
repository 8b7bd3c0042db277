import zlib
from pathlib import Path
from types import SimpleNamespace

import pytest

from postcard.errors import InputError
from postcard.settings import convert
from postcard.state import StateFolder
from postcard_ground.bench.agent import DAMAGED, audit
from postcard_ground.bench.antenna import Usage
from postcard_ground.bench.camera import Camera, Shot
from postcard_ground.bench.rig import Rig
from postcard_ground.bench.scenario import Scenario
from postcard_ground.bench.suite import check_scenario
from postcard_ground.bench.timeline import timeline
from postcard_ground.bench.verdicts import judge
from tests.daemon.onboard import Onboard, frame


def scenario(**changes):
    link = {"lead": "5s", "period": {"every": "30s", "volume": "10kB"}}
    plain = {"drive": {"length_m": 20}, "link": link, "expect": {"no_loss": True}} | changes
    return convert(plain, Scenario, "scenario")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"expect": {}}, "nothing is expected"),
        ({"expect": {"no_los": True}}, "did you mean `no_loss`"),
        ({"expect": {"recovery": "5s"}}, "no kill or power fault"),
        ({"link": {}}, "no passes"),
        ({"link": {"spool": "x"}}, "rig file"),
        ({"faults": [{"kind": "dark", "at": 1}]}, "how long"),
        ({"faults": [{"kind": "kill", "at": 1}]}, "needs a `process`"),
        ({"faults": [{"kind": "kill", "at": 1, "process": "localiser"}]}, "kill one of catalogue"),
    ],
)
def test_a_scenario_that_could_not_work_or_could_not_fail_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        scenario(**changes)


def test_a_rig_cannot_switch_off_the_bench_or_hurry_a_real_camera():
    with pytest.raises(InputError, match="this machine"):
        convert({"power": {"cut": ["a"], "restore": ["b"]}}, Rig, "rig")
    with pytest.raises(InputError, match="pace: 1"):
        convert({"camera": {"name": "a", "driver": "v4l2"}, "pace": 5}, Rig, "rig")


def test_a_scenario_closes_at_the_first_pass_planned_after_the_drive_and_the_faults():
    assert timeline(scenario(), 20).close_s == 30
    assert timeline(scenario(), 26).close_s == 60
    late = timeline(scenario(further_passes=2, faults=[{"kind": "power", "at": 50, "for": 9}]), 20)
    assert (late.close_s, late.give_up_s) == (90, 179)
    dated = {"passes": [{"start": "2031-03-01T14:30:00Z", "volume": "1kB"}]}
    with pytest.raises(InputError, match="from the start of the drive"):
        timeline(scenario(link=dated), 20)


def test_faults_reach_the_frames_and_the_wheels():
    faults = [
        {"kind": "dropout", "at": 1, "for": 2},
        {"kind": "frozen", "at": 5, "for": 4},
        {"kind": "slip", "at": 9, "for": 4, "share": 1},
    ]
    camera = Camera(scenario(faults=faults), frames=True)
    *_, last = camera.until(21, powered=True)
    assert [shot.truth.frame for shot in camera.shots] == [0, *range(2, 11)]
    assert len({shot.crc for shot in camera.shots[1:4]}) == 1
    assert len({shot.crc for shot in camera.shots}) == 8
    assert last.pose.distance_m == pytest.approx(24, abs=0.01)


def verdict(name, stored, shots=(), sent=(), sent_bytes=100):
    """Judge a made-up run of one pass with a budget of 100 bytes."""
    run = SimpleNamespace(
        scenario=scenario(expect={name: True}),
        rig=Rig(),
        camera=SimpleNamespace(shots=shots),
        monitor=SimpleNamespace(catalogue=SimpleNamespace(published=len(shots), dropped={})),
        archive=SimpleNamespace(file_names=set, pictures=lambda: sent),
        antenna=SimpleNamespace(usage={0: Usage(100, sent_bytes)}),
        timeline=timeline(scenario(), 20),
        time_s=0.0,
        owed=set(),
    )
    return judge(run, stored)[0].outcome


def test_a_damaged_or_missing_frame_is_a_loss_and_an_evicted_one_is_not(tmp_path):
    rover = Onboard(tmp_path)
    rover.feed(map(frame, range(3)))
    shots = [Shot(None, None, zlib.crc32(frame(number).payload)) for number in range(4)]
    rover.catalogue.erase([0])
    state = StateFolder(rover.config.state_dir)
    assert verdict("no_loss", audit(state), shots[:3]) == "met"
    assert verdict("no_loss", audit(state), shots) == "missed"
    path = rover.catalogue.files.path(1)
    path.write_bytes(path.read_bytes()[:-1])
    assert audit(state)[1] == DAMAGED and verdict("no_loss", audit(state), shots[:3]) == "missed"


def test_one_byte_too_many_or_one_bad_picture_is_a_miss():
    assert [verdict("budget_kept", {}, sent_bytes=n) for n in (100, 101)] == ["met", "missed"]
    shots = [Shot(None, None, 1), Shot(None, "frozen", 1), Shot(None, "dark", 2)]
    found = [verdict("no_bad_pictures", {}, shots, sent) for sent in ([1], [0, 1], [2])]
    assert found == ["met", "missed", "missed"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model": "lost.model"}, "no model file"),
        ({"drive": {"map_file": "lost.npz"}}, "lost.npz"),
        ({"faults": [{"kind": "dark", "at": "5min", "for": 2}]}, "after the drive ends at 20 s"),
    ],
)
def test_a_scenario_is_checked_before_any_is_run(changes, cause):
    with pytest.raises(InputError, match=f"night.yaml: .*{cause}"):
        check_scenario(Path("night.yaml"), scenario(**changes))
