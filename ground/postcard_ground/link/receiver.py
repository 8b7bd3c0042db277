"""The CFDP receiver. A file is handed over before it is acknowledged, and never in part."""

import sqlite3
import zlib
from collections.abc import Iterator

import msgspec
from spacepackets.cfdp import DirectiveType
from spacepackets.cfdp.pdu import EofPdu, MetadataPdu

from postcard.link import pdus
from postcard.link.packets import Malformed
from postcard.link.ranges import Ranges, gaps, include
from postcard.link.sender import MAX_FILE_BYTES, SAFE_NAME

_STALE_PASSES = 200
_MOST_NAK_RANGES = 2000


class Incoming(msgspec.Struct, array_like=True):
    acknowledged: bool
    name: str | None = None
    size_bytes: int | None = None
    checksum: int | None = None
    received: Ranges = []
    finished: bool = False

    @property
    def whole(self) -> bool:
        if self.finished or self.name is None or self.checksum is None:
            return False
        return not gaps(self.received[:1], self.size_bytes or 0)


_DECODER = msgspec.msgpack.Decoder(Incoming)


def decode_incoming(state: bytes) -> Incoming:
    return _DECODER.decode(state)


class Batch:
    """The PDUs of one database transaction. `store` ends it."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._touched: dict[int, Incoming] = {}
        self._passes: dict[int, int] = {}
        self._asked: set[int] = set()
        self._segments: list[tuple[int, int, bytes]] = []

    def _incoming(self, number: int, acknowledged: bool, pass_number: int) -> Incoming:
        if number not in self._touched:
            query = "SELECT state FROM transfers WHERE number = ?"
            row = self._db.execute(query, (number,)).fetchone()
            self._touched[number] = decode_incoming(row[0]) if row else Incoming(acknowledged)
        incoming = self._touched[number]
        if not incoming.whole or number not in self._passes:
            self._passes[number] = pass_number
        return incoming

    def take(self, pdu: bytes, pass_number: int) -> None:
        if segment := pdus.parse_data(pdu):
            number, acknowledged, offset, data = segment
            _check_size(offset + len(data))
            incoming = self._incoming(number, acknowledged, pass_number)
            if not incoming.finished and include(incoming.received, offset, offset + len(data)):
                self._segments.append((number, offset, data))
            return
        number, directive = pdus.parse_directive(pdu)
        if isinstance(directive, MetadataPdu | EofPdu):
            _check_size(directive.file_size)
            incoming = self._incoming(number, not directive.transmission_mode, pass_number)
            if isinstance(directive, EofPdu):
                self._take_eof(number, incoming, directive)
            elif not incoming.finished:
                incoming.name, incoming.size_bytes = _name(directive), directive.file_size

    def _take_eof(self, number: int, incoming: Incoming, eof: EofPdu) -> None:
        ending = eof.file_size, int.from_bytes(eof.file_checksum, "big")
        if incoming.finished and ending != (incoming.size_bytes, incoming.checksum):
            # Another file under an old number, from a rover that has lost its state.
            incoming = self._touched[number] = Incoming(incoming.acknowledged)
        incoming.size_bytes, incoming.checksum = ending
        self._asked.add(number)

    def store(self) -> list[tuple[int, int]]:
        """Returns the transfers that are now whole, each with the pass that completed it."""
        self._db.executemany("INSERT INTO segments VALUES (?, ?, ?)", self._segments)
        for number, incoming in self._touched.items():
            _save(self._db, number, incoming, number in self._asked, self._passes[number])
        return [(n, self._passes[n]) for n, incoming in self._touched.items() if incoming.whole]


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_FILE_BYTES:
        raise Malformed("a file is over 256 MB")


def _name(metadata: MetadataPdu) -> str:
    try:
        if SAFE_NAME.fullmatch(name := metadata.dest_file_name or ""):
            return name
    except UnicodeError:
        pass
    raise Malformed("a file's name is not a plain one")


def _save(
    db: sqlite3.Connection, number: int, incoming: Incoming, reply: bool, pass_number: int
) -> None:
    db.execute(
        "INSERT INTO transfers VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (number) DO UPDATE"
        " SET finished = ?2, reply_due = reply_due OR ?3, last_pass = ?4, state = ?5",
        (number, incoming.finished, reply, pass_number, msgspec.msgpack.encode(incoming)),
    )


def _load(db: sqlite3.Connection, number: int) -> Incoming:
    (state,) = db.execute("SELECT state FROM transfers WHERE number = ?", (number,)).fetchone()
    return decode_incoming(state)


def whole_transfers(db: sqlite3.Connection) -> list[tuple[int, int]]:
    """Those that a crash left complete but not handed over."""
    rows = db.execute("SELECT number, last_pass, state FROM transfers WHERE NOT finished")
    return [(number, last) for number, last, state in rows if decode_incoming(state).whole]


def assemble(db: sqlite3.Connection, number: int) -> tuple[str, bytes] | None:
    """A whole transfer's name and content, or None if its checksum is wrong."""
    incoming = _load(db, number)
    assert incoming.name is not None and incoming.size_bytes is not None
    content = bytearray(incoming.size_bytes)
    for offset, data in db.execute(
        "SELECT offset, data FROM segments WHERE transfer = ?", (number,)
    ):
        content[offset : offset + len(data)] = data
    return (incoming.name, bytes(content)) if zlib.crc32(content) == incoming.checksum else None


def conclude(db: sqlite3.Connection, number: int, pass_number: int, intact: bool) -> None:
    """Acknowledge a whole transfer or, if it was not intact, ask for all of it again."""
    incoming = _load(db, number)
    incoming.finished, incoming.received = intact, []
    db.execute("DELETE FROM segments WHERE transfer = ?", (number,))
    _save(db, number, incoming, True, pass_number)


def review(db: sqlite3.Connection, pass_number: int) -> None:
    """A pass is over: ask for whatever is missing, and forget what the rover has forgotten."""
    query = "SELECT number, state FROM transfers WHERE NOT finished AND last_pass < ?"
    old = db.execute(query, (pass_number - _STALE_PASSES,)).fetchall()
    stale = [(number,) for number, state in old if not decode_incoming(state).whole]
    db.executemany("DELETE FROM segments WHERE transfer = ?", stale)
    db.executemany("DELETE FROM transfers WHERE number = ?", stale)
    db.execute("UPDATE transfers SET reply_due = 1 WHERE NOT finished")


def replies(db: sqlite3.Connection, pdu_bytes: int) -> Iterator[tuple[bytes, bool]]:
    """The PDUs that are due, each with whether its loss would cost a pass."""
    for number, state in db.execute(
        "SELECT number, state FROM transfers WHERE reply_due"
    ).fetchall():
        incoming = decode_incoming(state)
        if not incoming.acknowledged:
            continue
        if incoming.checksum is not None:
            yield pdus.ack(number, DirectiveType.EOF_PDU), False
        if incoming.finished:
            yield pdus.finished(number), True
            continue
        # Until the EOF comes, what lies beyond the last segment may not have been sent at all.
        seen = incoming.received[-1][1] if incoming.received else 0
        end = seen if incoming.checksum is None else incoming.size_bytes or 0
        requests = [pdus.METADATA_REQUEST] if incoming.name is None else []
        requests += gaps(incoming.received, end)[:_MOST_NAK_RANGES]
        for nak in pdus.naks(number, requests, end, pdu_bytes):
            yield nak, True
    db.execute("UPDATE transfers SET reply_due = 0 WHERE reply_due")
