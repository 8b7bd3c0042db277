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
    azimuths = angles.shape[1]
    out[:, :-CHUNK:2] = angles
    if likelihood == "skyline":
        out[:, 1:-CHUNK:2] = (np.roll(angles, -1, 1) - np.roll(angles, 1, 1)) & ~1
    else:
        shifts = range(1, _PEAK_REACH + 1)
        summit = np.all([angles >= np.roll(angles, k, 1) for s in shifts for k in (s, -s)], axis=0)
        distance = np.full(angles.shape, _PEAK_CAP_DEG * UNITS_PER_DEG, np.int16)
        for shift in range(math.ceil(_PEAK_CAP_DEG * azimuths / 360) - 1, -1, -1):
            near = np.roll(summit, shift, 1) | np.roll(summit, -shift, 1)
            distance[near] = round(shift * 360 * UNITS_PER_DEG / azimuths) & ~1
        out[:, 1:-CHUNK:2] = distance
    out[:, -CHUNK:] = out[:, :CHUNK]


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
    if likelihood == "skyline":
        caps_deg, weights = _PANORAMA_COST if sighting.is_panorama else _FRAME_COST
        second = np.roll(elevation, -1, 1) - np.roll(elevation, 1, 1)
    else:
        caps_deg, weights = _PEAK_COST
        second, confidence = np.zeros(elevation.shape), confidence * at_peak

    bearing = np.linspace(0, 2 * math.pi, azimuths, endpoint=False)
    leeway = np.hypot(grids[0][1] * np.cos(bearing), grids[1][1] * np.sin(bearing))
    slack = np.stack([leeway, np.zeros(azimuths)], axis=-1)
    values = np.stack([elevation, second], axis=-1)
    weight = np.isfinite(values) * confidence[..., None] * weights
    start, length = _window(np.isfinite(elevation).any(axis=0))
    kept = (start + np.arange(length)) % azimuths
    parts = np.empty((5, *values.shape))
    parts[0], parts[1], parts[2] = values - slack, values + slack, caps_deg
    parts[:3] *= UNITS_PER_DEG
    parts[3], parts[4] = weight, weight * at_peak[..., None]
    parts[np.isnan(parts)] = 0
    packed = np.zeros((5, len(values), 2 * length + -2 * length % CHUNK), np.int16)
    packed[..., : 2 * length] = np.rint(parts.take(kept, axis=2)).reshape(5, len(values), -1)
    whole = Templates(tilts_deg, start, *packed[:4])
    return whole, whole._replace(weight=packed[4])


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
    wanted = np.linspace(0, 360, azimuths, endpoint=False)
    nearest = np.interp(wanted, bearing, np.arange(len(bearing)), period=360).round().astype(int)
    line = np.array(
        [np.interp(wanted, bearing, v, period=360) for v in (elevation, sighting.confidence[seen])]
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
