"""A skyline as angles, with the compass and tilt readings that were taken with it."""

import math
from dataclasses import dataclass

import msgspec
import numpy as np

from postcard.science.covariance import Floats

FRAME_SAMPLES = 128
_FRAME_TILT_DEG = (10.0, 12.0), (0.0, 3.0)  # pitch and roll of a hand-held view: mean and sd
_PANORAMA_TILT_DEG = (0.0, 1.0), (0.0, 1.0)


class Attitude(msgspec.Struct, frozen=True):
    """Readings for bearing 0 of a sighting; None where there is none.

    Heading is clockwise from true north, pitch is positive up, and roll is positive with the right
    side down. They apply in that order.
    """

    heading_deg: float | None = None
    pitch_deg: float | None = None
    roll_deg: float | None = None
    heading_sd_deg: float = 3.0
    tilt_sd_deg: float = 0.5


@dataclass(frozen=True)
class Sighting:
    """Elevations (n,) at evenly spaced bearings in the camera's axes, NaN where there is none.

    `confidence` is (n,), from 0 to 1.
    """

    start_deg: float
    step_deg: float
    elevation_deg: Floats
    confidence: Floats
    attitude: Attitude

    @property
    def bearing_deg(self) -> Floats:
        return self.start_deg + self.step_deg * np.arange(len(self.elevation_deg))

    @property
    def span_deg(self) -> float:
        return self.step_deg * len(self.elevation_deg)

    @property
    def is_panorama(self) -> bool:
        return self.span_deg > 150

    def relief_deg(self) -> float:
        """The farthest that five samples together stray from the nearest flat horizon."""
        seen = np.isfinite(self.elevation_deg)
        bearing, line_deg = np.radians(self.bearing_deg[seen]), self.elevation_deg[seen]
        tilts = np.column_stack([np.ones(len(bearing)), np.sin(bearing), np.cos(bearing)])
        left_deg = line_deg - tilts @ np.linalg.lstsq(tilts, line_deg, rcond=None)[0]
        return float(np.abs(np.convolve(left_deg, np.ones(5) / 5)).max())

    def tilt_prior(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """The mean and standard deviation of pitch, and of roll."""
        unread = _PANORAMA_TILT_DEG if self.is_panorama else _FRAME_TILT_DEG
        read = self.attitude
        pitch = unread[0] if read.pitch_deg is None else (read.pitch_deg, read.tilt_sd_deg)
        return pitch, unread[1] if read.roll_deg is None else (read.roll_deg, read.tilt_sd_deg)


def gather(
    bearing_deg: Floats, elevation_deg: Floats, confidence: Floats, attitude: Attitude
) -> Sighting:
    """Average points of a skyline, in any order and overlapping, into even steps of at most 1°."""
    seen = np.isfinite(bearing_deg + elevation_deg) & (confidence > 0)
    if seen.sum() < 2:
        return Sighting(0.0, 1.0, np.empty(0), np.empty(0), attitude)
    bearing_deg = wrap_deg(bearing_deg[seen])
    elevation_deg, confidence = elevation_deg[seen], confidence[seen]
    ordered = np.sort(bearing_deg)
    gaps_deg = np.diff(ordered, prepend=ordered[-1] - 360)
    first_deg, span_deg = ordered[gaps_deg.argmax()], max(360 - gaps_deg.max(), 1e-3)
    count = max(min(FRAME_SAMPLES, len(ordered)), math.ceil(span_deg))
    step_deg = span_deg / count
    offset_deg = (bearing_deg - first_deg) % 360
    bins = np.minimum(offset_deg // step_deg, count - 1).astype(int)
    weight = np.bincount(bins, confidence, count)
    filled = weight > 0
    at, value = (
        np.bincount(bins, confidence * values, count)[filled] / weight[filled]
        for values in (offset_deg, elevation_deg)
    )
    centres = np.interp((np.arange(count) + 0.5) * step_deg, at, value)
    mean_confidence = weight / np.maximum(np.bincount(bins, minlength=count), 1)
    start_deg = float(first_deg + step_deg / 2)
    elevations = np.where(filled, centres, np.nan)
    return Sighting(start_deg, float(step_deg), elevations, mean_confidence, attitude)


def wrap_deg(angle_deg: Floats | float) -> Floats:
    """Into [-180°, 180°)."""
    return np.asarray((angle_deg + 180) % 360 - 180)


def to_rays(bearing_deg: Floats, elevation_deg: Floats) -> Floats:
    """Unit vectors (3, n): right, forward, up."""
    bearing, elevation = np.radians(bearing_deg), np.radians(elevation_deg)
    level = np.cos(elevation)
    return np.array([level * np.sin(bearing), level * np.cos(bearing), np.sin(elevation)])


def to_angles(rays: Floats) -> tuple[Floats, Floats]:
    """Bearing and elevation of vectors (3, n) of any length."""
    right, forward, up = rays
    bearing, elevation = np.arctan2(right, forward), np.arctan2(up, np.hypot(right, forward))
    return np.degrees(bearing), np.degrees(elevation)


def rotation(heading_deg: float, pitch_deg: float, roll_deg: float) -> Floats:
    """The matrix that takes (right, forward, up) to (east, north, up)."""
    angles = np.radians([heading_deg, pitch_deg, roll_deg])
    (sin_h, sin_p, sin_r), (cos_h, cos_p, cos_r) = np.sin(angles), np.cos(angles)
    heading = np.array([[cos_h, sin_h, 0], [-sin_h, cos_h, 0], [0, 0, 1]])
    pitch = np.array([[1, 0, 0], [0, cos_p, -sin_p], [0, sin_p, cos_p]])
    roll = np.array([[cos_r, 0, sin_r], [0, 1, 0], [-sin_r, 0, cos_r]])
    return np.asarray(heading @ pitch @ roll)
