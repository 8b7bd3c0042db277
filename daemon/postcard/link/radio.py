"""The life of a pass, from planning to summary. It is given its messages and both clocks."""

import math
from collections import deque
from dataclasses import dataclass

from msgspec.structs import replace

from postcard.bus import messages
from postcard.bus.events import EventCode
from postcard.bus.messages import Delivered, Message, OpenPass, PlanRequest, RadioHealth
from postcard.link.commanding import receive_command
from postcard.link.contacts import MAX_BUDGET_BYTES, Window
from postcard.link.executor import MOST_UNPLANNED, REPEAT_S, Executor, Publish
from postcard.link.keys import load_key
from postcard.link.memory import Journal, Pass, Report
from postcard.link.packets import Apid, Malformed, unpack_up
from postcard.link.reporter import Reporter
from postcard.link.sender import Sender
from postcard.link.settings import LinkSettings
from postcard.link.transmitter import DAY_S, Transmitter
from postcard.link.transport import Transport
from postcard.state import StateFolder

_SAVE_S = 60.0
_GIVE_UP_S = 10.0
_LATE_S = 1.0
_MOST_READS = 20


@dataclass(frozen=True)
class Wake:
    """Call `work` again at mission time `at_s`, or `after_s` from now, whichever is first.

    While `planning`, a simulated clock should stand still.
    """

    at_s: float = math.inf
    after_s: float = math.inf
    planning: bool = False


