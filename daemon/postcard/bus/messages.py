"""Every message on the bus. docs/bus.md gives the wire format for other languages."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, TypeVar

import msgspec

from postcard.bus.commands import FrameNumber, Priority, SchedulerCommand
from postcard.bus.events import EventCode
from postcard.capture import Encoding, Pose

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Sizes = TypeVar("Sizes", int, "NDArray[np.int64]")
Name = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_-]{1,48}\Z")]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
Text = Annotated[str, msgspec.Meta(max_length=1000)]
Side = Annotated[int, msgspec.Meta(ge=0, le=65535)]
FrameRuns = list[tuple[int, int]]
"""Stretches of frame numbers, each as its first and last."""


class Message(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A `payload` field travels as a binary part; the `addressed_by` field ends the topic."""

    addressed_by: ClassVar[str | None] = None


# Sources to the catalogue


class Numbered(Message, frozen=True, kw_only=True):
    """An entry in a camera's stream. Sequences count from 0 in each boot, a random number.

    `resend_from` is the oldest sequence that the source could send again, if it ever does.
    """

    camera: Name
    boot: Count
    sequence: Count
    resend_from: Count | None = None


class Frame(Numbered, frozen=True, kw_only=True):
    encoding: Encoding = "file"
    width: Side = 0
    height: Side = 0
    time_s: float | None = None
    pose: Pose = Pose()
    name: Text = ""
    payload: bytes = b""


class Dropped(Numbered, frozen=True, kw_only=True):
    """Stands in the stream for `count` frames that the source could not publish."""

    reason: Literal["corrupt", "overrun", "oversize"]
    count: Annotated[int, msgspec.Meta(ge=1, le=2**32)] = 1
    detail: Text = ""


class Probe(Numbered, frozen=True, kw_only=True):
    """Asks for a Receipt. `sequence` is the next to be published; `last` says there is no next."""

    token: Count = 0
    last: bool = False


class Receipt(Message, frozen=True, kw_only=True):
    """Every frame before `next_sequence` is durably stored, or counted as dropped."""

    addressed_by = "camera"
    camera: Name
    boot: Count
    next_sequence: Count
    token: Count | None = None


class Evicted(Message, frozen=True, kw_only=True):
    """Frames whose images the catalogue has removed to make room."""

    frames: list[FrameNumber]


class Odometry(Message, frozen=True, kw_only=True):
    time_s: float | None = None
    pose: Pose


class Gnss(Message, frozen=True, kw_only=True):
    time_s: float | None = None
    lat: float
    lon: float
    sd_m: float = 5.0


class QueueFile(Message, frozen=True, kw_only=True):
    """Another instrument's file for the ground. Repeat it until FileQueued names it."""

    name: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}\Z")]
    priority: Priority = 0
    payload: bytes = b""


class FileQueued(Message, frozen=True, kw_only=True):
    name: Text
    refusal: Text = ""


# Perception


class WorkerReady(Message, frozen=True, kw_only=True):
    """An idle worker. A new `boot` tells the catalogue that the last one died."""

    worker: Name
    boot: Count


class Job(Message, frozen=True, kw_only=True):
    addressed_by = "worker"
    worker: Name
    model_id: Name
    frames: list[FrameNumber]


class Described(Message, frozen=True, kw_only=True):
    """One frame of a Job: its descriptor and size at the ladder's top rung, or what was wrong."""

    worker: Name
    frame: FrameNumber
    model_id: Name
    descriptor: bytes = b""
    quality: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0
    size_bytes: Count = 0
    fault: Text = ""


# Localisation


class Panorama(Message, frozen=True, kw_only=True):
    """A view of the skyline. Without `focal_px` it is a level 360° strip with square degrees.

    `horizon_row` is where elevation 0 lies in such a strip, by default its middle. The angles
    are compass and tilt readings for the image's centre. Frames taken from one spot at known mast
    angles share a `group` and say how many `parts` it has.
    """

    encoding: Encoding = "file"
    width: Side = 0
    height: Side = 0
    time_s: float | None = None
    pose: Pose = Pose()
    focal_px: float | None = None
    horizon_row: float | None = None
    heading_deg: float | None = None
    pitch_deg: float | None = None
    roll_deg: float | None = None
    mast_deg: float = 0.0
    group: Count = 0
    parts: Annotated[int, msgspec.Meta(ge=1, le=36)] = 1
    payload: bytes = b""


class Fix(Message, frozen=True, kw_only=True):
    """The answer to a Panorama taken at the raw `pose`. `x_m` and `y_m` are in odometry's axes.

    Only an `accepted` fix corrects positions.
    """

    status: Literal["fix", "ambiguous", "no-fix"]
    accepted: bool = False
    time_s: float | None = None
    pose: Pose = Pose()
    x_m: float | None = None
    y_m: float | None = None
    lat: float | None = None
    lon: float | None = None
    radius_95_m: float | None = None


