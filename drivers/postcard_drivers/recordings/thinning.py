"""Fewer frames of a recording, evenly spaced in distance or time."""

import math
from collections.abc import Callable, Iterator

from postcard.camera.trigger import Trigger, parse_every
from postcard.capture import Capture, Unreadable
from postcard.errors import InputError
from postcard_drivers.recordings.missions import MissionCapture, Stop
from postcard_drivers.recordings.recording import Frames, Recording

EACH_STOP = "stop"


def check_spacing(every: str) -> None:
    if every != EACH_STOP:
        parse_every(every)


def thin(recording: Recording, every: str, origin: object) -> Recording:
    """Keep a frame `every` 2m, 5s or the like, or at every `stop` of a Mars rover.

    Frames are numbered anew. Unreadable ones stay, so that they are still counted and named.
    """
    check_spacing(every)

    def kept() -> Iterator[tuple[int, Capture | Unreadable]]:
        wanted = _each_stop() if every == EACH_STOP else _each_step(every)
        found = False
        for row, frame in enumerate(recording):
            if isinstance(frame, Unreadable) or wanted(frame):
                found |= isinstance(frame, Capture)
                yield row, frame
        if not found:
            by_distance = every != EACH_STOP and parse_every(every)[0] < math.inf
            lacks = (
                "site and drive" if every == EACH_STOP else "position" if by_distance else "time"
            )
            raise InputError(
                f"no frame of {origin} has a {lacks} to thin by; choose another spacing, or none"
            )

    def read() -> Frames:
        return (frame for _, frame in kept())

    if not recording.labels:
        return Recording(read)
    rows = [row for row, _ in kept()]
    return Recording(read, len(rows), {name: all_[rows] for name, all_ in recording.labels.items()})


def _each_step(every: str) -> Callable[[Capture], bool]:
    trigger = Trigger(every)

    def wanted(frame: Capture) -> bool:
        return trigger.can_tell(frame.time_s, frame.pose) and trigger.fires(
            frame.time_s, frame.pose
        )

    return wanted


def _each_stop() -> Callable[[Capture], bool]:
    seen: set[Stop | None] = {None}

    def wanted(frame: Capture) -> bool:
        stop = frame.stop if isinstance(frame, MissionCapture) else None
        new = stop not in seen
        seen.add(stop)
        return new

    return wanted
