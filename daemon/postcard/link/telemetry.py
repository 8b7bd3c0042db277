"""What the rover reports. A changed layout takes a new APID; the ground skips unknown ones."""

from typing import Annotated, Literal

import msgspec

from postcard.link.layout import U16, U32, U63
from postcard.link.packets import Apid

ShortText = Annotated[str, msgspec.Meta(max_length=255)]


class Health(msgspec.Struct, frozen=True):
    """Opens each pass. The counts are of frames, except in_flight, which is of files."""

    time_s: float
    pass_number: U32
    budget_bytes: U32
    command_epoch: U32
    last_command: U32
    stored: U32
    dropped: U32
    waiting: U32
    evicted: U32
    delivered: U32
    store_bytes: U63
    free_bytes: U63
    in_flight: U16
    restarts: U16
    healthy: bool
    perception_ok: bool
    store_ok: bool
    model_id: ShortText


class PassSummary(msgspec.Struct, frozen=True):
    """Closes a pass, and is repeated in the next. sent_bytes includes this packet."""

    pass_number: U32
    start_s: float
    budget_bytes: U32
    sent_bytes: U32


class EventReport(msgspec.Struct, frozen=True):
    """The latest event of one code from one process, and how many more it stands for."""

    time_s: float
    code: U16
    severity: Literal["info", "warning", "error"]
    repeats: U16
    process: ShortText
    text: ShortText


class Answer(msgspec.Struct, frozen=True):
    """A command was carried out, or was refused."""

    command: U63
    done: bool
    text: ShortText


class MissingParts(msgspec.Struct, frozen=True):
    """A long command still lacks part first + i where bit i, from the least significant, is set."""

    command: U63
    first: U16
    bitmap: Annotated[bytes, msgspec.Meta(max_length=255)]


class FixReport(msgspec.Struct, frozen=True):
    """A position from the skyline. What is not known is NaN."""

    time_s: float
    status: Literal["fix", "ambiguous", "no-fix"]
    accepted: bool
    distance_m: float
    x_m: float
    y_m: float
    lat: float
    lon: float
    radius_95_m: float


Telemetry = Health | PassSummary | EventReport | Answer | MissingParts | FixReport

TELEMETRY: dict[int, type[Telemetry]] = {
    Apid.HEALTH: Health,
    Apid.PASS_SUMMARY: PassSummary,
    Apid.EVENT: EventReport,
    Apid.ANSWER: Answer,
    Apid.MISSING_PARTS: MissingParts,
    Apid.FIX: FixReport,
}
APIDS = {kind: apid for apid, kind in TELEMETRY.items()}
