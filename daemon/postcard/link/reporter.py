"""Which telemetry goes down, and when. It keeps to a fixed reserve, so that plans repeat."""

import math
from collections import deque

from msgspec.structs import replace

from postcard.bus.events import EventCode
from postcard.bus.messages import CatalogueHealth, Event, Fix, Status
from postcard.link import commanding, layout
from postcard.link.memory import Memory, Notice, Pass
from postcard.link.packets import DOWN_OVERHEAD_BYTES
from postcard.link.settings import LinkSettings
from postcard.link.telemetry import (
    Answer,
    EventReport,
    FixReport,
    Health,
    PassSummary,
    Telemetry,
)

_MOST_NOTICES = 200
_MODEL_ID_BYTES, _PROCESS_BYTES, _EVENT_TEXT_BYTES = 8, 24, 110
_TOLD_OTHERWISE = {
    EventCode.PASS_PLANNED,
    EventCode.PASS_OPENED,
    EventCode.PASS_CLOSED,
    EventCode.COMMAND_DONE,
    EventCode.COMMAND_REFUSED,
}


def _rank(notice: Notice) -> tuple[bool, int]:
    """Anything new before a repeat; errors, fixes, warnings, then the rest."""
    order = {"error": 0, "warning": 2, "info": 3}[notice.event.severity] if notice.event else 1
    return notice.from_pass > 0, order


def _known(value: float | None) -> float:
    return math.nan if value is None else value


