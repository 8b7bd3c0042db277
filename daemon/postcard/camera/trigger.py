"""Taking a frame every so many metres or seconds."""

import math
import re

from postcard.capture import Pose
from postcard.errors import InputError
from postcard.units import parse_duration, parse_length

_SLACK = 1e-6
"""Stamps and odometers are rounded: a frame due at 2 m is not put off for being at 1.9999999."""


def parse_every(text: str) -> tuple[float, float]:
    """The metres and the seconds in `2m`, `5s` or `2m or 10min`. One not given is infinite."""
    step_m = step_s = math.inf
    for part in re.split(r"\s+or\s+", text.strip().lower()):
        if not re.fullmatch(r"(?=.*[1-9])[0-9]*\.?[0-9]*\s*(k?m|s|min|h|d|sol)", part):
            raise InputError(f"{text!r} is not a spacing; write it like 2m, 5s or '2m or 10min'")
        if part.endswith("m"):
            step_m = parse_length(part)
        else:
            step_s = parse_duration(part)
    return step_m, step_s


class Trigger:
    """Fires for the first frame, and then whenever the distance or the time has come.

    Marks lie on a fixed grid, so that the mean spacing is the one asked for at any frame rate.
    Without an odometer, distance is the straight line from the last frame taken.
    """

    def __init__(self, every: str) -> None:
        self.step_m, self.step_s = parse_every(every)
        self._taken: Pose | None = None
        self._mark_m = self._mark_s = math.nan

    def can_tell(self, time_s: float | None, pose: Pose) -> bool:
        """Whether a frame carries what this trigger goes by."""
        placed = pose.distance_m is not None or None not in (pose.x_m, pose.y_m)
        return (placed and self.step_m < math.inf) or (
            time_s is not None and self.step_s < math.inf
        )

    def fires(self, time_s: float | None, pose: Pose) -> bool:
        due = (
            self._taken is None
            or _due(time_s, self._mark_s, self.step_s)
            or _due(pose.distance_m, self._mark_m, self.step_m)
            or (pose.distance_m is None and _moved(self._taken, pose, self.step_m))
        )
        if due:
            self._taken = pose
            self._mark_s = _next_mark(time_s, self._mark_s, self.step_s)
            self._mark_m = _next_mark(pose.distance_m, self._mark_m, self.step_m)
        return due


def _due(value: float | None, mark: float, step: float) -> bool:
    """Also true when the value first appears, or has jumped back by a step."""
    return value is not None and step < math.inf and not abs(value - mark) < step - _SLACK


def _next_mark(value: float | None, mark: float, step: float) -> float:
    if value is None:
        return mark
    return mark + step if step - _SLACK <= value - mark < 1.5 * step else value


def _moved(start: Pose, end: Pose, step_m: float) -> bool:
    if end.x_m is None or end.y_m is None or step_m == math.inf:
        return False
    if start.x_m is None or start.y_m is None:
        return True
    return math.hypot(end.x_m - start.x_m, end.y_m - start.y_m) >= step_m - _SLACK
