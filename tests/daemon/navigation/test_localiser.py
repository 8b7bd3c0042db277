import math
from functools import cache
from pathlib import Path

import pytest
from msgspec.structs import replace

from postcard.bus.events import EventCode
from postcard.bus.messages import FileQueued, Fix, Gnss, Panorama
from postcard.capture import Pose
from postcard.localisation.camera import Pinhole, Strip
from postcard.localisation.locating import locate
from postcard.localisation.settings import LocaliserSettings
from postcard.localisation.site import Site
from postcard.localisation.skyline_code import decode_sighting
from postcard.map_file import write_map
from postcard.navigation.localiser import Localiser
from postcard.navigation.memory import Memory, recall, remember
from postcard.state import StateFolder
from tests.daemon.localisation.hills import hill_table, picture
from tests.rig import daemon

AT = 300.0, 120.0
SLIPPED = Pose(400.0, 335.0, 140.0)


def message(camera, angles, **fields):
    payload = picture(camera, *AT, angles).tobytes()
    size = {"width": camera.width, "height": camera.height}
    return Panorama(encoding="mono8", **size, pose=SLIPPED, payload=payload, **fields)


@cache
def panorama():
    return message(Strip(720, 110, horizon_row=80), (40, 0, 0), horizon_row=80, heading_deg=43.0)


class Rover:
    def __init__(self, memory=None, **settings):
        self.events, self.now_s = [], 0.0
        self.localiser = Localiser(
            hill_table(),
            LocaliserSettings(Path("unused"), **settings),
            memory or Memory(),
            lambda code, text: self.events.append(code),
            lambda: self.now_s,
        )

    def see(self, view):
        return self.localiser.answer(self.localiser.hear(view))


def miss_m(fix, at=AT):
    return math.dist((fix.x_m, fix.y_m), at)


def test_a_fix_corrects_slip_and_keeps_the_raw_pose():
    rover = Rover()
    fix = rover.see(panorama())
    assert fix.accepted and fix.pose == SLIPPED and miss_m(fix) < 10 < fix.radius_95_m
    assert Site().to_local(fix.lat, fix.lon) == pytest.approx((fix.x_m, fix.y_m))
    assert rover.events == [EventCode.POSITION_FIXED]


def test_positions_count_from_the_configured_origin():
    rover = Rover(origin=Site().to_geographic(-200, 100))
    fix = rover.see(replace(panorama(), pose=Pose(500.0, 520.0, 10.0)))
    assert fix.accepted and miss_m(fix, (500, 20)) < 10


def test_a_fix_that_odometry_rules_out_corrects_nothing():
    rover = Rover(start_error=5.0, drift=0.01)
    fix = rover.see(replace(panorama(), pose=Pose(100.0, 50.0, 100.0)))
    assert fix.status == "fix" and not fix.accepted and rover.localiser.memory.anchor is None
    assert rover.events == [EventCode.FIX_REJECTED]


@pytest.mark.parametrize(
    "east_m, age_s, accepted", [(0, 1, True), (200, 1, False), (200, 60, True)]
)
def test_fresh_gnss_has_a_veto(east_m, age_s, accepted):
    rover, (lat, lon) = Rover(), Site().to_geographic(AT[0] + east_m, AT[1])
    rover.localiser.hear(Gnss(lat=lat, lon=lon))
    rover.now_s = age_s
    assert rover.see(panorama()).accepted == accepted


def test_without_odometry_the_whole_table_is_searched():
    assert miss_m(Rover().see(replace(panorama(), pose=Pose()))) < 10


def test_frames_at_mast_angles_are_answered_together():
    rover, fields = Rover(), {"focal_px": 220.0, "pitch_deg": 8.0, "roll_deg": 0.0, "parts": 2}
    first, second = (
        message(Pinhole(320, 200, 220), (40 + turn, 8, 0), mast_deg=turn, group=1, **fields)
        for turn in (0.0, 90.0)
    )
    assert rover.localiser.hear(replace(second, group=0)) is None
    assert rover.localiser.hear(first) is None and rover.events == [EventCode.PANORAMA_SKIPPED]
    fix = rover.see(second)
    assert fix.accepted and miss_m(fix) < 20


@pytest.mark.parametrize(
    "fault",
    [{"payload": b"cut"}, {"heading_deg": math.nan}, {"focal_px": 0.0}, {"encoding": "file"}],
)
def test_a_bad_panorama_is_answered_with_no_fix(fault):
    rover = Rover()
    assert rover.see(replace(panorama(), **fault)).status == "no-fix"
    assert rover.events == [EventCode.PANORAMA_SKIPPED]


def test_the_skyline_waits_for_the_scheduler_and_lets_the_ground_repeat_the_search():
    rover = Rover()
    rover.see(panorama())
    (file,) = rover.localiser.waiting_files()
    assert len(file.payload) < 500
    assert miss_m(locate(hill_table(), decode_sighting(file.payload)).best) < 10
    rover.localiser.hear(FileQueued(name=file.name))
    assert rover.localiser.waiting_files() == []


def test_the_anchor_outlives_a_restart_but_not_damage_or_a_new_origin(tmp_path):
    rover, state = Rover(), StateFolder(tmp_path)
    rover.see(panorama())
    remember(state, rover.localiser.memory, pytest.fail)
    memory = recall(state, pytest.fail)
    assert memory.anchor and Rover(memory).localiser.memory == rover.localiser.memory
    assert Rover(memory, origin=(0.001, 0.0)).localiser.memory.anchor is None
    next(tmp_path.glob("localiser*")).write_text("{")
    events = []
    assert recall(state, lambda code, _: events.append(code)) == Memory()
    assert events == [EventCode.STATE_DAMAGED]


def test_the_process_answers_on_the_bus(tmp_path):
    write_map(tmp_path / "site.map", hill_table())
    with daemon(tmp_path, localiser={"map": "site.map"}) as rig:
        rig.pid("localiser")
        fix = rig.wait(Fix, asking=panorama())
    assert fix.accepted and miss_m(fix) < 10
