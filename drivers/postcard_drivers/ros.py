"""ROS messages as images and positions, whether from a bag or from a live topic."""

import functools
import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from postcard.bus.messages import Gnss
from postcard.capture import Encoding, Pose
from postcard.errors import InputError, require
from postcard.imaging import Image, decode, pack
from postcard_drivers.pixels import demosaic, from_samples, from_yuv

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
POSITION_TYPES = (
    "nav_msgs/msg/Odometry",
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "sensor_msgs/msg/NavSatFix",
)
"""In order of preference."""
KNOWN_TYPES = (*IMAGE_TYPES, *POSITION_TYPES, "sensor_msgs/msg/CameraInfo")

_AS_ON_THE_BUS: dict[str, tuple[Encoding, int]] = {
    "mono8": ("mono8", 1),
    "8uc1": ("mono8", 1),
    "mono16": ("mono16", 2),
    "16uc1": ("mono16", 2),
    "rgb8": ("rgb8", 3),
    "bgr8": ("bgr8", 3),
    "8uc3": ("bgr8", 3),
}
_LUMA_FIRST = {"yuv422": False, "uyvy": False, "yuv422_yuy2": True, "yuyv": True, "yuy2": True}
_DEPTH_HEADER_BYTES = 12


@functools.cache
def typestore(ros1: bool) -> Any:
    """The standard messages. Those read here have not changed between releases."""
    typesys = require("rosbags.typesys", "ros")
    return typesys.get_typestore(typesys.Stores.ROS1_NOETIC if ros1 else typesys.Stores.ROS2_HUMBLE)


@functools.cache
def deserialiser(ros1: bool) -> Callable[[bytes, str], Any]:
    """From a message's bytes and the name of its type."""
    store = typestore(ros1)
    deserialise = store.deserialize_ros1 if ros1 else store.deserialize_cdr

    def checked(data: bytes, kind: str) -> Any:
        view = memoryview(data)  # spares a copy of the pixels
        try:
            return deserialise(view, kind)
        except Exception as error:  # generated code, which fails in many ways on bad bytes
            if ros1 and kind == IMAGE_TYPES[0]:
                with suppress(Exception):  # RealSense's recorder appends a float, the depth unit
                    return deserialise(view[:-4], kind)
            raise InputError(f"a damaged {kind} message") from error

    return checked


def stamp_s(message: Any) -> float | None:
    """None where the publisher left the header's time unset."""
    stamp = message.header.stamp
    return float(stamp.sec + stamp.nanosec / 1e9) or None


def to_position(message: Any) -> Pose | Gnss | None:
    """A pose with ROS's x as east and y as north, or a satellite fix; None for a lost fix."""
    if hasattr(message, "latitude"):
        if message.status.status < 0 or not math.isfinite(message.latitude + message.longitude):
            return None
        variance = float(max(message.position_covariance[0], message.position_covariance[4]))
        known = {"sd_m": math.sqrt(variance)} if 0 < variance < math.inf else {}
        return Gnss(time_s=stamp_s(message), lat=message.latitude, lon=message.longitude, **known)
    pose = getattr(message.pose, "pose", message.pose)
    q = pose.orientation
    yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)
    heading_deg = (90 - math.degrees(yaw)) % 360 if math.isfinite(yaw) else None
    if not math.isfinite(pose.position.x + pose.position.y):
        return None
    return Pose(None, pose.position.x, pose.position.y, heading_deg)


