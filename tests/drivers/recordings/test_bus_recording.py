import pytest

from postcard.bus.messages import Dropped, Frame, Tick
from postcard.capture import Capture, Pose
from postcard.config import RecorderSettings
from postcard.errors import InputError
from postcard.imaging import Image
from postcard.recorder.files import Recorder
from postcard_drivers.recordings.source import open_source


def frame(sequence, resend_from=None, camera="nav", boot=0):
    pixels = {"encoding": "mono8", "width": 1, "height": 1, "payload": bytes([sequence])}
    where = {"time_s": 10.0 * sequence, "pose": Pose(2.0 * sequence)}
    return Frame(
        camera=camera, boot=boot, sequence=sequence, resend_from=resend_from, **pixels, **where
    )


def record(folder, messages):
    """A finished file, and its length after each message."""
    recorder, lengths = Recorder(folder, RecorderSettings()), []
    for message in messages:
        recorder.write(message, 1.0)
        recorder.sync()
        lengths.append(max(folder.iterdir()).stat().st_size)
    recorder.close()
    return max(folder.iterdir()), lengths


def numbers(path, topic=None):
    recording = open_source(path, topic)
    found = [each.image.data[0] if isinstance(each, Capture) else None for each in recording]
    assert recording.count == len(found)
    return found


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([frame(0, 0), frame(1, 0), frame(0, 0), frame(1, 0), frame(2, 2)], [0, 1, 2]),
        ([frame(0, 0), frame(2, 1), frame(1, 1), frame(2, 1)], [0, 1, 2]),
        ([frame(1, 0), frame(0, 0), frame(1, 0)], [0, 1]),
        ([frame(0, 0), frame(2, 1), frame(3, 3)], [0, None, 2, 3]),
        ([frame(7, 5), frame(8, 5)], [7, 8]),
        ([frame(7, 5), frame(0, boot=1), frame(1, boot=1)], [7, 0, 1]),
        (
            [Dropped(camera="nav", boot=0, sequence=0, reason="overrun", count=2), frame(2)],
            [None, None, 2],
        ),
    ],
    ids=["resent", "out of turn", "joined late", "missed", "rotated", "restarted", "dropped"],
)
def test_each_frame_comes_once_and_in_turn(tmp_path, messages, expected):
    record(tmp_path, messages)
    assert numbers(tmp_path) == expected


def test_a_file_cut_by_power_loss_alone_or_before_the_next(tmp_path, capsys):
    path, lengths = record(tmp_path / "recording", map(frame, range(3)))
    path.write_bytes(path.read_bytes()[: lengths[1] + 20])
    record(tmp_path / "recording", [frame(0, boot=1)])
    assert numbers(path) == [0, 1]
    assert capsys.readouterr().err == f"{path} is cut short; using the frames before the cut\n"
    assert numbers(tmp_path / "recording") == numbers(tmp_path) == [0, 1, 0]
    second = Capture(Image(b"\1", "mono8", 1, 1), 10.0, Pose(2.0), "nav #1")
    assert list(open_source(path))[1] == second


def test_cameras_are_listed_and_chosen(tmp_path):
    path, _ = record(tmp_path, [Tick(time_s=0)])
    with pytest.raises(InputError, match="holds no frame"):
        open_source(path)
    record(tmp_path, [frame(0), frame(5, camera="rear"), frame(1)])
    with pytest.raises(InputError, match=r"nav \(2\), rear \(1\); choose one with --topic"):
        open_source(tmp_path)
    with pytest.raises(InputError, match="no camera front"):
        open_source(tmp_path, "front")
    assert (numbers(tmp_path, "rear"), numbers(tmp_path, "/camera/nav/raw")) == ([5], [0, 1])
