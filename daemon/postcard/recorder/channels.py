"""Bus messages as MCAP channels of JSON. Images and poses take Foxglove's schemas."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec

from postcard.bus import wire
from postcard.bus.messages import Frame, Message, Odometry
from postcard.capture import Pose

_BUS = "/postcard/"
_ROS_NAMES = {"mono32f": "32FC1"}
_SIGNATURES = {b"\xff\xd8": "jpeg", b"\x89P": "png", b"RI": "webp"}


class Setup(msgspec.Struct, frozen=True):
    """What decisions depend on besides the bus: the config's deciding keys, and the flying model.

    It opens each file, and comes again whenever the model changes.
    """

    config: dict[str, Any]
    model: bytes


class Time(msgspec.Struct):
    sec: int
    nsec: int


class CompressedImage(msgspec.Struct):
    """`postcard` is the Frame's own header, which Foxglove ignores."""

    timestamp: Time
    frame_id: str
    data: bytes
    format: str
    postcard: str


class RawImage(msgspec.Struct):
    timestamp: Time
    frame_id: str
    width: int
    height: int
    encoding: str
    step: int
    data: bytes
    postcard: str


class _Vector(msgspec.Struct):
    x: float
    y: float
    z: float


class _Quaternion(_Vector):
    w: float


class _Pose(msgspec.Struct):
    position: _Vector
    orientation: _Quaternion


class PoseInFrame(msgspec.Struct):
    timestamp: Time
    frame_id: str
    pose: _Pose


class _StoredImage(msgspec.Struct):
    data: bytes
    postcard: str


def entries(message: Message | Setup, now_s: float) -> Iterator[tuple[str, msgspec.Struct]]:
    """The topics and values that record one message."""
    if isinstance(message, Frame):
        image = _image(message, _stamp(message.time_s, now_s))
        kind = "raw" if isinstance(image, RawImage) else "compressed"
        yield f"/camera/{message.camera}/{kind}", image
    else:
        yield (
            _BUS + ("setup" if isinstance(message, Setup) else wire.topic_name(type(message))),
            message,
        )
    if isinstance(message, Frame | Odometry) and (pose := _pose(message.pose)):
        owner = f"/camera/{message.camera}" if isinstance(message, Frame) else "/rover"
        yield f"{owner}/pose", PoseInFrame(_stamp(message.time_s, now_s), "odometry", pose)


def restore(topic: str, data: bytes) -> Message | Setup | None:
    """The reverse of `entries`. None for what is only there to be looked at."""
    name = topic.removeprefix(_BUS)
    if topic == _BUS + "setup":
        return msgspec.json.decode(data, type=Setup)
    if name.encode() in wire.KINDS:
        return msgspec.json.decode(data, type=wire.KINDS[name.encode()])
    if topic.startswith("/camera/") and not topic.endswith("/pose"):
        image = msgspec.json.decode(data, type=_StoredImage)
        return wire.from_parts([wire.topic(Frame), image.postcard.encode(), image.data])
    return None


def schema(kind: type) -> tuple[str, bytes] | None:
    """The name and JSON Schema of one of Foxglove's types, spelt out as it reads no $ref."""
    if kind not in (CompressedImage, RawImage, PoseInFrame):
        return None
    (root,), parts = msgspec.json.schema_components([kind], ref_template="{name}")

    def inline(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" not in node:
            return node
        properties = parts[node["$ref"]]["properties"]
        return {"type": "object", "properties": {k: inline(v) for k, v in properties.items()}}

    name = f"foxglove.{kind.__name__}"
    return name, msgspec.json.encode({"title": name} | inline(root))


def _stamp(time_s: float | None, now_s: float) -> Time:
    seconds = time_s if time_s is not None and 0 <= time_s < 2**32 else now_s
    return Time(int(seconds), int(seconds % 1 * 1e9))


def _image(frame: Frame, stamp: Time) -> CompressedImage | RawImage:
    header, data = wire.to_parts(frame)[1].decode(), frame.payload
    if frame.encoding == "file":
        return CompressedImage(
            stamp, frame.camera, data, _SIGNATURES.get(data[:2], "other"), header
        )
    step = len(data) // max(frame.height, 1)
    size = frame.width, frame.height
    encoding = _ROS_NAMES.get(frame.encoding, frame.encoding)
    return RawImage(stamp, frame.camera, *size, encoding, step, data, header)


def _pose(pose: Pose) -> _Pose | None:
    if pose.x_m is None or pose.y_m is None:
        return None
    half_yaw = math.radians(90 - (90 if pose.heading_deg is None else pose.heading_deg)) / 2
    turn = _Quaternion(0, 0, math.sin(half_yaw), math.cos(half_yaw))
    return _Pose(_Vector(pose.x_m, pose.y_m, 0), turn)
