"""The CFDP sender: which PDU goes next, and what the ground's replies change.

It has no timers. Each pass asks again, with an EOF, about every file that is still unconfirmed.
"""

import heapq
import re
import zlib
from collections import deque
from collections.abc import Iterable
from functools import partial
from typing import BinaryIO

from spacepackets.cfdp import ConditionCode, DeliveryCode, DirectiveType
from spacepackets.cfdp.pdu import FinishedPdu, NakPdu

from postcard.bus.events import EventCode
from postcard.bus.messages import Overhead
from postcard.downlink.products import is_manifest
from postcard.durable import sync_folder
from postcard.link import pdus
from postcard.link.memory import Files, Report, Transfer
from postcard.link.packets import DOWN_OVERHEAD_BYTES
from postcard.link.ranges import include
from postcard.link.settings import LinkSettings
from postcard.state import StateFolder

MAX_FILE_BYTES = 256_000_000
SAFE_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,119}")

_MOST_COPIES = 4
_SILENT_PASSES = 8
_LONGEST_SCATTER = 4  # segments
_MOST_STRAY_ACKS = 16
_SMALLEST_SEGMENT_BYTES = 32


class Sender:
    """`next_pdu` changes nothing until `mark_sent` says that the transport has taken the PDU."""

    def __init__(
        self, files: Files, folder: StateFolder, settings: LinkSettings, report: Report
    ) -> None:
        self._files, self._folder, self._settings, self._report = files, folder, settings, report
        self._wrapping = DOWN_OVERHEAD_BYTES + settings.framing_bytes
        self.overhead = Overhead(
            file_bytes=2 * self._wrapping + pdus.METADATA_OVERHEAD_BYTES + pdus.EOF_BYTES,
            packet_bytes=self._wrapping + pdus.DATA_OVERHEAD_BYTES,
            segment_bytes=settings.packet_size - DOWN_OVERHEAD_BYTES - pdus.DATA_OVERHEAD_BYTES,
        )
        self._queue: deque[int] | None = None
        self._echoes: list[tuple[int, int, bytes]] = []
        self._budgeted_acks = 0
        self._confirmed: dict[int, Transfer] = {}
        self._open: tuple[int, BinaryIO] | None = None

    @property
    def in_flight(self) -> int:
        return len(self._files.transfers)

    def admit(self, names: Iterable[str], pass_bytes: int) -> None:
        """Start a transfer for each of these files that is in the outbox and has none."""
        files = self._files
        known = {transfer.name for transfer in files.transfers.values()}
        for name in names:
            path = self._folder.outbox / name
            if name in known or not SAFE_NAME.fullmatch(name) or not path.is_file():
                continue
            known.add(name)
            size_bytes = path.stat().st_size
            if size_bytes > MAX_FILE_BYTES:
                self._report(EventCode.FILE_REFUSED, f"{name} is over 256 MB, and is set aside")
                self._folder.set_aside(path)
                continue
            bulk = self.overhead.cost(name, size_bytes) > pass_bytes
            files.transfers[files.next_number] = Transfer(name, size_bytes, bulk)
            files.next_number = (files.next_number + 1) % pdus.TRANSACTIONS
        self._queue = None

    def prepare(self, pass_number: int, usable_bytes: int) -> int:
        """Line up old business for a pass. Returns the bytes that are free for new files."""
        self.admit(sorted(path.name for path in self._folder.outbox.iterdir()), usable_bytes)
        transfers = self._files.transfers.values()
        silent = sorted(
            (one for one in transfers if not one.eof_due), key=lambda one: one.last_eof_pass
        )
        for transfer in silent[: 1 + usable_bytes // 10 // (self._wrapping + pdus.EOF_BYTES)]:
            transfer.eof_due = True
        self._budgeted_acks = len(self._files.acks_due)
        ordinary = self._budgeted_acks * (self._wrapping + pdus.ACK_BYTES)
        bulk = echoes = 0
        for transfer in transfers:
            due = self._due_bytes(transfer)
            echoes += due * (_copies(transfer, pass_number) - 1)
            bulk += due * transfer.bulk
            ordinary += due * (not transfer.bulk)
        # A quarter stays free for the manifest, unless the backlog shows that little gets through.
        least = usable_bytes // 4 if ordinary <= 2 * usable_bytes else 0
        return max(usable_bytes - ordinary - bulk - min(echoes, usable_bytes // 2), least)

    def _due_bytes(self, transfer: Transfer) -> int:
        overhead = self.overhead
        spans = [*transfer.missing, (transfer.progress, transfer.size_bytes)]
        data = sum(overhead.cost("", end - start) - overhead.file_bytes for start, end in spans)
        eof = self._wrapping + pdus.EOF_BYTES
        metadata = overhead.file_bytes - eof + len(transfer.name)
        return data + metadata * transfer.metadata_due + eof * transfer.eof_due

    def receive(self, pdu: bytes, now_s: float) -> None:
        number, directive = pdus.parse_directive(pdu)
        transfer = self._files.transfers.get(number)
        if isinstance(directive, FinishedPdu):
            acks = self._files.acks_due
            if number not in acks and (transfer or len(acks) < _MOST_STRAY_ACKS):
                acks.append(number)
            complete = directive.delivery_code == DeliveryCode.DATA_COMPLETE
            if transfer and complete and directive.condition_code == ConditionCode.NO_ERROR:
                self._confirmed[number] = transfer
            elif transfer:
                self._drop(number, f"the ground gave up ({directive.condition_code.name})")
        elif isinstance(directive, NakPdu) and transfer:
            self._request(transfer, directive, now_s)
        self._queue = None

    def _request(self, transfer: Transfer, nak: NakPdu, now_s: float) -> None:
        repaired_s = transfer.repaired_s
        if repaired_s is not None and 0 <= now_s - repaired_s < self._settings.round_trip:
            return  # it left the ground before the last repair could arrive
        for start, end in nak.segment_requests:
            transfer.metadata_due |= (start, end) == pdus.METADATA_REQUEST
            include(transfer.missing, start, min(end, transfer.progress))
        if transfer.missing == [(0, transfer.size_bytes)]:
            transfer.checksum = None  # the checksum itself may be what the ground found wrong
        longest = max((end - start for start, end in transfer.missing), default=0)
        transfer.outage = longest > _LONGEST_SCATTER * self.overhead.segment_bytes
        transfer.eof_due = True

    def _drop(self, number: int, cause: str) -> None:
        """Forget a transfer. If its file is still in the outbox, the next pass starts it anew."""
        transfer = self._files.transfers.pop(number)
        self._confirmed.pop(number, None)
        self._queue = None
        if (self._folder.outbox / transfer.name).exists():
            self._report(EventCode.FILE_REFUSED, f"{transfer.name} starts again: {cause}")

    def _lined_up(self) -> deque[int]:
        """Manifests, the newest first; then files as they were planned; then bulk."""
        transfers = self._files.transfers
        if self._queue is None:
            due = [n for n, one in transfers.items() if one.eof_due and n not in self._confirmed]
            manifests = [n for n in reversed(due) if is_manifest(transfers[n].name)]
            others = [n for n in due if not is_manifest(transfers[n].name)]
            self._queue = deque(manifests + sorted(others, key=lambda n: transfers[n].bulk))
        return self._queue

    def _ack_is_next(self) -> bool:
        """ACKs that fall due during a pass must not push out the end of its last file."""
        return bool(self._files.acks_due) and (self._budgeted_acks > 0 or not self._lined_up())

    def next_pdu(self, room_bytes: int) -> bytes | None:
        """The most pressing PDU, if it fits in so many bytes."""
        while self._ack_is_next() or self._lined_up():
            try:
                pdu = self._build(room_bytes)
                return pdu if len(pdu) <= room_bytes else None
            except OSError as error:
                self._drop(self._lined_up()[0], str(error))
        while self._echoes:
            _, number, echo = self._echoes[0]
            if number in self._files.transfers and len(echo) <= room_bytes:
                return echo
            heapq.heappop(self._echoes)
        return None

    def _build(self, room_bytes: int) -> bytes:
        if self._ack_is_next():
            return pdus.ack(self._files.acks_due[0], DirectiveType.FINISHED_PDU)
        number = self._lined_up()[0]
        transfer, acknowledged = self._files.transfers[number], self._settings.acknowledged
        if transfer.metadata_due:
            return pdus.metadata(number, acknowledged, transfer.name, transfer.size_bytes)
        start, end = (transfer.missing or [(transfer.progress, transfer.size_bytes)])[0]
        if start < end:
            fits = max(room_bytes - pdus.DATA_OVERHEAD_BYTES, _SMALLEST_SEGMENT_BYTES)
            size = min(end - start, self.overhead.segment_bytes, fits)
            data = self._file(number, start).read(size)
            if len(data) < size:
                raise OSError("it has shrunk")
            return pdus.file_data(number, acknowledged, start, data)
        if transfer.checksum is None:
            file, checksum = self._file(number, 0), 0
            for block in iter(partial(file.read, 65536), b""):
                checksum = zlib.crc32(block, checksum)
            if file.tell() != transfer.size_bytes:
                raise OSError("its size has changed")
            transfer.checksum = checksum
        return pdus.eof(number, acknowledged, transfer.checksum, transfer.size_bytes)

    def _file(self, number: int, offset: int) -> BinaryIO:
        if self._open is None or self._open[0] != number:
            self._close_file()
            path = self._folder.outbox / self._files.transfers[number].name
            self._open = number, path.open("rb")
        self._open[1].seek(offset)
        return self._open[1]

    def _close_file(self) -> None:
        if self._open:
            self._open[1].close()
            self._open = None

    def mark_sent(self, pdu: bytes, pass_number: int, now_s: float) -> None:
        if self._ack_is_next():
            del self._files.acks_due[0]
            self._budgeted_acks -= 1
            return
        if not self._lined_up():
            heapq.heappop(self._echoes)
            return
        number = self._lined_up()[0]
        transfer = self._files.transfers[number]
        for turn in range(1, _copies(transfer, pass_number)):
            heapq.heappush(self._echoes, (turn, number, pdu))
        size = len(pdu) - pdus.DATA_OVERHEAD_BYTES
        if transfer.metadata_due:
            transfer.metadata_due = False
        elif transfer.missing:
            start, end = transfer.missing[0]
            transfer.missing[:1] = [(start + size, end)] if start + size < end else []
            transfer.repaired_s = now_s
        elif transfer.progress < transfer.size_bytes:
            transfer.progress += size
        else:
            self._mark_ended(number, transfer, pass_number)

    def _mark_ended(self, number: int, transfer: Transfer, pass_number: int) -> None:
        self._lined_up().popleft()
        transfer.eof_due, transfer.last_eof_pass = False, pass_number
        if transfer.first_eof_pass is None:
            transfer.first_eof_pass = pass_number
        if not self._settings.acknowledged:
            self._confirmed[number] = transfer

    def end_pass(self) -> None:
        self._echoes.clear()
        self._close_file()

    def release(self) -> list[str]:
        """Move the files that the ground has out of the outbox, and name them."""
        if not self._confirmed:
            return []
        names = [transfer.name for transfer in self._confirmed.values()]
        for name in names:
            if (path := self._folder.outbox / name).exists():
                path.replace(self._folder.acknowledged / name)
        sync_folder(self._folder.acknowledged)
        sync_folder(self._folder.outbox)
        while self._confirmed:
            del self._files.transfers[self._confirmed.popitem()[0]]
        return names


def _copies(transfer: Transfer, pass_number: int) -> int:
    """A piece still missing after two passes is sent twice, and so on, to end the last few soon."""
    if transfer.first_eof_pass is None or (transfer.outage and transfer.missing):
        return 1
    age = pass_number - transfer.first_eof_pass
    if age > _SILENT_PASSES and not (transfer.missing or transfer.metadata_due):
        return 1
    return max(1, min(age, _MOST_COPIES))
