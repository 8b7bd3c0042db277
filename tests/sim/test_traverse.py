import json
import subprocess
import sys

import numpy as np
import pytest

from postcard.bus.messages import Panorama
from postcard.capture import Capture
from postcard.imaging import Image, decode
from postcard.tables import read_table
from postcard_sim.driver import SIM
from postcard_sim.maps import RoverMap
from postcard_sim.traverse import Drive, Simulation


@pytest.fixture(scope="module")
def frames():
    return list(Simulation(Drive(seed=1, speed_m_per_s=0.5)))


def test_frames_come_every_two_metres_with_their_time(frames):
    assert [capture.pose.distance_m for capture, _ in frames] == list(range(0, 251, 2))
    assert [capture.time_s for capture, _ in frames] == list(range(0, 501, 4))
    assert decode(frames[0][0].image).shape == (240, 320)


def test_a_traverse_crosses_several_boundaries(frames):
    share = np.array([truth.basalt_share for _, truth in frames])
    assert 0 <= share.min() < 0.2 and 0.8 < share.max() <= 1
    assert 3 <= np.count_nonzero(np.diff(share > 0.5)) <= 12


def test_basalt_shows_as_texture_and_not_as_brightness(frames):
    share = [truth.basalt_share for _, truth in frames]
    pictures = np.array([decode(capture.image) for capture, _ in frames], np.float32)
    roughness = np.abs(np.diff(np.log1p(pictures[:, 120:]))).mean(axis=(1, 2))
    assert np.corrcoef(share, roughness)[0, 1] > 0.7
    assert abs(np.corrcoef(share, (pictures**2).mean(axis=(1, 2)))[0, 1]) < 0.5


def test_any_frame_can_be_rendered_alone_and_depends_on_the_seed(frames):
    assert Simulation(Drive(seed=1, speed_m_per_s=0.5)).frame(77) == frames[77]
    assert Simulation(Drive(seed=2)).frame(77)[0].image != frames[77][0].image


def test_cliffs_and_ground_beyond_the_map_still_render():
    cliffs = np.random.default_rng(0).uniform(0, 300, (12, 12)).astype(np.float32)
    for capture, truth in Simulation(Drive(length_m=90, spacing_m=3), RoverMap(cliffs, 10, 6, 6)):
        assert 0 <= truth.basalt_share <= 1
        assert 40 < decode(capture.image).mean() < 200


def test_the_driver_yields_odometry_and_panoramas_and_logs_the_truth(tmp_path):
    path = tmp_path / "new" / "truth.csv"
    settings = SIM.settings(length_m=8, slip=0.2, panorama_every_m=5, truth_csv=str(path))
    messages = list(SIM.read(settings))
    kinds = [Capture, Panorama, Capture, Capture, Capture, Panorama, Capture]
    assert [type(message) for message in messages] == kinds
    assert messages[5].pose == messages[4].pose
    assert messages[-1].pose.distance_m > 8.3
    assert read_table(path, ["frame"]).numbers("distance_m").tolist() == [0, 2, 4, 6, 8]
    assert not SIM.live


def test_the_drivers_settings_load_without_numba():
    code = "import sys, postcard_sim.driver; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_command_writes_the_same_frames_as_a_traverse(postcard, frames, tmp_path):
    options = "sim", "--seed", 1, "--length", "6m", "--panorama-every", "1km", "--out", tmp_path
    assert json.loads(postcard(*options, "--json").stdout)["frames"] == 4
    index = read_table(tmp_path / "index.csv", ["file"])
    assert index.numbers("label").tolist() == [truth.basalt_share for _, truth in frames[:4]]
    written = decode(Image((tmp_path / index.text("file")[3]).read_bytes()))
    assert (written == decode(frames[3][0].image)).all()
    assert {path.name for path in (tmp_path / "panoramas").iterdir()} == {"000000.png", "map.npz"}
    assert "not empty" in postcard(*options, ok=False).stderr


def test_the_command_names_a_bad_waypoint(postcard, tmp_path):
    assert "EAST,NORTH" in postcard("sim", "--waypoint", "5", "--out", tmp_path, ok=False).stderr
