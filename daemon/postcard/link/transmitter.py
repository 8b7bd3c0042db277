"""Fills an open pass with packets, within its budget, its rate, its end and the daily cap."""

import math

from postcard.link import layout
from postcard.link.memory import Journal, Pass
from postcard.link.packets import COUNTS, DOWN_OVERHEAD_BYTES, Apid, pack_down
from postcard.link.reporter import Reporter
from postcard.link.sender import Sender
from postcard.link.settings import LinkSettings
from postcard.link.telemetry import APIDS, PassSummary
from postcard.link.transport import Transport

DAY_S = 86400
CATCH_UP_S = 0.25
"""How late the process may wake and still make up the time, which bounds a burst."""

_PACKETS_PER_TURN = 256
_MOST_CREDIT_BYTES = 1_000_000


class Transmitter:
    """Bytes are recorded as spent before they are sent, and as progress after.

    So a restart can waste a sixteenth of a pass, but never overdraws it or skips data.
    """

    def __init__(
        self,
        journal: Journal,
        settings: LinkSettings,
        transport: Transport,
        sender: Sender,
        reporter: Reporter,
    ) -> None:
        self._journal, self._memory, self._settings = journal, journal.memory, settings
        self._transport, self._sender, self._reporter = transport, sender, reporter
        self._wrapping = DOWN_OVERHEAD_BYTES + settings.framing_bytes
        self._free_s = -math.inf
        self._now_s = -math.inf
        if current := self._memory.current:
            self._memory.day_bytes += current.allowed_bytes - current.sent_bytes
            current.sent_bytes = current.allowed_bytes

    def allowance(self, time_s: float) -> float:
        """What the daily cap leaves for the day of that time."""
        if self._settings.daily_cap is None:
            return math.inf
        spent = self._memory.day_bytes if time_s // DAY_S == self._memory.day else 0
        return max(self._settings.daily_cap - spent, 0)

    def _room(self, current: Pass, now_s: float) -> int:
        window = current.window
        room = min(window.budget_bytes - current.sent_bytes, self.allowance(now_s))
        if window.rate_bit_s:
            start_s = max(self._free_s, now_s - CATCH_UP_S)
            room = min(room, (window.end_s - start_s) * window.rate_bit_s / 8 + 0.01)
        elif now_s > window.end_s + CATCH_UP_S:
            room = 0
        return int(room)

    def send_due(self, current: Pass, now_s: float) -> float | None:
        """Send what may go now. Returns when to go on, or None if there is nothing that fits."""
        if now_s < self._now_s:  # the clock was set back
            self._free_s -= self._now_s - now_s
        self._now_s = now_s
        sender, reporter = self._sender, self._reporter
        for _ in range(_PACKETS_PER_TURN):
            if self._free_s > now_s:
                return self._free_s
            room = self._room(current, now_s) - reporter.summary_bytes
            record = reporter.next_record(current, room, files_done=False)
            if record is None and (pdu := sender.next_pdu(room - self._wrapping)):
                self._send(current, Apid.FILES, pdu, now_s)
                sender.mark_sent(pdu, current.number, now_s)
            elif record := record or reporter.next_record(current, room, files_done=True):
                self._send(current, APIDS[type(record)], layout.encode(record), now_s)
                reporter.mark_sent(record, current)
            else:
                return None
        return now_s

    def wait_until(self, time_s: float) -> None:
        """An idle line saves up no credit."""
        self._free_s = max(self._free_s, time_s)

    def last_call_s(self, current: Pass) -> float:
        """When the summary must leave, to be down before the window ends."""
        rate = current.window.rate_bit_s
        return current.window.end_s - (8 * self._reporter.summary_bytes / rate if rate else 0)

    def summarise(self, current: Pass, extra_bytes: int = 0) -> PassSummary:
        window = current.window
        sent_bytes = current.sent_bytes + extra_bytes
        return PassSummary(current.number, window.start_s, window.budget_bytes, sent_bytes)

    def send_summary(self, current: Pass, now_s: float) -> None:
        cost = self._reporter.summary_bytes
        if cost <= self._room(current, now_s):
            body = layout.encode(self.summarise(current, cost))
            self._send(current, Apid.PASS_SUMMARY, body, now_s)

    def _send(self, current: Pass, apid: int, body: bytes, now_s: float) -> None:
        memory, window = self._memory, current.window
        cost = len(body) + self._wrapping
        if now_s // DAY_S != memory.day:
            memory.day, memory.day_bytes = int(now_s // DAY_S), 0
        if current.sent_bytes + cost > current.allowed_bytes:
            credit = min(window.budget_bytes // 16, _MOST_CREDIT_BYTES)
            current.allowed_bytes = min(current.sent_bytes + cost + credit, window.budget_bytes)
            self._journal.save()
        count = memory.counts.get(apid, 0)
        self._transport.send(pack_down(apid, count, current.number, body))
        memory.counts[int(apid)] = (count + 1) % COUNTS
        current.sent_bytes += cost
        memory.day_bytes += cost
        if window.rate_bit_s:
            self._free_s = max(self._free_s, now_s - CATCH_UP_S) + 8 * cost / window.rate_bit_s
