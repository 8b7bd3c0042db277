"""The peaks of a skyline."""

from typing import NamedTuple

import numpy as np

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
    line = np.tile(elevation_deg, 3) if closed else elevation_deg
    summits = np.flatnonzero((line[1:-1] > line[:-2]) & (line[1:-1] >= line[2:])) + 1
    peaks = []
    for top in summits[(summits >= count) & (summits < 2 * count)] if closed else summits:
        slopes = _down_to(line[top::-1], line[top]), _down_to(line[top:], line[top])
        prominence = float(line[top] - max(slope.min() for slope in slopes))
        if prominence >= MIN_PROMINENCE_DEG:
            level = line[top] - prominence / 2
            widths, areas = np.transpose([_above(slope - level) for slope in slopes])
            bearing = start_deg + step_deg * (top % count)
            roundness = areas.sum() / (widths.sum() * prominence / 2)
            shape = bearing, line[top], prominence, widths.sum() * step_deg, roundness
            peaks.append(Peak(*map(float, shape)))
    return sorted(peaks, key=lambda peak: -peak.prominence_deg)


def _down_to(slope: Floats, height: float) -> Floats:
    """The slope as far as higher ground or a gap."""
    return slope[: np.append(~(slope <= height), True).argmax()]


def _above(slope: Floats) -> tuple[float, float]:
    """Width and area, in samples, of a falling slope until it first crosses zero."""
    end = int((slope <= 0).argmax())
    last = slope[end - 1] / (slope[end - 1] - slope[end])
    area = (slope[: end - 1].sum() + slope[1:end].sum() + last * slope[end - 1]) / 2
    return end - 1 + last, area
