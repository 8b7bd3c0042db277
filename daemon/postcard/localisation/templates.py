"""The cost by which a sighting is compared with the horizon table.

Each azimuth has two features: the horizon's elevation, and either its slope or, for the paper's
likelihood, the distance to the nearest peak. With d the distance from the map's feature to the
observed interval, the cost of a cell and heading is Σ weight · min(d, cap). All of it is in whole
numbers, so a bound is never wrong by rounding.
"""

import itertools
import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from postcard.jit import kernel
from postcard.localisation.horizon_table import UNITS_PER_DEG, Angles
from postcard.localisation.peaks import find_peaks
from postcard.localisation.sighting import Sighting, rotation, to_angles, to_rays, wrap_deg
from postcard.science.covariance import Floats

Likelihood = Literal["skyline", "peaks"]

CHUNK = 32  # templates and table rows are padded to whole vectors of this many features
PEAK_COUNT = 8
_TILT_STEP_DEG = 6.0, 4.0
_PEAK_CAP_DEG = 4.0
# Caps in degrees and weights of the two features. A frame's elevation is soaked up by its pitch.
_FRAME_COST = (1.5, 0.6), (8, 24)
_PANORAMA_COST = (4.0, 0.6), (8, 12)
_PEAK_COST = (1.5, _PEAK_CAP_DEG), (8, 8)
_PEAK_REACH = 3  # a peak on the map is the highest point within this many azimuths


class Templates(NamedTuple):
    """The sighting under each trial tilt. Arrays are (tilts, features), from azimuth `start`."""

    tilts_deg: Floats
    start: int
    low: Angles
    high: Angles
    cap: Angles
    weight: Angles


def map_features(angles: Angles, likelihood: Likelihood, out: Angles) -> None:
    """Interleave the two features of horizons (n, azimuths) into `out` (n, 2·azimuths + CHUNK)."""
    if likelihood == "skyline":
        _heights_and_slopes(angles, out)
    else:
        out[:, :-CHUNK:2], out[:, 1:-CHUNK:2] = angles, _peak_distances(angles)
    out[:, -CHUNK:] = out[:, :CHUNK]


@kernel
def _heights_and_slopes(angles: Angles, out: Angles) -> None:
    last = angles.shape[1] - 1
    for cell in range(len(angles)):
        for at in range(1, last):
            slope = angles[cell, at + 1] - angles[cell, at - 1]
            out[cell, 2 * at], out[cell, 2 * at + 1] = angles[cell, at], slope & ~1
        for before, at, after in (last, 0, 1), (last - 1, last, 0):
            slope = angles[cell, after] - angles[cell, before]
            out[cell, 2 * at], out[cell, 2 * at + 1] = angles[cell, at], slope & ~1


def _peak_distances(angles: Angles) -> Angles:
    azimuths, shifts = angles.shape[1], range(1, _PEAK_REACH + 1)
    summit = np.all([angles >= np.roll(angles, k, 1) for s in shifts for k in (s, -s)], axis=0)
    distance = np.full(angles.shape, _PEAK_CAP_DEG * UNITS_PER_DEG, np.int16)
    for shift in range(math.ceil(_PEAK_CAP_DEG * azimuths / 360) - 1, -1, -1):
        near = np.roll(summit, shift, 1) | np.roll(summit, -shift, 1)
        distance[near] = round(shift * 360 * UNITS_PER_DEG / azimuths) & ~1
    return distance


def make_templates(
    sighting: Sighting, azimuths: int, likelihood: Likelihood
) -> tuple[Templates, Templates]:
    """The whole cost, and its terms at the most prominent peaks alone, which never exceed it."""
    grids = [_tilt_grid(*prior, step) for prior, step in
             zip(sighting.tilt_prior(), _TILT_STEP_DEG, strict=True)]  # fmt: skip
    tilts_deg = np.array(list(itertools.product(grids[0][0], grids[1][0])))
    lines = np.array([levelled(sighting, pitch, roll, azimuths) for pitch, roll in tilts_deg])
    elevation, confidence = lines[:, 0], lines[:, 1]
    at_peak = np.zeros(elevation.shape, bool)
    for line, marks in zip(elevation, at_peak, strict=True):
        for peak in find_peaks(line, 0, 360 / azimuths)[:PEAK_COUNT]:
            marks[round(peak.bearing_deg * azimuths / 360)] = True
    cost = _PANORAMA_COST if sighting.is_panorama else _FRAME_COST
    if likelihood == "peaks":
        cost, confidence = _PEAK_COST, confidence * at_peak
    window = _window(np.isfinite(elevation).any(axis=0))
    packed = np.zeros((5, len(lines), 2 * window[1] + -2 * window[1] % CHUNK), np.int16)
    leeways_deg = float(grids[0][1]), float(grids[1][1])
    sloped = likelihood == "skyline"
    for tilt in range(len(lines)):
        line = elevation[tilt], confidence[tilt], at_peak[tilt]
        _pack(line, sloped, cost, leeways_deg, window, packed, tilt)
    whole = Templates(tilts_deg, window[0], *packed[:4])
    return whole, whole._replace(weight=packed[4])