# Passes


class Tick(Message, frozen=True, kw_only=True):
    """Mission time, for a daemon configured with `clock: bus`."""

    time_s: float


class OpenPass(Message, frozen=True, kw_only=True):
    """An unplanned pass, now. With `pass_number` it opens only as that pass, so it can be repeated.

    Without `plan` it carries only what is in flight. `horizon` hides later frames from its plan.
    """

    budget_bytes: Count
    pass_number: Count | None = None
    plan: bool = True
    horizon: FrameNumber | None = None


class Overhead(msgspec.Struct, frozen=True):
    """What the link adds to a file: once, besides its name, and for each segment of its data."""

    file_bytes: Count
    packet_bytes: Count
    segment_bytes: Annotated[int, msgspec.Meta(ge=1, le=2**32)]

    def cost(self, name: str, size_bytes: Sizes) -> Sizes:
        packets = -(-size_bytes // self.segment_bytes)
        return size_bytes + packets * self.packet_bytes + (self.file_bytes + len(name))


class PlanRequest(Message, frozen=True, kw_only=True):
    """The radio asks, until answered, for new files worth `free_bytes` of a pass of `pass_bytes`.

    `deadline_s` is the time allowed for planning. `cut_off` repeats a recorded interruption.
    """

    pass_number: Count
    pass_bytes: Count
    free_bytes: Count
    overhead: Overhead
    deadline_s: float | None = None
    horizon: FrameNumber | None = None
    cut_off: Count | None = None


Reason = Literal["informative", "novel", "requested", "partner", "periodic"]


class Choice(msgspec.Struct, frozen=True):
    """A frame in a plan, and why."""

    frame: int
    file: str
    reason: Reason
    gain_nats: float
    stands_for: FrameRuns


class Plan(Message, frozen=True, kw_only=True):
    """Files in the outbox, in sending order. The same pass number always gets the same answer."""

    pass_number: Count
    files: list[str]
    choices: list[Choice]
    information_nats: float
    model_id: str
    horizon: int | None
    cut_off: int | None


class Delivered(Message, frozen=True, kw_only=True):
    """The radio has moved files from the outbox to the folder of acknowledged ones."""

    files: list[Text]


class Order(Message, frozen=True, kw_only=True):
    """An authenticated command, repeated by the radio until its Outcome comes."""

    id: Count
    command: SchedulerCommand


class Outcome(Message, frozen=True, kw_only=True):
    id: Count
    done: bool
    text: Text = ""


# Health


class Ping(Message, frozen=True, kw_only=True):
    """Answered with a Pong once the process has dealt with everything published before."""

    addressed_by = "process"
    process: Text
    token: Count


class Pong(Message, frozen=True, kw_only=True):
    process: Text
    token: Count


class Heartbeat(Message, frozen=True, kw_only=True):
    """The process is hung if it is not heard from again within `grace_s`."""

    process: Text
    pid: Count
    grace_s: Annotated[float, msgspec.Meta(gt=0, le=86400)]


class Event(Message, frozen=True, kw_only=True):
    """`repeats` counts events of this code that were throttled since the last one."""

    process: Text
    code: EventCode
    text: Text
    repeats: Count = 0


class CatalogueHealth(Message, frozen=True, kw_only=True):
    """published = stored + the sum of `dropped`. Evicted frames still count as stored.

    `waiting` frames have no descriptor yet. `finished` names the cameras that have sent their last.
    """

    published: Count
    stored: Count
    dropped: dict[str, Count]
    waiting: Count
    evicted: Count
    delivered: Count
    last_frame: int
    store_bytes: Count
    free_bytes: Count
    model_id: str
    perception_ok: bool
    store_ok: bool
    finished: list[str]


class RadioHealth(Message, frozen=True, kw_only=True):
    """`pass_number` is the open or latest pass, from 0, or −1; the byte counts are that pass's.

    `time_s` is the mission time up to which the radio has done its work. `in_flight` files await
    acknowledgement. `link_ok` is false while the transport fails.
    """

    time_s: float
    pass_number: int
    pass_open: bool
    budget_bytes: Count
    sent_bytes: Count
    in_flight: Count
    link_ok: bool = True


class ProcessHealth(msgspec.Struct, frozen=True):
    name: str
    state: Literal["waiting", "starting", "running", "restarting", "failed"]
    pid: int | None
    restarts: int
    fault: str = ""


class StatusRequest(Message, frozen=True, kw_only=True):
    """Asks the supervisor for a Status now."""


class Status(Message, frozen=True, kw_only=True):
    """The whole daemon, published on request and at each change of a process's state."""

    healthy: bool
    problems: list[str]
    processes: list[ProcessHealth]
    catalogue: CatalogueHealth | None
    radio: RadioHealth | None
    events: list[Event]