class Reporter:
    def __init__(self, memory: Memory, settings: LinkSettings) -> None:
        self._memory = memory
        self._wrapping = DOWN_OVERHEAD_BYTES + settings.framing_bytes
        self._catalogue: CatalogueHealth | None = None
        self._status: Status | None = None
        self._opening: deque[Telemetry] = deque()
        empty_answer = len(layout.encode(Answer(0, True, "")))
        self._answer_text_bytes = settings.packet_size - DOWN_OVERHEAD_BYTES - empty_answer
        self.summary_bytes = self.cost(PassSummary(0, 0, 0, 0))
        self._routine_bytes = self.cost(self._health(0, 0, 0)) + _MODEL_ID_BYTES
        self._routine_bytes += 2 * self.summary_bytes

    def cost(self, record: Telemetry) -> int:
        return self._wrapping + len(layout.encode(record))

    def observe(self, message: CatalogueHealth | Status | Event | Fix, now_s: float) -> None:
        match message:
            case CatalogueHealth():
                self._catalogue = message
            case Status():
                self._status = message
                self._catalogue = self._catalogue or message.catalogue
            case Event() if message.code not in _TOLD_OTHERWISE:
                self._note_event(message, now_s)
            case Fix():
                place = message.pose.distance_m, message.x_m, message.y_m, message.lat, message.lon
                time_s = now_s if message.time_s is None else message.time_s
                numbers = map(_known, (*place, message.radius_95_m))
                fix = FixReport(time_s, message.status, message.accepted, *numbers)
                self._add(Notice(None, fix, 1 + message.accepted))

    def _note_event(self, event: Event, now_s: float) -> None:
        process, repeats = layout.clip(event.process, _PROCESS_BYTES), event.repeats
        for notice in self._memory.notices:
            if (old := notice.event) and (old.code, old.process) == (event.code, process):
                repeats += 0 if notice.from_pass else old.repeats + 1
                self._memory.notices.remove(notice)
                break
        text, severity = layout.clip(event.text, _EVENT_TEXT_BYTES), event.code.severity
        report = EventReport(now_s, event.code.value, severity, min(repeats, 65535), process, text)
        self._add(Notice(report, None, 2 if severity == "error" else 1))

    def _add(self, notice: Notice) -> None:
        notices = self._memory.notices
        notices.append(notice)
        if len(notices) > _MOST_NOTICES:
            notices.remove(max(notices, key=_rank))
        notices.sort(key=_rank)

    def _spare_bytes(self, budget_bytes: int) -> int:
        return min(max(budget_bytes // 250, 100), 4000)

    def reserve_bytes(self, budget_bytes: int) -> int:
        """Fixed for a given budget, unless answers to commands alone need more."""
        ledger = self._memory.ledger
        answers = [
            commanding.answer(ledger, one, self._answer_text_bytes) for one in ledger.answers_due
        ]
        replies = sum(map(self.cost, answers)) + sum(
            map(self.cost, commanding.missing_parts(ledger))
        )
        spare = max(self._spare_bytes(budget_bytes), min(replies, budget_bytes // 2))
        return self._routine_bytes + spare

    def begin_pass(self, current: Pass, now_s: float) -> None:
        memory = self._memory
        self._opening = deque([self._health(current.number, current.window.budget_bytes, now_s)])
        self._opening += [memory.last] if memory.last else []
        self._opening += commanding.missing_parts(memory.ledger)

    def _health(self, pass_number: int, budget_bytes: int, now_s: float) -> Health:
        catalogue, status, ledger = self._catalogue, self._status, self._memory.ledger

        def count(name: str, bits: int = 32) -> int:
            return min(int(getattr(catalogue, name, 0)), (1 << bits) - 1)

        return Health(
            time_s=now_s,
            pass_number=pass_number,
            budget_bytes=budget_bytes,
            command_epoch=ledger.epoch,
            last_command=commanding.last_counter(ledger),
            stored=count("stored"),
            dropped=min(sum(catalogue.dropped.values()), 2**32 - 1) if catalogue else 0,
            waiting=count("waiting"),
            evicted=count("evicted"),
            delivered=count("delivered"),
            store_bytes=count("store_bytes", 63),
            free_bytes=count("free_bytes", 63),
            in_flight=min(len(self._memory.files.transfers), 65535),
            restarts=min(sum(one.restarts for one in status.processes), 65535) if status else 0,
            healthy=bool(status and status.healthy),
            perception_ok=bool(catalogue and catalogue.perception_ok),
            store_ok=bool(catalogue and catalogue.store_ok),
            model_id=layout.clip(catalogue.model_id, _MODEL_ID_BYTES) if catalogue else "",
        )

    def next_record(self, current: Pass, room_bytes: int, files_done: bool) -> Telemetry | None:
        """What should go now, in so many bytes. After the files, the reserve is no limit."""
        budget_bytes, ledger = current.window.budget_bytes, self._memory.ledger
        routine = self._routine_bytes - self.summary_bytes - current.telemetry_bytes
        spare = self._spare_bytes(budget_bytes)
        room = (
            room_bytes if files_done else min(room_bytes, routine + max(spare, budget_bytes // 2))
        )
        if self._opening and self.cost(self._opening[0]) <= room:
            return self._opening[0]
        if ledger.answers_due:
            answer = commanding.answer(ledger, ledger.answers_due[0], self._answer_text_bytes)
            if self.cost(answer) <= room:
                return answer
        room = room_bytes if files_done else min(room_bytes, routine + spare)
        for notice in self._memory.notices:
            if notice.from_pass <= current.number and (record := notice.event or notice.fix):
                return _shortened(record, self.cost(record) - room, not files_done)
        return None

    def mark_sent(self, record: Telemetry, current: Pass) -> None:
        current.telemetry_bytes += self.cost(record)
        if isinstance(record, Answer):
            del self._memory.ledger.answers_due[0]
        elif isinstance(record, EventReport | FixReport):
            notices = self._memory.notices
            index = next(i for i, one in enumerate(notices) if one.from_pass <= current.number)
            notice = notices.pop(index)
            if notice.sends > 1:
                self._add(Notice(notice.event, notice.fix, notice.sends - 1, current.number + 1))
        else:
            self._opening.popleft()


def _shortened(
    record: EventReport | FixReport, excess_bytes: int, may_cut: bool
) -> EventReport | FixReport | None:
    """An event may lose the end of its text, or a long one would never fit a small pass."""
    if excess_bytes <= 0:
        return record
    if isinstance(record, FixReport) or not may_cut:
        return None
    keep = len(record.text.encode()) - excess_bytes
    return replace(record, text=layout.clip(record.text, keep)) if keep >= 40 else None
