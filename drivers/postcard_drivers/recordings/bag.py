"""One camera's frames from ROS recordings, each with the pose at its time."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from postcard.camera.odometry import Odometer, Track
from postcard.capture import Capture, Pose, Unreadable
from postcard.errors import InputError
from postcard_drivers import ros
from postcard_drivers.recordings.bag_files import Topic, list_topics, read_messages
from postcard_drivers.recordings.recording import Frames, Recording

_HELD_BYTES, _HELD_FRAMES = 64_000_000, 1000
_SAME_CLOCK_S = 60
_MOST_MISSING = 100_000


def open_bag(parts: Sequence[Path], topic: str | None, origin: Path) -> Recording:
    """`parts` are the files of one recording, in order. `topic` is IMAGES or IMAGES,POSITIONS."""
    topics: dict[str, Topic] = {}
    for each in (each for part in parts for each in list_topics(part) if each.messages):
        earlier = topics[each.name].messages if each.name in topics else 0
        topics[each.name] = each._replace(messages=earlier + each.messages)
    image_name, _, position_name = (topic or "").partition(",")
    images = _image_topic(list(topics.values()), image_name, origin)
    positions = _position_topic(list(topics.values()), position_name, origin)
    return Recording(lambda: _frames(parts, images, positions), images.messages)


def _named(topics: list[Topic], name: str, holding: str, origin: Path) -> Topic:
    for topic in topics:
        if topic.name.strip("/") == name.strip("/ "):
            return topic
    choice = f"choose one of {_listed(topics)}" if topics else "it has none, so name none"
    raise InputError(f"{origin} has no {holding} topic {name}; {choice}")


def _listed(topics: list[Topic]) -> str:
    return ", ".join(f"{topic.name} ({topic.messages})" for topic in topics)


def _image_topic(topics: list[Topic], name: str, origin: Path) -> Topic:
    images = [topic for topic in topics if topic.kind in ros.IMAGE_TYPES]
    if not images:
        raise InputError(
            f"{origin} has no image topic, only {_listed(topics[:12]) or 'no messages at all'}; "
            "record sensor_msgs/Image or CompressedImage"
        )
    if name:
        return _named(images, name, "image", origin)
    if len(images) > 1:
        raise InputError(
            f"{origin} has several image topics: {_listed(images)}; choose one with --topic"
        )
    return images[0]


def _position_topic(topics: list[Topic], name: str, origin: Path) -> Topic | None:
    positions = [topic for topic in topics if topic.kind in ros.POSITION_TYPES]
    if name:
        return _named(positions, name, "position", origin)
    return min(
        (topic for topic in positions if not any(w in topic.name for w in ("goal", "initialpose"))),
        key=lambda topic: (ros.POSITION_TYPES.index(topic.kind), -topic.messages, topic.name),
        default=None,
    )


def _frames(parts: Sequence[Path], images: Topic, positions: Topic | None) -> Frames:
    topics = [topic.name for topic in (images, positions) if topic]
    matcher = _Matcher()
    count, cause = 0, "missing from the bag, which is cut short"
    try:
        for topic, logged_ns, data in (m for part in parts for m in read_messages(part, topics)):
            if topic == images.name:
                matcher.add_frame(_frame(images, data, count), logged_ns / 1e9)
                count += 1
            elif positions:
                with suppress(InputError):
                    message = ros.deserialiser(positions.ros1)(data, positions.kind)
                    matcher.add_position(message, logged_ns / 1e9)
            yield from matcher.ready(wait=positions is not None)
    except InputError as error:
        if not count:
            raise
        cause = str(error)
    yield from matcher.ready(wait=False)
    for missing in range(count, min(images.messages, count + _MOST_MISSING)):
        yield Unreadable(f"{images.name} #{missing}", cause)


def _frame(topic: Topic, data: bytes, number: int) -> Capture | Unreadable:
    name, deserialise = f"{topic.name} #{number}", ros.deserialiser(topic.ros1)
    try:
        message = deserialise(data, topic.kind)
        return Capture(ros.to_image(message), ros.stamp_s(message), name=name)
    except InputError as error:
        return Unreadable(name, str(error))


class _Matcher:
    """Holds each frame back, within a bound on memory, until a pose from after it has come.

    Frames and poses are matched by their headers' times; or by the recorder's, if the first of each
    show that they were stamped by different clocks.
    """

    def __init__(self) -> None:
        self._odometer, self._track = Odometer(), Track()
        self._held: deque[tuple[Capture | Unreadable, float]] = deque()
        self._held_bytes = 0
        self._frame_lead_s: float | None = None
        self._pose_lead_s: float | None = None

    def add_frame(self, frame: Capture | Unreadable, logged_s: float) -> None:
        if isinstance(frame, Capture):
            self._held_bytes += len(frame.image.data)
            if self._frame_lead_s is None:
                self._frame_lead_s = (frame.time_s or logged_s) - logged_s
        self._held.append((frame, logged_s))

    def add_position(self, message: Any, logged_s: float) -> None:
        position, time_s = ros.to_position(message), ros.stamp_s(message) or logged_s
        if position is None:
            return
        if self._pose_lead_s is None:
            self._pose_lead_s = time_s - logged_s
        if isinstance(position, Pose):
            self._track.add(time_s, self._odometer.update(position))
        else:
            self._track.add(time_s, self._odometer.fix(position.lat, position.lon))

    def ready(self, wait: bool) -> Iterator[Capture | Unreadable]:
        while self._held:
            frame, logged_s = self._held[0]
            if isinstance(frame, Capture):
                time_s = pose_time_s = frame.time_s or logged_s
                lead_s = self._pose_lead_s or 0.0
                if abs((self._frame_lead_s or 0.0) - lead_s) > _SAME_CLOCK_S:
                    pose_time_s = logged_s + lead_s
                room = self._held_bytes < _HELD_BYTES and len(self._held) < _HELD_FRAMES
                if wait and room and self._track.end_s < pose_time_s:
                    return
                self._held_bytes -= len(frame.image.data)
                frame = replace(frame, time_s=time_s, pose=self._track.at(pose_time_s))
            self._held.popleft()
            yield frame
