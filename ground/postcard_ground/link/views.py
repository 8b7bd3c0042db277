"""What the link has brought, for any thread or process that knows the ground folder."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from postcard.link import layout
from postcard.link.telemetry import APIDS, EventReport, FixReport, Health
from postcard_ground.link.receiver import decode_incoming
from postcard_ground.link.records import link_file, open_records

T = TypeVar("T", Health, EventReport, FixReport)


@dataclass(frozen=True)
class PassRecord:
    """What the rover says of a pass is None until that telemetry arrives."""

    number: int
    start_s: float | None
    budget_bytes: int | None
    sent_bytes: int | None
    received_bytes: int


@dataclass(frozen=True)
class TransferRecord:
    """The name and size are None until a PDU that gives them arrives."""

    name: str | None
    size_bytes: int | None
    received_bytes: int
    last_pass: int


@dataclass(frozen=True)
class CommandRecord:
    id: int
    text: str
    state: Literal["queued", "sent", "done", "refused"]
    answer: str


def _rows(folder: Path, query: str, *values: int) -> list[Any]:
    if not link_file(folder).exists():
        return []
    with closing(open_records(folder)) as db:
        return db.execute(query, values).fetchall()


def passes(folder: Path) -> list[PassRecord]:
    return [PassRecord(*row) for row in _rows(folder, "SELECT * FROM passes ORDER BY number")]


def transfers(folder: Path) -> list[TransferRecord]:
    """Those in progress."""
    rows = _rows(folder, "SELECT state, last_pass FROM transfers WHERE NOT finished")
    states = [(decode_incoming(state), last_pass) for state, last_pass in rows]
    return [
        TransferRecord(one.name, one.size_bytes, sum(b - a for a, b in one.received), last_pass)
        for one, last_pass in states
    ]


def commands(folder: Path) -> list[CommandRecord]:
    rows = _rows(folder, "SELECT id, text, state, answer FROM commands ORDER BY id")
    return [CommandRecord(*row) for row in rows]


def rejected_packets(folder: Path) -> int:
    return sum(count for (count,) in _rows(folder, "SELECT rejected FROM link"))


def _latest(folder: Path, kind: type[T], count: int) -> list[T]:
    query = "SELECT body FROM telemetry WHERE apid = ? ORDER BY id DESC LIMIT ?"
    rows = _rows(folder, query, APIDS[kind], count)
    return [layout.decode(kind, body) for (body,) in reversed(rows)]


def health(folder: Path) -> Health | None:
    return next(iter(_latest(folder, Health, 1)), None)


def events(folder: Path, count: int = 200) -> list[EventReport]:
    """The latest to arrive, oldest first."""
    return _latest(folder, EventReport, count)


def fixes(folder: Path, count: int = 1000) -> list[FixReport]:
    """The latest to arrive, oldest first."""
    return _latest(folder, FixReport, count)
