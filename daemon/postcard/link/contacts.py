"""The contact plan: when the ground listens, and how much each pass may carry."""

import math
import re
from bisect import bisect_right
from collections.abc import Container, Iterator
from datetime import datetime, timezone
from itertools import islice, pairwise
from typing import Annotated, Any

import msgspec

from postcard.errors import InputError
from postcard.settings import Section, convert, parse_yaml
from postcard.units import Duration, Rate, Size, parse_duration

MAX_BUDGET_BYTES = 2**32 - 1
_PATIENCE_S = 600.0


def mission_time(start: object) -> float:
    """Seconds on the mission clock, from a date and time (UTC unless it says) or a duration."""
    text = str(start).strip()
    try:
        if not re.match(r"\d{4}-", text):
            return parse_duration(text)
        moment = datetime.fromisoformat(re.sub(r"(?i) ?(z|utc)$", "+00:00", text))
    except ValueError:
        raise ValueError(
            f"{text[:60]!r} is not a time; write it like 2031-03-01T14:30:00Z, or like 90min"
        ) from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)).timestamp()


class Window(msgspec.Struct, frozen=True):
    """A pass in mission time. One that `lingers` stays open to its end with nothing to send."""

    start_s: float
    end_s: float
    budget_bytes: int
    rate_bit_s: float | None
    lingers: bool
    lead_s: float = 0.0


class _Capacity(Section, frozen=True, kw_only=True):
    duration: Duration | None = None
    rate: Rate | None = None
    volume: Size | None = None

    def window(self, start_s: float, longest_s: float, rate: float | None, lead_s: float) -> Window:
        rate = self.rate or rate
        budget: float = MAX_BUDGET_BYTES if self.volume is None else self.volume
        if rate and self.duration:
            budget = min(budget, rate * self.duration / 8)
        elif self.volume is None:
            raise ValueError("a pass needs a `volume`, or a `duration` and a `rate`")
        length_s = self.duration or min(longest_s, _PATIENCE_S + (8 * budget / rate if rate else 0))
        return Window(
            start_s,
            start_s + length_s,
            int(min(budget, MAX_BUDGET_BYTES)),
            float(rate) if rate else None,
            bool(rate and self.duration),
            float(lead_s),
        )

    def __post_init__(self) -> None:
        if any(value is not None and value <= 0 for value in (self.duration, self.rate)):
            raise ValueError("a pass's `duration` and `rate` must be above zero")


class Contact(_Capacity, frozen=True, kw_only=True):
    start: Any


class Period(_Capacity, frozen=True, kw_only=True):
    """A pass at `start` and at every multiple of `every` before and after it."""

    every: Duration
    start: Any = 0


class ContactPlan(Section, frozen=True):
    period: Period | None = None
    passes: Annotated[tuple[Contact, ...], msgspec.Meta(max_length=20_000)] = ()


class Schedule:
    """A checked contact plan. `rate` serves the passes that name none."""

    def __init__(self, plan: ContactPlan, rate: float | None, lead_s: float) -> None:
        self._period, self._rate, self._lead_s = plan.period, rate, lead_s
        listed = (
            one.window(mission_time(one.start), math.inf, rate, lead_s) for one in plan.passes
        )
        self._listed = sorted(listed, key=lambda window: window.start_s)
        for one, other in pairwise(self._listed):
            if one.start_s == other.start_s or (one.lingers and one.end_s > other.start_s):
                raise ValueError(f"two passes overlap at {other.start_s:.0f} s; move or drop one")
        self._ends = [one.end_s for one in self._listed]
        for index in range(1, len(self._ends)):
            self._ends[index] = max(self._ends[index - 1 : index + 1])
        if plan.period:
            if plan.period.every < max(1, plan.period.duration or 0):
                raise ValueError("`every` must be at least 1s, and no shorter than `duration`")
            next(self._periodic(0.0))

    def _periodic(self, now_s: float) -> Iterator[Window]:
        if period := self._period:
            phase_s = mission_time(period.start)
            # A quarter of a period leaves time for the last pass's acknowledgements to arrive.
            lead_s = min(self._lead_s, period.every / 4)
            turn = math.floor((now_s - phase_s) / period.every)
            for start_s in (phase_s + (turn + step) * period.every for step in range(3)):
                yield period.window(start_s, period.every, self._rate, lead_s)

    def next_window(self, now_s: float, served: Container[float]) -> Window | None:
        """The earliest window that has not ended and whose start is not among those served."""
        first = bisect_right(self._ends, now_s)
        listed = (self._listed[index] for index in range(first, len(self._listed)))
        candidates = [
            window
            for source in (listed, self._periodic(now_s))
            for window in islice(
                (one for one in source if one.end_s > now_s and one.start_s not in served), 1
            )
        ]
        return min(candidates, key=lambda window: window.start_s, default=None)


def parse_schedule(
    text: str | bytes, origin: object, rate: float | None, lead_s: float
) -> Schedule:
    """A contact plan in YAML: `period` and `passes`, or just the list of passes."""
    data = parse_yaml(text, origin)
    if data == {}:
        raise InputError(f"{origin} is empty; for a plan with no passes, write `passes: []`")
    plan = convert({"passes": data} if isinstance(data, list) else data, ContactPlan, origin)
    try:
        return Schedule(plan, rate, lead_s)
    except ValueError as error:
        raise InputError(f"{origin}: {error}") from error
