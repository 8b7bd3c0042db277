"""V4L2 devices and network streams, through PyAV."""

import functools
import queue
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from postcard.camera.drivers import Offer
from postcard.capture import Capture, Driver, Unreadable
from postcard.errors import InputError, require
from postcard.settings import Section
from postcard.units import Duration

_WAIT_S = 0.25
_QUEUED_FRAMES = 4
_QUICK_START = {"analyzeduration": "500000"}


class StreamSettings(Section, frozen=True):
    """`ffmpeg` holds further options of FFmpeg's demuxer and protocol."""

    url: str
    transport: Literal["tcp", "udp"] = "tcp"
    timeout: Duration = Duration(10)
    ffmpeg: dict[str, str | int | float] = {}  # noqa: RUF012

    def __post_init__(self) -> None:
        if not re.match(r"(?!file:)[a-z]+://", self.url):
            raise ValueError("write `url` like rtsp://HOST/PATH; for a file, use driver: recording")


class V4l2Settings(Section, frozen=True):
    """What is left out stays as the device is set. `pixel_format` is FFmpeg's name for it."""

    device: Path = Path("/dev/video0")
    size: Annotated[str, Meta(pattern=r"^\d+x\d+$")] | None = None
    frames_per_s: Annotated[float, Meta(gt=0)] | None = None
    pixel_format: str | None = None
    timeout: Duration = Duration(10)


def _read_stream(settings: StreamSettings) -> Iterator[Offer | Unreadable | None]:
    options = {"rtsp_transport": settings.transport, **settings.ffmpeg}
    return _read(settings.url, None, options, settings.timeout)


def _read_device(settings: V4l2Settings) -> Iterator[Offer | Unreadable | None]:
    options = {
        "video_size": settings.size,
        "framerate": settings.frames_per_s,
        "input_format": settings.pixel_format,
    }
    return _read(str(settings.device), "v4l2", options, settings.timeout)


def _read(
    url: str, kind: str | None, options: dict[str, Any], timeout_s: float
) -> Iterator[Offer | Unreadable | None]:
    """FFmpeg blocks while a camera is silent, so it runs in a thread."""
    av = require("av", "video")
    from postcard_drivers.recordings.video import to_image

    name = re.sub(r"(?<=//).*@|\?.*", "", url)  # logs and the link must not carry a password
    given = _QUICK_START | {key: str(value) for key, value in options.items() if value is not None}
    arrivals: queue.Queue[Any] = queue.Queue(_QUEUED_FRAMES)
    stopped = threading.Event()

    def hand_over(item: object) -> None:
        while not stopped.is_set():
            with suppress(queue.Full):
                return arrivals.put(item, timeout=_WAIT_S)
        return None

    def receive() -> None:
        cause = "the stream ended"
        try:
            with av.open(url, format=kind, options=given, timeout=float(timeout_s)) as source:
                for frame in _pictures(source):
                    hand_over(frame)
                    if stopped.is_set():
                        break
        except av.ExitError:
            cause = f"no picture for {timeout_s:g} s"
        except Exception as error:  # whatever ends the thread must reach its reader
            cause = getattr(error, "strerror", None) or type(error).__name__
        hand_over(InputError(f"{name}: {cause}; check the camera's power, cable and address"))

    def load(picture: Any) -> Capture:
        from postcard.imaging import Image

        return Capture(Image(picture) if isinstance(picture, bytes) else to_image(picture))

    threading.Thread(target=receive, daemon=True).start()
    try:
        while True:
            try:
                arrival = arrivals.get(timeout=_WAIT_S)
            except queue.Empty:
                yield None
                continue
            if isinstance(arrival, InputError):
                raise arrival
            damaged = arrival is None or getattr(arrival, "is_corrupt", False)
            yield Offer(
                functools.partial(Unreadable, name, "damaged on its way")
                if damaged
                else functools.partial(load, arrival)
            )
    finally:
        stopped.set()


def _pictures(source: Any) -> Iterator[Any]:
    """Decoded frames, None for a damaged one, or a Motion JPEG camera's own files."""
    av = require("av", "video")
    stream = source.streams.video[0]
    for packet in source.demux(stream):
        if stream.codec_context.name == "mjpeg":
            yield from [bytes(packet)] if packet.size else []
            continue
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            yield None


STREAM = Driver(StreamSettings, _read_stream)
V4L2 = Driver(V4l2Settings, _read_device)
