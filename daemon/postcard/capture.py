"""What a camera driver or a recording yields, and how a driver is declared."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Generic, Literal, TypeVar

import msgspec

if TYPE_CHECKING:
    from postcard.imaging import Image

Encoding = Literal["file", "mono8", "mono16", "mono32f", "rgb8", "bgr8", "rgb16"]
Settings = TypeVar("Settings", bound=msgspec.Struct)


class Pose(msgspec.Struct, frozen=True, omit_defaults=True):
    """Raw odometry: distance driven, and position east and north of a fixed origin."""

    distance_m: float | None = None
    x_m: float | None = None
    y_m: float | None = None
    heading_deg: float | None = None


class Capture(msgspec.Struct, frozen=True):
    """One frame. `name` is what its source calls it, such as a file name."""

    image: "Image"
    time_s: float | None = None
    pose: Pose = Pose()
    name: str = ""


class Unreadable(msgspec.Struct, frozen=True):
    """A frame that its source could not produce. It keeps its place in the numbering."""

    name: str
    cause: str


class Driver(msgspec.Struct, Generic[Settings], frozen=True):
    """A kind of frame source, registered in the `postcard.drivers` entry point group.

    `read` connects and yields frames. It may also yield a Pose when odometry arrives, or another
    bus message to be published as it is, and it yields None at least once a second while it waits.

    A `live` source is never made to wait, and is read again after it ends or raises. Any other
    source yields the same frames each time, is flow-controlled, and resumes where it left off.
    """

    settings: type[Settings]
    read: Callable[[Settings], Iterator[msgspec.Struct | None]]
    live: bool = True
