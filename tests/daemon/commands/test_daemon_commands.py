"""What `run`, `export` and `keys` say to wrong files."""

import pytest

from postcard.config import load_config
from postcard.named_files import file_faults
from tests.rig import write_config


def test_each_named_file_is_tried(tmp_path):
    (tmp_path / "dem.tif").write_bytes(b"II*\0")
    settings = {
        "model": "lost.model",
        "link": {"spool": "spool", "key": "lost", "contact_plan": "lost.yaml"},
        "cameras": [{"name": "a"}, {"name": "b", "mask": "dem.tif"}],
        "localiser": {"map": "dem.tif"},
    }
    faults = file_faults(load_config(write_config(tmp_path, **settings)))
    keys = {"model", "link.key", "link.contact_plan", "cameras[1].mask", "localiser.map"}
    assert set(faults) == keys and all("; " in fault for fault in faults.values())
    assert file_faults(load_config(write_config(tmp_path, model="mars-navcam"))) == {}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"link": {"spool": "spool", "key": "lost"}}, "in `link.key`"),
        ({"cameras": [{"name": "a", "driver": "folder"}]}, "`path` is missing"),
    ],
)
def test_a_first_start_with_a_mistake_is_refused(tmp_path, postcard, settings, message):
    config = write_config(tmp_path, **settings)
    (line,) = postcard("run", config, ok=False, timeout=120).stderr.splitlines()
    assert str(config) in line and message in line


def test_export_says_how_to_mend_a_damaged_catalogue(tmp_path, postcard):
    (tmp_path / "catalogue.db").write_bytes(b"rotten" * 1000)
    assert "rebuilds" in postcard("export", tmp_path, "--out", tmp_path / "out", ok=False).stderr


def test_a_file_is_not_taken_for_a_folder(tmp_path, postcard):
    assert "is not a folder" in postcard("keys", write_config(tmp_path), ok=False).stderr
