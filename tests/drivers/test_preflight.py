"""`postcard check`."""

import json

import numpy as np
import PIL.Image

from postcard.config import load_config
from postcard_drivers.preflight.checklist import check
from tests.drivers.samples import write_folder
from tests.rig import write_config


def test_a_sound_config_is_ready_and_its_mask_is_drawn(postcard, tmp_path):
    write_folder(tmp_path / "drive", 2)
    PIL.Image.fromarray(np.array([[0, 255]], np.uint8)).save(tmp_path / "mask.png")
    camera = {
        "name": "nav",
        "driver": "recording",
        "options": {"path": "drive"},
        "mask": "mask.png",
    }
    config = write_config(tmp_path, cameras=[camera | {"calibration": {"fov_deg": 60}}])
    result = json.loads(postcard("check", config, "--json", "--out", tmp_path).stdout)
    texts = {each["subject"].split()[0]: each["text"] for each in result["checks"]}
    assert result["ready"]
    assert set(texts) == {"model", "camera", "odometry", "lens", "mask", "speed", "link", "disk"}
    assert (texts["lens"], texts["mask"][:3]) == ("60° × 47°", "50%")
    picture = np.asarray(PIL.Image.open(tmp_path / "nav.png"), float)
    assert (picture[60:, :60, 0] > picture[60:, :60, 1] + 100).all()
    assert picture[:40, 70:].mean() < picture[60:, 70:].mean() / 2


def test_every_fault_is_listed(tmp_path):
    (write_folder(tmp_path / "drive", 1) / "index.csv").unlink()
    cameras = [
        {"name": "gone", "driver": "v4l2", "options": {"device": "video9"}},
        {"name": "still", "driver": "recording", "options": {"path": "drive"}, "trigger": "2m"},
        {"name": "silent"},
    ]
    settings = {
        "model": "lost.model",
        "link": {"spool": "s", "key": "lost"},
        "store": {"free_floor": "900TB"},
    }
    config = load_config(write_config(tmp_path, cameras=cameras, **settings))
    failed = [each.subject for each in check(config, timeout_s=0.3) if each.verdict == "failed"]
    assert failed == ["model", "camera gone", "odometry still", "camera silent", "link", "disk"]


def test_a_missing_map_and_a_pass_without_its_unit_are_noticed(tmp_path):
    link = {"spool": "spool", "period": {"every": "1h", "volume": 120}}
    config = load_config(write_config(tmp_path, link=link, localiser={"map": "lost.map"}))
    findings = {each.subject: each for each in check(config)}
    assert (findings["map"].verdict, findings["link"].verdict) == ("failed", "warning")
    assert "unit" in findings["link"].text
