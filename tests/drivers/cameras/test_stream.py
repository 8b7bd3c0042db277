import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from postcard.camera.drivers import load_driver
from postcard.camera.settings import CameraSettings
from postcard.errors import InputError
from postcard.imaging import Image, decode


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(*arguments):
    script = Path(__file__).with_name("stream_server.py")
    with subprocess.Popen([sys.executable, script, *map(str, arguments)]) as server:
        try:
            yield server
        finally:
            server.kill()


def count(catalogue, brightness):
    images = (Image(f.payload, f.encoding, f.width, f.height) for f in catalogue.frames)
    return sum(abs(np.median(decode(image)) - brightness) < 4 for image in images)


@pytest.mark.parametrize(
    ("scheme", "container", "codec", "ending"),
    [("rtsp", "rtp", "libx264", signal.SIGKILL), ("http", "mpjpeg", "mjpeg", signal.SIGSTOP)],
)
def test_a_stream_that_dies_or_hangs_is_taken_up_again(
    catalogue, port, scheme, container, codec, ending
):
    url = f"{scheme}://127.0.0.1:{port}"
    with catalogue.camera("stream", {"url": url, "timeout": 2}, trigger="0.1s") as camera:
        catalogue.until(lambda: catalogue.events("CAMERA_LOST"))
        with serving(url, container, codec, 60) as server:
            catalogue.until(lambda: count(catalogue, 60) >= 3)
            losses = len(catalogue.events("CAMERA_LOST"))
            server.send_signal(ending)
            catalogue.until(lambda: len(catalogue.events("CAMERA_LOST")) > losses)
        with serving(url, container, codec, 180):
            catalogue.until(lambda: count(catalogue, 180) >= 3)
        assert camera.poll() is None
    assert len(catalogue.next) == 1, "one boot, numbered without a gap"
    assert len(catalogue.events("CAMERA_CONNECTED")) == 2
    assert min(np.diff([frame.time_s for frame in catalogue.frames])) > 0.04


@pytest.mark.parametrize(
    ("driver", "options", "cause"),
    [
        ("stream", {"url": "rtsp://rover:secret@127.0.0.1:{port}/nav?key=secret"}, "refused"),
        ("v4l2", {"device": "video9"}, "video9: No such file"),
        ("stream", {"url": "drive.mp4"}, "use driver: recording"),
        ("stream", {"ulr": "x"}, "did you mean `url`"),
        ("webcam", {}, "choose one of folder"),
    ],
)
def test_faults_are_explained_without_the_password(tmp_path, port, driver, options, cause):
    options = {key: value.format(port=port) for key, value in options.items()}
    with pytest.raises(InputError, match=cause) as caught:
        found, settings = load_driver(
            CameraSettings(name="nav", driver=driver, options=options), tmp_path
        )
        list(found.read(settings))
    assert "secret" not in str(caught.value)
