"""Perception over a whole recording."""

import threading
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from postcard import ladder
from postcard.capture import Capture, Pose, Unreadable
from postcard.errors import InputError
from postcard.imaging import decode, fewest_channels, grey
from postcard.science.attributes import Attributes
from postcard.science.descriptor import Describer, Description
from postcard.science.model import Model
from postcard.science.view import View
from postcard.terminal import progress
from postcard_drivers.parallel import parallel_map
from postcard_drivers.recordings.recording import Labels, no_readable_frame
from postcard_drivers.recordings.source import open_source

_this_thread = threading.local()


@dataclass(frozen=True)
class Described:
    """A row for each frame that could be read. `files` and `labels` follow the rows."""

    attributes: Attributes
    files: list[str]
    labels: Labels
    skipped: list[Unreadable]


class _Row(NamedTuple):
    name: str
    time_s: float | None
    pose: Pose
    size_bytes: int
    description: Description


@dataclass(frozen=True)
class _Job:
    """Travels to the workers, each of which builds its describer once."""

    model: Model
    view: View | None
    mask: NDArray[np.bool_] | None
    id: uuid.UUID = field(default_factory=uuid.uuid4)

    def __call__(self, frame: Capture | Unreadable) -> _Row | Unreadable:
        if isinstance(frame, Unreadable):
            return frame
        if getattr(_this_thread, "job", None) != self.id:
            _this_thread.describer = Describer(self.model, self.view, self.mask)
            _this_thread.job = self.id
        try:
            pixels = fewest_channels(decode(frame.image))
            description = _this_thread.describer.describe(grey(pixels))
        except InputError as error:
            return Unreadable(frame.name, str(error))
        return _Row(frame.name, frame.time_s, frame.pose, len(ladder.encode(pixels)), description)


def describe(
    source: Path | str,
    model: Model,
    *,
    topic: str | None = None,
    every: str | None = None,
    view: View | None = None,
    mask: NDArray[np.bool_] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Described:
    """Every frame's attributes, as the daemon would compute them.

    A frame that cannot be read is listed in `skipped`, and its number is left out.
    """
    recording = open_source(source, topic, every)
    results = parallel_map(_Job(model, view, mask), recording, workers=workers, scheduler=scheduler)
    rows: dict[int, _Row] = {}
    skipped = []
    for frame, result in enumerate(progress(results, "Describing", recording.count)):
        if isinstance(result, Unreadable):
            skipped.append(result)
        else:
            rows[frame] = result
    if not rows:
        raise no_readable_frame(source, skipped)
    attributes = _attributes(rows, model)
    labels = {name: values[attributes.frame] for name, values in recording.labels.items()}
    return Described(attributes, [row.name for row in rows.values()], labels, skipped)


def _attributes(numbered: dict[int, _Row], model: Model) -> Attributes:
    rows = numbered.values()
    return Attributes(
        frame=np.array(list(numbered), np.int64),
        camera=np.zeros(len(rows), np.int64),
        size_bytes=np.array([row.size_bytes for row in rows], np.int64),
        time_s=np.array([row.time_s for row in rows], float),
        distance_m=np.array([row.pose.distance_m for row in rows], float),
        x_m=np.array([row.pose.x_m for row in rows], float),
        y_m=np.array([row.pose.y_m for row in rows], float),
        quality=np.array([row.description.quality for row in rows], float),
        descriptor=np.array([row.description.descriptor for row in rows], float),
        model_id=model.id,
    )
