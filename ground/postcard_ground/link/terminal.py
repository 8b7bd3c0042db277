"""The ground terminal: packets in, packets out, and everything between kept in link.db."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from postcard.database import transaction
from postcard.link import layout
from postcard.link.keys import load_key
from postcard.link.packets import (
    PASS_STAMPS,
    UP_OVERHEAD_BYTES,
    Apid,
    Malformed,
    pack_reply,
    pack_up,
    unpack_down,
)
from postcard.link.settings import LinkSettings
from postcard.link.telemetry import TELEMETRY, Answer, Health, MissingParts, PassSummary
from postcard_ground.link import commanding, receiver
from postcard_ground.link.records import open_records

OnFile = Callable[[str, bytes, int], None]

_QUIET_S = 10.0
_KEPT_TELEMETRY = 100_000


class Terminal:
    """`on_file(name, data, pass_number)` must store the file durably; it may see one twice.

    If it raises, that file stays unacknowledged and is offered again when the rover asks after it.
    Use a terminal from one thread at a time.
    """

    def __init__(self, folder: Path, settings: LinkSettings, on_file: OnFile) -> None:
        self._settings, self._on_file = settings, on_file
        self._key = load_key(settings.key)
        folder.mkdir(parents=True, exist_ok=True)
        self._db = open_records(folder)
        self._pass_number: int = self._db.execute("SELECT pass_number FROM link").fetchone()[0]
        self._left_over = receiver.whole_transfers(self._db)
        self._heard_s: float | None = None
        rate = settings.rate_bit_s
        self._quiet_s = _QUIET_S + (24 * settings.packet_size / rate if rate else 0)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def receive(self, packets: Sequence[bytes], now_s: float) -> None:
        """Take in what the link delivered. Damaged packets are counted and dropped."""
        whole = dict(self._left_over)
        if packets:
            with transaction(self._db):
                whole.update(self._ingest(packets, now_s))
        self._left_over = []
        self._hand_over(whole)

    def _ingest(self, packets: Sequence[bytes], now_s: float) -> list[tuple[int, int]]:
        batch = receiver.Batch(self._db)
        received: Counter[int] = Counter()
        rejected, framing_bytes, ended = 0, self._settings.framing_bytes, False
        for packet in packets:
            try:
                apid, stamp, body = unpack_down(packet)
                number = self._unwrap(stamp)
                if apid == Apid.FILES:
                    batch.take(body, number)
                elif apid in TELEMETRY:
                    self._take_telemetry(apid, body, now_s)
                    number = self._unwrap(stamp)
            except Malformed:
                rejected += 1
                continue
            self._pass_number = max(self._pass_number, number)
            # A pass's own summary ends it; the next pass repeats it under another stamp.
            ended |= apid == Apid.PASS_SUMMARY and int.from_bytes(body[:4], "big") == number
            received[number] += len(packet) + framing_bytes
        whole = batch.store()
        self._db.executemany(
            "INSERT INTO passes (number, received_bytes) VALUES (?1, ?2)"
            " ON CONFLICT (number) DO UPDATE SET received_bytes = received_bytes + ?2",
            received.items(),
        )
        query = "UPDATE link SET pass_number = ?, rejected = rejected + ?"
        self._db.execute(query, (self._pass_number, rejected))
        self._heard_s = now_s if received else self._heard_s
        if ended:
            self._review()
        return whole

    def _unwrap(self, stamp: int) -> int:
        """The pass number nearest to the latest that ends in these 16 bits."""
        half = PASS_STAMPS // 2
        number = self._pass_number + (stamp - self._pass_number + half) % PASS_STAMPS - half
        return number if number >= 0 else stamp

    def _take_telemetry(self, apid: int, body: bytes, now_s: float) -> None:
        db = self._db
        match record := layout.decode(TELEMETRY[apid], body):
            case Answer():
                commanding.take_answer(db, record)
            case MissingParts():
                commanding.take_missing(db, record, now_s, self._settings.round_trip)
            case PassSummary(number, start_s, budget_bytes, sent_bytes):
                self._note_pass(number, start_s, budget_bytes, sent_bytes)
            case _:
                query = "INSERT OR IGNORE INTO telemetry (apid, body) VALUES (?, ?)"
                if db.execute(query, (apid, body)).rowcount and isinstance(record, Health):
                    self._pass_number = record.pass_number
                    self._note_pass(record.pass_number, record.time_s, record.budget_bytes, None)
                    commanding.take_health(db, record)

    def _note_pass(self, number: int, start_s: float, budget: int, sent: int | None) -> None:
        self._db.execute(
            "INSERT INTO passes (number, start_s, budget_bytes, sent_bytes) VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT (number) DO UPDATE"
            " SET start_s = ?2, budget_bytes = ?3, sent_bytes = ifnull(?4, sent_bytes)",
            (number, start_s, budget, sent),
        )

    def _review(self) -> None:
        self._heard_s = None
        receiver.review(self._db, self._pass_number)
        commanding.review(self._db)
        self._db.execute(
            "DELETE FROM telemetry WHERE id <= (SELECT max(id) FROM telemetry) - ?",
            (_KEPT_TELEMETRY,),
        )

    def _hand_over(self, whole: dict[int, int]) -> None:
        outcomes: list[tuple[int, int, bool]] = []
        failure: Exception | None = None
        for number, pass_number in whole.items():
            try:
                if file := receiver.assemble(self._db, number):
                    self._on_file(*file, pass_number)
                outcomes.append((number, pass_number, file is not None))
            except Exception as error:  # one file that cannot be stored must not hold up the rest
                failure = failure or error
        if outcomes:
            with transaction(self._db):
                for outcome in outcomes:
                    receiver.conclude(self._db, *outcome)
        if failure:
            raise failure

    def uplink(self, now_s: float) -> list[bytes]:
        """The packets that are due. Those that matter come `uplink_copies` times, spread apart."""
        settings, db = self._settings, self._db
        with transaction(db):
            if self._heard_s is not None and abs(now_s - self._heard_s) >= self._quiet_s:
                self._review()  # the pass was cut off, or its summary was lost
            (first,) = db.execute("SELECT uplink_count FROM link").fetchone()
            packets: list[tuple[bytes, bool]] = []
            for pdu, vital in receiver.replies(db, settings.uplink_bytes - UP_OVERHEAD_BYTES):
                packets.append((pack_reply(first + len(packets), pdu, self._key), vital))
            for body, vital in commanding.due_bodies(db, settings, now_s):
                packets.append(
                    (pack_up(Apid.COMMAND, first + len(packets), body, self._key), vital)
                )
            if packets:
                db.execute("UPDATE link SET uplink_count = uplink_count + ?", (len(packets),))
        copies = [packet for packet, vital in packets if vital]
        return [packet for packet, _ in packets] + copies * (settings.uplink_copies - 1)