def to_image(message: Any) -> Image:
    """From an Image or a CompressedImage."""
    if hasattr(message, "format"):
        return _from_compressed(message.format.lower(), message.data.tobytes())
    encoding, height, width = message.encoding.lower(), message.height, message.width
    if not (0 < width <= 65535 and 0 < height <= 65535):
        raise InputError(f"an image of {width}×{height} pixels")
    if encoding in _AS_ON_THE_BUS:
        ours, pixel_bytes = _AS_ON_THE_BUS[encoding]
        swapped = message.is_bigendian and pixel_bytes == 2
        if message.data.size == height * width * pixel_bytes and not swapped:
            return Image(message.data.tobytes(), ours, width, height)
    if encoding in _LUMA_FIRST:
        pairs = _rows(message, "u1", 2 * width, height)
        luma, chroma = (0, 1) if _LUMA_FIRST[encoding] else (1, 0)
        return pack(from_yuv(pairs[:, luma::2], pairs[:, chroma::4], pairs[:, chroma + 2 :: 4]))
    if encoding in ("nv12", "nv21", "nv24"):
        return _from_two_planes(message, encoding)
    return _from_interleaved(message, encoding)


def _rows(message: Any, kind: str, count: int, rows: int) -> NDArray[Any]:
    """(rows, count) samples, without the padding at each row's end."""
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    step = max(message.step, count * dtype.itemsize)
    if message.data.size == rows * count * dtype.itemsize:  # some publishers misstate the step
        step = count * dtype.itemsize
    if message.data.size < (rows - 1) * step + count * dtype.itemsize:
        raise InputError(
            f"cut short: {message.data.size} bytes for {message.width}×{message.height} "
            f"{message.encoding} in rows of {step}"
        )
    return np.ndarray((rows, count), dtype, message.data, 0, (step, dtype.itemsize))


def _from_two_planes(message: Any, encoding: str) -> Image:
    height, width = message.height, message.width
    if encoding == "nv24":
        planes = _rows(message, "u1", width, 3 * height)
        chroma = planes[height:].reshape(height, 2 * width)
    else:
        planes = _rows(message, "u1", width, height + (height + 1) // 2)
        chroma = planes[height:]
    blue, red = (1, 0) if encoding == "nv21" else (0, 1)
    return pack(from_yuv(planes[:height], chroma[:, blue::2], chroma[:, red::2]))


def _from_interleaved(message: Any, encoding: str) -> Image:
    if named := re.fullmatch(
        r"(mono|rgba?|bgra?|bayer_(?:rggb|bggr|gbrg|grbg))(8|1[0246])", encoding
    ):
        layout, kind = named[1], "u1" if named[2] == "8" else "u2"
        bands = len(layout) if layout[:3] in ("rgb", "bgr") else 1
    elif generic := re.fullmatch(r"(8[us]|16[usf]|32[usf]|64f)c([1-4]?)", encoding):
        layout, bands = "bgr", int(generic[2] or 1)  # OpenCV's types, and so its order
        kind = generic[1][-1].replace("s", "i") + str(int(generic[1][:-1]) // 8)
    else:
        raise InputError(f"encoding {message.encoding!r:.40} is unknown; publish mono8 or rgb8")
    samples = _rows(message, kind, message.width * bands, message.height)
    if layout.startswith("bayer"):
        return from_samples(demosaic(samples, layout[-4:]))
    samples = samples.reshape(message.height, message.width, bands)[..., :3]
    return from_samples(samples[..., ::-1] if layout[:3] == "bgr" and bands > 2 else samples)


def _from_compressed(described: str, data: bytes) -> Image:
    if re.search(r"h\.?26[45]|hevc|rvl", described):
        raise InputError(f"format {described!r:.60} is not a still image; publish JPEG or PNG")
    if "compresseddepth" in described and not data.startswith(b"\x89PNG"):
        png = Image(data[_DEPTH_HEADER_BYTES:])
        if not described.startswith("32fc1"):
            return png
        inverse = decode(png).astype(np.float32)
        scale, offset = np.frombuffer(data, "<f4", 2, 4)
        with np.errstate(divide="ignore", invalid="ignore"):
            return from_samples(np.where(inverse > 0, scale / (inverse - offset), np.nan))
    if bayer := re.match(r"bayer_(rggb|bggr|gbrg|grbg)", described):
        pixels = decode(Image(data))
        return pack(demosaic(pixels, bayer[1]) if pixels.ndim == 2 else pixels)
    return Image(data)
