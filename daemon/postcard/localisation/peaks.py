"""The peaks of a skyline."""

from typing import NamedTuple

import numpy as np

from postcard.jit import kernel
from postcard.science.covariance import Floats

MIN_PROMINENCE_DEG = 0.1


class Peak(NamedTuple):
    """`extent_deg` is the width at half the prominence.

    `roundness` is the share of its bounding box that the peak fills above that level: ½ for a
    cone, ⅔ for a parabolic dome and 1 for a mesa.
    """

    bearing_deg: float
    height_deg: float
    prominence_deg: float
    extent_deg: float
    roundness: float


def find_peaks(elevation_deg: Floats, start_deg: float, step_deg: float) -> list[Peak]:
    """Peaks of an evenly sampled skyline, the most prominent first. NaN ends a slope."""
    count = len(elevation_deg)
    closed = abs(count * step_deg - 360) < 1.5 * step_deg
    line = np.tile(elevation_deg.astype(float), 3 if closed else 1)
    shapes = _measure(line, *((count, 2 * count) if closed else (1, count - 1)))
    shapes = shapes[shapes[:, 2] >= MIN_PROMINENCE_DEG]
    shapes[:, 0] = start_deg + step_deg * (shapes[:, 0] % max(count, 1))
    shapes[:, 3] *= step_deg
    return [Peak(*shape) for shape in shapes[np.argsort(-shapes[:, 2], kind="stable")].tolist()]


@kernel
def _measure(line: Floats, first: int, end: int) -> Floats:
    """A Peak's fields for each summit, with bearing and extent counted in samples."""
    shapes, count = np.empty((len(line), 5)), 0
    for top in range(first, end):
        height = line[top]
        if not line[top - 1] < height >= line[top + 1]:
            continue
        saddle = -np.inf
        for way in (-1, 1):
            at, lowest = top, height
            while 0 <= at < len(line) and line[at] <= height:
                at, lowest = at + way, min(lowest, line[at])
            saddle = max(saddle, lowest)
        level, width, area = (height + saddle) / 2, 0.0, 0.0
        for way in (-1, 1):
            at = top
            while line[at] > level:
                above, beyond = line[at] - level, line[at + way] - level
                run = 1.0 if beyond > 0 else above / (above - beyond)
                at, width, area = at + way, width + run, area + run * (above + max(beyond, 0)) / 2
        shape = float(top), height, height - saddle, width, area / (width * (height - level))
        for field in range(5):
            shapes[count, field] = shape[field]
        count += 1
    return shapes[:count]