class Radio:
    """With `real_time`, plans have deadlines, and a window does not wait for its plan."""

    def __init__(
        self,
        settings: LinkSettings,
        folder: StateFolder,
        transport: Transport,
        publish: Publish,
        report: Report,
        real_time: bool = False,
    ) -> None:
        self._settings, self._folder, self._transport = settings, folder, transport
        self._publish, self._report, self._real_time = publish, report, real_time
        self._key = load_key(settings.key)
        self._journal = Journal(folder, report)
        self._memory = memory = self._journal.memory
        self._sender = Sender(memory.files, folder, settings, report)
        self._reporter = Reporter(memory, settings)
        self._executor = Executor(self._journal, folder, settings, publish, report)
        self._line = Transmitter(self._journal, settings, transport, self._sender, self._reporter)
        self._recent: deque[int] = deque(maxlen=1024)
        self._asking_since: float | None = None
        self._failing_since: float | None = None
        self._can_receive = True
        self._ask_at = self._save_at = -math.inf
        self.time_s = memory.time_s

    def health(self) -> RadioHealth:
        current, last = self._memory.current, self._memory.last
        if current and current.open:
            last = self._line.summarise(current)
        return RadioHealth(
            time_s=self.time_s,
            pass_number=last.pass_number if last else -1,
            pass_open=bool(current and current.open),
            budget_bytes=last.budget_bytes if last else 0,
            sent_bytes=last.sent_bytes if last else 0,
            in_flight=self._sender.in_flight,
            link_ok=self._can_receive and self._failing_since is None,
        )

    def handle(self, message: Message) -> None:
        """Take in a message from the bus. `work` acts on it."""
        memory = self._memory
        match message:
            case OpenPass():
                if self._is_next(message) and len(memory.unplanned) < MOST_UNPLANNED:
                    memory.unplanned.append(message)
            case messages.Plan():
                current = memory.current
                latest = current.window if current else memory.last
                self._sender.admit(message.files, latest.budget_bytes if latest else 0)
                if current and current.number == message.pass_number:
                    current.request = None
                if current:  # the new transaction numbers are then saved before the next packet
                    current.allowed_bytes = current.sent_bytes
            case messages.Outcome():
                self._executor.take_outcome(message)
            case messages.CatalogueHealth() | messages.Status() | messages.Event() | messages.Fix():
                self._reporter.observe(message, self.time_s)

    def _is_next(self, request: OpenPass) -> bool:
        return request.pass_number in (None, self._memory.next_pass)

    def note_jump(self, now_s: float) -> None:
        """The clock was set: the day is the same one, whatever its date."""
        self._memory.day = int(now_s // DAY_S)
        self._report(EventCode.CLOCK_JUMPED, f"the clock moved by {now_s - self.time_s:+.0f} s")

    def work(self, now_s: float, monotonic_s: float, scheduled: bool = True) -> Wake:
        """Do what is due. Without `scheduled`, the time is unknown and the contact plan waits."""
        self.time_s = now_s
        heard = self._read_uplink()
        self._executor.work(monotonic_s)
        self._release()
        if heard:
            self._journal.save()
        wake = Wake(self._begin_pass(scheduled)) if self._memory.current is None else Wake()
        if current := self._memory.current:
            wake = self._run_pass(current, monotonic_s)
        if monotonic_s >= self._save_at:
            self._journal.save()
            self._save_at = monotonic_s + _SAVE_S
        if self._memory.ledger.accepted:
            return Wake(wake.at_s, min(wake.after_s, REPEAT_S), wake.planning)
        return wake

    def _read_uplink(self) -> bool:
        """Returns whether there was news about files."""
        heard = False
        for _ in range(_MOST_READS):
            try:
                packets = self._transport.receive()
            except OSError as error:
                if self._can_receive:
                    self._report(EventCode.LINK_FAILED, f"cannot receive: {error}")
                self._can_receive = False
                break
            self._can_receive = True
            if not packets:
                break
            for packet in packets:
                try:
                    heard |= self._take(packet)
                except Malformed as error:
                    self._report(EventCode.UPLINK_REJECTED, str(error))
        return heard

    def _take(self, packet: bytes) -> bool:
        apid, body = unpack_up(packet, self._key)
        if apid == Apid.COMMAND:
            receive_command(self._memory.ledger, body)
            return False
        if apid not in (Apid.FILES, Apid.SIGNED_FILES):
            raise Malformed(f"nothing listens on APID {apid}")
        if apid == Apid.FILES and self._key and not self._settings.unsigned_acks:
            raise Malformed("an acknowledgement is not signed; give the ground the same `link.key`")
        if hash(packet) in self._recent:  # the ground sends copies; a NAK must count once
            return False
        self._sender.receive(body, self.time_s)
        self._recent.append(hash(packet))
        return True

    def _release(self) -> None:
        try:
            names = self._sender.release()
        except OSError as error:
            self._report(EventCode.STORE_FULL, f"cannot move delivered files: {error}")
            return
        if names:
            self._journal.save()
            self._publish(Delivered(files=names))

    def _begin_pass(self, scheduled: bool) -> float:
        """Start planning the next pass if it is time. If not, returns when it will be."""
        memory, now_s = self._memory, self.time_s
        while memory.unplanned:
            if self._is_next(request := memory.unplanned.pop(0)):
                budget = min(request.budget_bytes, MAX_BUDGET_BYTES)
                endless = Window(now_s, math.inf, budget, self._settings.rate_bit_s, False)
                self._prepare(endless, request.plan, request.horizon)
                return now_s
        served = {window.start_s for window in memory.served}
        window = self._executor.schedule.next_window(now_s, served) if scheduled else None
        if window is None:
            return math.inf
        if now_s >= window.start_s - window.lead_s:
            memory.served = [one for one in memory.served if one.start_s <= now_s < one.end_s]
            memory.served.append(window)
            self._prepare(window, True, None)
        return window.start_s - window.lead_s

    def _prepare(self, window: Window, plan: bool, horizon: int | None) -> None:
        memory, now_s = self._memory, self.time_s
        budget = min(window.budget_bytes, self._line.allowance(max(window.start_s, now_s)))
        if window.rate_bit_s and now_s > window.start_s:
            budget = min(budget, (window.end_s - now_s) * window.rate_bit_s / 8)
        window = replace(window, budget_bytes=int(budget))
        usable = max(window.budget_bytes - self._reporter.reserve_bytes(window.budget_bytes), 0)
        ahead_s = window.start_s - now_s
        request = PlanRequest(
            pass_number=memory.next_pass,
            pass_bytes=window.budget_bytes,
            free_bytes=self._sender.prepare(memory.next_pass, usable),
            overhead=self._sender.overhead,
            deadline_s=self._deadline_s(window, ahead_s),
            horizon=horizon,
        )
        memory.current = Pass(memory.next_pass, window, now_s, request if plan else None)
        memory.next_pass += 1
        memory.time_s = now_s
        self._asking_since, self._ask_at = None, -math.inf
        self._journal.save(both=True)
        self._publish(messages.StatusRequest())
        if waiting := sorted(path.name for path in self._folder.acknowledged.iterdir()):
            self._publish(Delivered(files=waiting))  # the bus may have dropped the first notice

    def _deadline_s(self, window: Window, ahead_s: float) -> float | None:
        if not self._real_time:
            return None
        return max(ahead_s, window.lead_s or self._settings.lead) / 2

    def _ask_for_plan(self, current: Pass, request: PlanRequest, monotonic_s: float) -> None:
        if self._asking_since is None:
            self._asking_since = monotonic_s
        waited_s = monotonic_s - self._asking_since
        patience_s = request.deadline_s or self._settings.plan_timeout
        if waited_s >= self._settings.plan_timeout + current.window.lead_s:
            self._miss_plan(current)
        elif self._memory.ledger.accepted and waited_s < patience_s / 2:
            return  # commands that came before the pass should shape it
        elif monotonic_s >= self._ask_at:
            self._publish(request)
            self._ask_at = monotonic_s + REPEAT_S

    def _miss_plan(self, current: Pass) -> None:
        current.request = None
        self._report(
            EventCode.PLAN_MISSING, f"the scheduler gave no plan for pass {current.number}"
        )

    def _run_pass(self, current: Pass, monotonic_s: float) -> Wake:
        now_s, window = self.time_s, current.window
        timed = window.end_s < math.inf
        if timed and now_s < current.planned_s - _LATE_S:  # the clock went back past its planning
            return self._close_pass(current, summary=False)
        if current.request:
            self._ask_for_plan(current, current.request, monotonic_s)
        planning = current.request is not None
        retry_s = REPEAT_S if planning else math.inf
        if timed and now_s < window.start_s:
            return Wake(window.start_s, retry_s, planning)
        if not current.open:
            self._open_pass(current)
        if planning and not (timed and self._real_time):
            return Wake(after_s=retry_s, planning=True)
        try:
            resume_s = self._send_due(current)
            self._failing_since = None
        except OSError as error:
            return self._fail(current, error, monotonic_s)
        self._release()
        if resume_s is not None:
            return Wake(resume_s, retry_s, planning)
        if (window.lingers or planning) and now_s < self._line.last_call_s(current):
            return Wake(self._line.last_call_s(current), retry_s, planning)
        return self._close_pass(current, summary=True)

    def _send_due(self, current: Pass) -> float | None:
        if current.sent_bytes == 0:
            self._reporter.begin_pass(current, self.time_s)
        return self._line.send_due(current, self.time_s)

    def _fail(self, current: Pass, error: OSError, monotonic_s: float) -> Wake:
        if self._failing_since is None:
            self._failing_since = monotonic_s
            self._report(EventCode.LINK_FAILED, f"cannot send: {error}")
            self._publish(self.health())
        hopeless = not current.window.lingers and monotonic_s >= self._failing_since + _GIVE_UP_S
        if hopeless or self.time_s >= current.window.end_s:
            return self._close_pass(current, summary=False)
        return Wake(current.window.end_s, REPEAT_S)

    def _open_pass(self, current: Pass) -> None:
        current.open = True
        self._line.wait_until(current.window.start_s)
        budget = current.window.budget_bytes
        self._report(EventCode.PASS_OPENED, f"pass {current.number} may carry {budget} bytes")
        self._publish(self.health())

    def _close_pass(self, current: Pass, summary: bool) -> Wake:
        if current.request:
            self._miss_plan(current)
        try:
            if summary:
                self._line.send_summary(current, self.time_s)
        except OSError as error:
            self._report(EventCode.LINK_FAILED, f"cannot send: {error}")
        self._sender.end_pass()
        self._recent.clear()
        if not current.open:  # its window is still to come
            del self._memory.served[-1:]
        self._memory.current, self._memory.last = None, self._line.summarise(current)
        self._journal.save()
        self._report(
            EventCode.PASS_CLOSED, f"pass {current.number} sent {current.sent_bytes} bytes"
        )
        self._publish(self.health())
        return Wake(self.time_s)
