"""Video files, through PyAV."""

from pathlib import Path
from typing import Any

import numpy as np

from postcard.capture import Capture, Unreadable
from postcard.errors import InputError, require
from postcard.imaging import Image, pack
from postcard_drivers.recordings.recording import Frames, Recording

SUFFIXES = frozenset(
    ".mp4 .m4v .mov .mkv .webm .avi .mpg .mpeg .ts .mts .m2ts .flv .wmv .ogv .3gp .mxf .y4m "  # noqa: SIM905
    ".h264 .264 .h265 .hevc .mjpeg .mjpg".split()
)
_LOCAL_ONLY = {"protocol_whitelist": "file"}


def to_image(frame: Any) -> Image:
    """A decoded frame, upright, grey if it was grey, and in 16 bits if it had more than 8."""
    name = frame.format.name
    deep = "16" in name if "bayer" in name else frame.format.components[0].bits > 8
    if name.startswith("gray"):
        pixels = frame.to_ndarray(format="gray16le" if deep else "gray")
    else:
        pixels = frame.to_ndarray(format="rgb48le" if deep else "rgb24")
    return pack(np.rot90(pixels, round(getattr(frame, "rotation", 0) / 90)))


def open_video(path: Path) -> Recording:
    with _open(path):
        return Recording(lambda: _frames(path))


def _open(path: Path) -> Any:
    av = require("av", "video")
    try:
        video = av.open(str(path.absolute()), options=_LOCAL_ONLY)
    except av.FFmpegError as error:
        raise InputError(
            f"{path} is cut short, damaged or not a video ({error.strerror}); copy it again"
        ) from error
    if not video.streams.video or video.streams.video[0].codec_context is None:
        video.close()
        raise InputError(f"{path} has no video track, or is cut short before it; copy it again")
    return video


def _frames(path: Path) -> Frames:
    av = require("av", "video")
    with _open(path) as video:
        stream = video.streams.video[0]
        period_s = 1 / float(stream.guessed_rate or 25)
        count = packets = 0
        time_s = 0.0
        try:
            for packet in video.demux(stream):
                packets += packet.size > 0
                try:
                    decoded = packet.decode()
                except av.FFmpegError:
                    decoded = [None]
                for frame in decoded:
                    name = f"{path.name} #{count}"
                    if frame is None or frame.is_corrupt:
                        yield Unreadable(name, "damaged or cut short")
                    else:
                        time_s = count * period_s if frame.time is None else frame.time
                        yield Capture(to_image(frame), time_s, name=name)
                    count += 1
        except av.FFmpegError as error:
            yield Unreadable(path.name, f"damaged after {time_s:.1f} s ({error.strerror})")
            return
        if _ends_early(video, stream, packets, time_s):
            yield Unreadable(path.name, f"cut short after {time_s:.1f} s; copy it again")


def _ends_early(video: Any, stream: Any, packets: int, last_s: float) -> bool:
    """Whether the header promises more. Some containers count frames, and others only seconds."""
    if stream.frames and "mp4" in video.format.name:
        return bool(packets < stream.frames)
    length_s = (video.duration or 0) / 1e6
    if stream.frames and stream.average_rate:
        length_s = float(stream.frames / stream.average_rate)
    mean_gap_s = last_s / max(packets - 1, 1)
    return len(video.streams) == 1 and length_s > last_s + 2 * mean_gap_s + 1e-3 and packets > 1