@kernel(exact=True)
def _pack(
    line: tuple[Floats, Floats, NDArray[np.bool_]],
    sloped: bool,
    cost: tuple[tuple[float, float], tuple[int, int]],
    leeways_deg: tuple[float, float],
    window: tuple[int, int],
    packed: Angles,
    tilt: int,
) -> None:
    """Fill in one tilt's low, high, cap, weight, and weight at peaks alone."""
    (elevation, confidence, at_peak), (caps_deg, weights) = line, cost
    azimuths = len(elevation)
    for step in range(window[1]):
        at = (window[0] + step) % azimuths
        bearing = 2 * math.pi * at / azimuths
        leeway = math.hypot(leeways_deg[0] * math.cos(bearing), leeways_deg[1] * math.sin(bearing))
        slope = elevation[(at + 1) % azimuths] - elevation[at - 1] if sloped else 0.0
        for feature, value, slack in (0, elevation[at], leeway), (1, slope, 0.0):
            column = 2 * step + feature
            packed[2, tilt, column] = round(caps_deg[feature] * UNITS_PER_DEG)
            if math.isfinite(value):
                packed[0, tilt, column] = round((value - slack) * UNITS_PER_DEG)
                packed[1, tilt, column] = round((value + slack) * UNITS_PER_DEG)
                packed[3, tilt, column] = round(confidence[at] * weights[feature])
                packed[4, tilt, column] = packed[3, tilt, column] * at_peak[at]


def _tilt_grid(mean_deg: float, sd_deg: float, step_deg: float) -> tuple[Floats, float]:
    """Trial angles over ±2 standard deviations, and how far the truth may lie from the nearest."""
    count = min(math.ceil(4 * sd_deg / step_deg), round(step_deg**2 / 4.5))
    spacing = 4 * sd_deg / max(count, 1)
    trials = mean_deg + spacing * (np.arange(max(count, 1)) - (max(count, 1) - 1) / 2)
    return trials, min(spacing / 2, sd_deg)


def levelled(sighting: Sighting, pitch_deg: float, roll_deg: float, azimuths: int) -> Floats:
    """Elevation (NaN where unseen) and confidence at the table's azimuths, at heading 0."""
    seen = np.isfinite(sighting.elevation_deg)
    rays = to_rays(sighting.bearing_deg[seen], sighting.elevation_deg[seen])
    bearing, elevation = to_angles(rotation(0, pitch_deg, roll_deg) @ rays)
    bearing %= 360
    order = np.argsort(bearing)
    around = np.concatenate([order[-1:], order, order[:1]])  # the ends overlap, as a circle
    circle, wanted = bearing[around], np.arange(azimuths) * (360 / azimuths)
    circle[0], circle[-1] = circle[0] - 360, circle[-1] + 360
    nearest = np.interp(wanted, circle, around).round().astype(int)
    line = np.array(
        [np.interp(wanted, circle, v[around]) for v in (elevation, sighting.confidence[seen])]
    )
    line[0, np.abs(wrap_deg(wanted - bearing[nearest])) > sighting.step_deg] = np.nan
    return line


def _window(seen: NDArray[np.bool_]) -> tuple[int, int]:
    """The first index and the length of the shortest circular run that holds all that is seen."""
    at = np.flatnonzero(seen)
    if not len(at):
        return 0, 1
    gaps = np.diff(at, prepend=at[-1] - len(seen))
    return int(at[gaps.argmax()]), int(len(seen) - gaps.max() + 1)
