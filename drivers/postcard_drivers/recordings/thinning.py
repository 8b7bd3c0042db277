"""Fewer frames of a recording, evenly spaced in distance or time."""

import math
from collections.abc import Iterator

from postcard.camera.trigger import Trigger, parse_every
from postcard.capture import Capture, Unreadable
from postcard.errors import InputError
from postcard_drivers.recordings.recording import Frames, Recording


def thin(recording: Recording, every: str, origin: object) -> Recording:
    """Frames are numbered anew. Unreadable ones stay, so that they are still counted and named."""
    step_m, _ = parse_every(every)

    def kept() -> Iterator[tuple[int, Capture | Unreadable]]:
        trigger, told = Trigger(every), False
        for row, frame in enumerate(recording):
            if isinstance(frame, Unreadable):
                yield row, frame
            elif trigger.can_tell(frame.time_s, frame.pose):
                told = True
                if trigger.fires(frame.time_s, frame.pose):
                    yield row, frame
        if not told:
            lacks, other = ("positions", "time") if step_m < math.inf else ("times", "distance")
            raise InputError(
                f"{origin} has no {lacks} to thin by; thin it by {other}, or not at all"
            )

    def read() -> Frames:
        return (frame for _, frame in kept())

    if not recording.labels:
        return Recording(read)
    rows = [row for row, _ in kept()]
    return Recording(read, len(rows), {name: all_[rows] for name, all_ in recording.labels.items()})
