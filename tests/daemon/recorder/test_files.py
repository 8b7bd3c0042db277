import base64
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader

from postcard.bus.messages import QueueFile, Tick
from postcard.config import RecorderSettings
from postcard.errors import InputError
from postcard.recorder.channels import Setup
from postcard.recorder.files import Recorder, read_recording, recording_files
from postcard.units import Size
from tests.daemon.onboard import frame

RAW = frame(1, encoding="mono16", width=3, height=2, payload=bytes(range(12)))
MESSAGES = [Setup({}, b"m"), frame(0), Tick(time_s=1.5), RAW, QueueFile(name="a", payload=b"\0\1")]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A finished file, and its length after each message was synced."""
    folder = tmp_path_factory.mktemp("recording")
    recorder, synced = Recorder(folder, RecorderSettings()), []
    for message in MESSAGES:
        recorder.write(message, 100.0)
        recorder.sync()
        synced.append(recording_files(folder)[0].stat().st_size)
    recorder.close()
    return recording_files(folder)[0], synced


def test_messages_come_back_as_they_were(recorded):
    assert list(read_recording([recorded[0]], pytest.fail)) == MESSAGES


def test_an_ordinary_reader_finds_foxgloves_images_and_poses(recorded):
    with recorded[0].open("rb") as file:
        found = {
            s.name: (json.loads(s.data), json.loads(m.data))
            for s, _, m in make_reader(file).iter_messages()
            if s
        }
    schema, image = found["foxglove.CompressedImage"]
    assert schema["properties"]["data"] == {"type": "string", "contentEncoding": "base64"}
    assert (image["format"], base64.b64decode(image["data"])) == ("jpeg", frame(0).payload)
    assert found["foxglove.RawImage"][1]["step"] == 6
    assert found["foxglove.PoseInFrame"][1]["pose"]["position"] == {"x": 2, "y": 0, "z": 0}


@given(st.floats(0, 0.999), st.sampled_from([0, 4096]))
def test_a_file_cut_anywhere_gives_everything_synced_before(recorded, share, zeros):
    path, synced = recorded
    length, cut = int(share * path.stat().st_size), path.with_name("cut")
    cut.write_bytes(path.read_bytes()[:length] + bytes(zeros))
    reported = []
    messages = list(read_recording([cut], reported.append))
    assert messages == MESSAGES[: len(messages)] and reported == [cut]
    assert len(messages) >= sum(size <= length for size in synced)


def test_a_newer_recording_is_refused(recorded, tmp_path):
    newer = tmp_path / "newer.mcap"
    newer.write_bytes(recorded[0].read_bytes().replace(b"recording 1", b"recording 2"))
    with pytest.raises(InputError, match="newer"):
        list(read_recording(recording_files(newer)))


def test_files_rotate_under_the_quota_and_each_opens_with_the_setup(tmp_path):
    recorder = Recorder(tmp_path, RecorderSettings(quota=Size(8_000_000)))
    recorder.write(MESSAGES[0], 0.0)
    for number in range(100):
        recorder.write(frame(number, 0, payload=np.random.default_rng(number).bytes(200_000)), 0.0)
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 8_000_000
    recorder.close()
    kept = list(read_recording(recording_files(tmp_path)))
    assert kept[0] == MESSAGES[0] and kept[1].sequence > 50 and kept[-1].sequence == 99
