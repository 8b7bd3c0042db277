"""What the radio remembers, and the two files that keep it through power cuts and full disks."""

import os
import secrets
import struct
import zlib
from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec import field

from postcard.bus.events import EventCode
from postcard.bus.messages import OpenPass, PlanRequest
from postcard.downlink.products import is_manifest
from postcard.durable import write_durably
from postcard.errors import InputError
from postcard.link.contacts import Window
from postcard.link.ranges import Ranges
from postcard.link.telemetry import EventReport, FixReport, PassSummary
from postcard.state import StateFolder

VERSION = 1
_HEAD = struct.Struct(">HQI")  # version, generation, length; a CRC-32 of it and the body goes first
_BLOCK_BYTES = 65536

Report = Callable[[EventCode, str], None]


def fresh_number() -> int:
    return secrets.randbits(32)


class Transfer(msgspec.Struct, array_like=True):
    """A file on its way. All before `progress` has been sent; `missing` must be sent again.

    A `bulk` file is larger than the pass that it was planned for. `outage` says that a long
    stretch is missing, which scattered loss does not explain.
    """

    name: str
    size_bytes: int
    bulk: bool
    progress: int = 0
    missing: Ranges = []
    metadata_due: bool = True
    eof_due: bool = True
    checksum: int | None = None
    first_eof_pass: int | None = None
    last_eof_pass: int = 0
    repaired_s: float | None = None
    outage: bool = False


class Files(msgspec.Struct):
    """Transfers by transaction number. Numbers start at random, so lost state repeats none."""

    next_number: int = field(default_factory=fresh_number)
    transfers: dict[int, Transfer] = {}
    acks_due: list[int] = []


class Assembly(msgspec.Struct):
    """A command that lacks parts, or waits for the command before it."""

    after: int
    count: int
    parts: dict[int, bytes] = {}


class Accepted(msgspec.Struct):
    data: bytes
    order_id: int


class Ledger(msgspec.Struct):
    """Every command id above `floor` that was ever accepted is in `accepted` or `answers`."""

    epoch: int = 0
    floor: int = 0
    arriving: dict[int, Assembly] = {}
    accepted: dict[int, Accepted] = {}
    answers: dict[int, tuple[bool, str]] = {}
    answers_due: list[int] = []


class Notice(msgspec.Struct):
    """An event or a fix, to be sent in `sends` more passes, from `from_pass` on."""

    event: EventReport | None
    fix: FixReport | None
    sends: int
    from_pass: int = 0


class Pass(msgspec.Struct):
    """`request` is unanswered. `allowed_bytes` may have been sent by the time the power fails."""

    number: int
    window: Window
    planned_s: float
    request: PlanRequest | None
    open: bool = False
    sent_bytes: int = 0
    allowed_bytes: int = 0
    telemetry_bytes: int = 0


class Memory(msgspec.Struct):
    time_s: float = 0.0
    next_pass: int = 0
    current: Pass | None = None
    last: PassSummary | None = None
    served: list[Window] = []
    unplanned: list[OpenPass] = []
    contacts_yaml: str = ""
    day: int = 0
    day_bytes: int = 0
    counts: dict[int, int] = {}
    files: Files = field(default_factory=Files)
    ledger: Ledger = field(default_factory=Ledger)
    notices: list[Notice] = []


class Journal:
    """Two slots, overwritten in turn and in place, which a full disk allows.

    A torn write leaves the other slot. What must never be forgotten is saved to both.
    """

    def __init__(self, folder: StateFolder, report: Report) -> None:
        self._paths = [folder.root / "radio.0", folder.root / "radio.1"]
        self._report = report
        self._last = b""
        self._copies = 0
        present = [path for path in self._paths if path.exists()]
        slots = {path: slot for path in present if (slot := _read(path))}
        self._generation, self.memory = max(
            slots.values(), key=lambda slot: slot[0], default=(0, Memory())
        )
        if present and len(slots) < len(self._paths):
            self._recover(folder, whole_slot=bool(slots))
            for path in set(present) - set(slots):
                report(EventCode.STATE_DAMAGED, f"{path} is damaged; the radio goes on without it")
                self._keep_evidence(folder, path)
        self.save(both=True)

    def _recover(self, folder: StateFolder, whole_slot: bool) -> None:
        """Assume that whatever the lost slot could have allowed has happened."""
        memory = self.memory
        memory.files.next_number = fresh_number()
        if memory.current:
            memory.current.allowed_bytes = memory.current.window.budget_bytes
        if not whole_slot:
            memory.ledger.epoch = fresh_number() or 1
            files = (*folder.outbox.iterdir(), *folder.acknowledged.iterdir())
            numbers = (int(path.name[1:]) for path in files if is_manifest(path.name))
            memory.next_pass = max(numbers, default=-1) + 1

    def _keep_evidence(self, folder: StateFolder, path: Path) -> None:
        # The slot stays in place: with no slot at all, the next start would look like the first.
        copy = path.with_name(f"{path.name}.bad")
        try:
            copy.write_bytes(path.read_bytes())
            folder.set_aside(copy)
        except OSError as error:
            self._report(EventCode.STATE_DAMAGED, f"{path} could not be copied aside: {error}")

    def save(self, both: bool = False) -> bool:
        """Whether the memory is now on the medium. It is not written again if it is unchanged."""
        body = msgspec.msgpack.encode(self.memory)
        if body != self._last:
            self._last, self._copies = body, 0
        try:
            while self._copies < 1 + both:
                generation = self._generation + 1
                data = _HEAD.pack(VERSION, generation, len(body)) + body
                _write(self._paths[generation % 2], zlib.crc32(data).to_bytes(4, "big") + data)
                self._generation = generation
                self._copies += 1
        except OSError as error:
            self._report(EventCode.STORE_FULL, f"the radio cannot save its state: {error}")
            return False
        return True


def _read(path: Path) -> tuple[int, Memory] | None:
    try:
        raw = path.read_bytes()
        version, generation, length = _HEAD.unpack_from(raw, 4)
        data = raw[4 : 4 + _HEAD.size + length]
        if zlib.crc32(data).to_bytes(4, "big") != raw[:4]:
            return None
        if version != VERSION:
            raise InputError(
                f"{path} is in format {version}, and this Postcard reads {VERSION}; upgrade it"
            )
        return generation, msgspec.msgpack.decode(data[_HEAD.size :], type=Memory)
    except (OSError, struct.error, msgspec.DecodeError):
        return None


def _write(path: Path, data: bytes) -> None:
    if not path.exists() or path.stat().st_size < len(data):
        write_durably(path, data.ljust((len(data) // _BLOCK_BYTES + 2) * _BLOCK_BYTES, b"\0"))
        return
    with path.open("r+b") as file:
        file.write(data)
        file.flush()
        os.fdatasync(file.fileno())
