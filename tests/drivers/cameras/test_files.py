"""The watched folder, recordings, and a third party's driver."""

import os

from postcard.bus.messages import Dropped, Odometry, Panorama
from postcard.capture import Pose
from tests.drivers.samples import write_folder
from tests.rig import capture

JPEGS = [capture(number, (16, 16)).image.data for number in range(3)]


def names(catalogue):
    return [frame.name for frame in catalogue.frames]


def test_a_watched_folder_gives_each_file_once_through_a_flood_and_a_kill(catalogue, tmp_path):
    expected = [f"{number}.jpg" for number in range(200)]
    for number, name in enumerate(expected):
        (tmp_path / name).write_bytes(JPEGS[number % 3])
    with catalogue.camera("folder", {"path": tmp_path, "settle": 0}):
        catalogue.until(lambda: len(catalogue.entries) >= 70)
    while catalogue.node.receive(0.2):  # lost in the same power cut
        pass
    with catalogue.camera("folder", {"path": tmp_path, "settle": 0}):
        catalogue.until(lambda: len(catalogue.entries) >= 200)
        (tmp_path / "0.jpg").write_bytes(JPEGS[1])
        catalogue.until(lambda: len(catalogue.entries) >= 201)
    assert names(catalogue) == [*expected, "0.jpg"]


def test_a_half_written_file_is_left_until_it_is_whole(catalogue, tmp_path):
    header = b"P5 16 16 255\n"
    with catalogue.camera("folder", {"path": tmp_path, "settle": 0}):
        (tmp_path / "slow.jpg").write_bytes(JPEGS[0][:-40])
        with (tmp_path / "reserved.pgm").open("wb", buffering=0) as reserved:
            reserved.write(header + bytes(256))
            (tmp_path / "whole.jpg").write_bytes(JPEGS[1])
            catalogue.until(lambda: catalogue.entries)
            reserved.seek(len(header))
            reserved.write(bytes(range(256)))
        (tmp_path / "slow.jpg").write_bytes(JPEGS[0])
        catalogue.until(lambda: len(catalogue.entries) == 3)
    assert {frame.name: frame.payload for frame in catalogue.entries} == {
        "whole.jpg": JPEGS[1],
        "reserved.pgm": header + bytes(range(256)),
        "slow.jpg": JPEGS[0],
    }


def test_a_file_that_stays_broken_is_counted_and_named(catalogue, tmp_path):
    (tmp_path / "broken.jpg").write_bytes(JPEGS[0][:-40])
    with catalogue.camera("folder", {"path": tmp_path, "settle": 0, "give_up": 0.3}):
        catalogue.until(lambda: catalogue.entries)
    assert catalogue.entries[0].detail.startswith("broken.jpg: damaged or cut short")


def test_a_recording_resumes_where_the_catalogue_left_it(catalogue, tmp_path):
    folder = write_folder(tmp_path / "drive", 12, (16, 16))
    (folder / "8.png").unlink()
    catalogue.already_stored = 3
    lens = {"calibration": {"fov_deg": 60}, "skyline_trigger": "10m"}
    with catalogue.camera("recording", {"path": folder}, trigger="4m", **lens):
        catalogue.until(lambda: catalogue.events("CAMERA_FINISHED"))
    assert names(catalogue) == ["6.png", "9.png", "11.png"]
    assert [entry.sequence for entry in catalogue.entries if isinstance(entry, Dropped)] == [4]
    assert [view.pose.x_m for view in catalogue.others if isinstance(view, Panorama)] == [10, 20]


PLUGIN = """
import time
from postcard.capture import Capture, Driver
from postcard.imaging import Image
from postcard.settings import Section

class Settings(Section, frozen=True):
    shade: int

def read(settings):
    for _ in range(10):
        time.sleep(0.01)
        yield Capture(Image(bytes([settings.shade] * 4), "mono8", 2, 2))
    raise RuntimeError("the vendor's library fell over")

DRIVER = Driver(Settings, read)
"""


def test_a_third_partys_driver_triggers_on_bus_odometry_across_a_power_cut(catalogue, tmp_path):
    (tmp_path / "acme.py").write_text(PLUGIN)
    (about := tmp_path / "acme-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[postcard.drivers]\nacme = acme:DRIVER\n")
    env = os.environ | {"PYTHONPATH": str(tmp_path)}

    def drive_to(raw_m, route_m):
        catalogue.until(
            lambda: any(frame.pose.distance_m == route_m for frame in catalogue.frames),
            lambda: catalogue.node.publish(Odometry(pose=Pose(raw_m))),
        )

    with catalogue.camera("acme", {"shade": 7}, env, trigger="2m"):
        drive_to(50, 50)
        catalogue.until(lambda: catalogue.events("CAMERA_LOST"))
    with catalogue.camera("acme", {"shade": 7}, env, trigger="2m"):
        catalogue.until(
            lambda: catalogue.events("ODOMETRY_RESET"),
            lambda: catalogue.node.publish(Odometry(pose=Pose(0))),
        )
        drive_to(3, 53)
    assert catalogue.frames[-1].payload == b"\7" * 4
    assert "library fell over" in catalogue.events("CAMERA_LOST")[0]
