"""Live ROS 2 topics: images, camera info, odometry and satellite fixes."""

import time
from contextlib import suppress
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from postcard.camera.calibration import from_matrix
from postcard.camera.drivers import Items, Offer
from postcard.capture import Capture, Driver, Unreadable
from postcard.errors import InputError
from postcard.settings import Section
from postcard.units import Duration

_WAIT_S = 0.25
_QUEUED_IMAGES, _QUEUED_POSES = 16, 256


class Ros2Settings(Section, frozen=True):
    """`camera_info` defaults to the topic of that name beside the images."""

    topic: str
    camera_info: str | None = None
    odometry: str | None = None
    gnss: str | None = None
    reliability: Literal["auto", "reliable", "best_effort"] = "auto"
    domain: Annotated[int, Meta(ge=0, le=232)] = 0
    interface: str = "lo"
    peers: tuple[str, ...] = ()
    timeout: Duration = Duration(60)


def _read(settings: Ros2Settings) -> Items:
    from postcard_drivers import ros
    from postcard_drivers.cameras.dds import Subscriptions, join

    images = "/" + settings.topic.strip("/")
    beside = images.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"
    others = filter(None, (settings.odometry, settings.gnss, settings.camera_info or beside))
    # Images come last, so that each finds the poses that arrived with it already taken in.
    depths = {"/" + name.strip("/"): _QUEUED_POSES for name in others} | {images: _QUEUED_IMAGES}
    reliable = None if settings.reliability == "auto" else settings.reliability == "reliable"
    ros.deserialiser(ros1=False)
    topics = Subscriptions(
        join(settings.domain, settings.interface, settings.peers), depths, reliable
    )
    give_up_s = time.monotonic() + settings.timeout
    while time.monotonic() < give_up_s:
        for topic, kind, data in topics.take(_WAIT_S):
            if (kind in ros.IMAGE_TYPES) != (topic == images):
                raise InputError(f"{topic} carries {kind}, which is of no use there; name another")
            if topic == images:
                give_up_s = time.monotonic() + settings.timeout
            yield _item(topic, kind, data)
        yield None
    cameras = [name for name, kind in topics.seen.items() if kind in ros.IMAGE_TYPES]
    raise InputError(
        f"no image on {images} for {settings.timeout:g} s; cameras in domain {settings.domain} "
        f"on {settings.interface}: {', '.join(cameras) or 'none; check `domain` and `interface`'}"
    )


def _item(topic: str, kind: str, data: bytes) -> msgspec.Struct | None:
    from postcard_drivers import ros

    try:
        message = ros.deserialiser(ros1=False)(data, kind)
    except InputError as error:
        return Unreadable(topic, str(error)) if kind in ros.IMAGE_TYPES else None

    def load() -> Capture | Unreadable:
        try:
            return Capture(ros.to_image(message), name=topic)
        except InputError as error:
            return Unreadable(topic, str(error))

    if kind in ros.IMAGE_TYPES:
        return Offer(load, ros.stamp_s(message))
    if kind in ros.POSITION_TYPES:
        return ros.to_position(message)
    with suppress(ValueError):  # an uncalibrated camera publishes zeros
        return from_matrix(message.width, message.k, message.d, message.distortion_model)
    return None


ROS2 = Driver(Ros2Settings, _read)
