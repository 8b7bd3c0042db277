"""From skyline rows in one or more pictures to a sighting, and from directions back to pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from postcard.errors import InputError
from postcard.localisation.sighting import (
    Attitude,
    Sighting,
    gather,
    rotation,
    to_angles,
    to_rays,
    wrap_deg,
)
from postcard.science.covariance import Floats


@dataclass(frozen=True)
class Pinhole:
    """A frame camera. Pixel (0, 0) is centred on the top left pixel.

    `distortion` is OpenCV's (k1, k2, p1, p2, k3), or its first few. `centre_px` is the principal
    point, by default the middle.
    """

    width: int
    height: int
    focal_px: float
    distortion: tuple[float, ...] = ()
    centre_px: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if not self.width / 12 < self.focal_px < self.width * 120:
            raise InputError(
                f"a focal length of {self.focal_px:g} px cannot belong to a picture {self.width} "
                "px wide; give it in pixels: millimetres × picture width ÷ sensor width"
            )
        if len(self.distortion) > 5:
            raise InputError("the lens model has at most five terms; give k1,k2,p1,p2,k3")

    def rays(self, columns: Floats, rows: Floats) -> Floats:
        """Directions (3, n); NaN where the lens model has no inverse."""
        seen = (np.array([columns, rows]) - self._centre()) / self.focal_px
        ideal = seen.copy()
        with np.errstate(all="ignore"):
            for _ in range(50 if self.distortion else 0):
                gain, shift = self._lens(ideal)
                ideal = (seen - shift) / gain
            gain, shift = self._lens(ideal)
            ideal[:, ~(np.hypot(*(ideal * gain + shift - seen)) * self.focal_px < 0.1)] = np.nan
        return np.array([ideal[0], np.ones(len(columns)), -ideal[1]])

    def pixels(self, rays: Floats) -> Floats:
        """Columns and rows (2, n); NaN behind the camera."""
        ideal = np.array([rays[0], -rays[2]]) / np.where(rays[1] > 0, rays[1], np.nan)
        gain, shift = self._lens(ideal)
        return np.asarray((ideal * gain + shift) * self.focal_px + self._centre())

    def _centre(self) -> Floats:
        return np.array(self.centre_px or ((self.width - 1) / 2, (self.height - 1) / 2))[:, None]

    def _lens(self, ideal: Floats) -> tuple[Floats, Floats]:
        k1, k2, p1, p2, k3 = (*self.distortion, 0, 0, 0, 0, 0)[:5]
        x, y = ideal
        r2 = x * x + y * y
        shift = [2 * p1 * x * y + p2 * (r2 + 2 * x * x), 2 * p2 * x * y + p1 * (r2 + 2 * y * y)]
        return 1 + r2 * (k1 + r2 * (k2 + r2 * k3)), np.array(shift)


@dataclass(frozen=True)
class Strip:
    """A panorama with bearing 0 in its middle and elevation 0 `horizon_row` pixels from its top.

    That too is by default the middle. Rows are even steps of elevation, or of its tangent if
    `cylindrical`.
    """

    width: int
    height: int
    span_deg: float = 360.0
    horizon_row: float | None = None
    cylindrical: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.span_deg <= 360:
            raise InputError(f"a panorama cannot span {self.span_deg:g}°; give 1 to 360")

    def rays(self, columns: Floats, rows: Floats) -> Floats:
        right, down = (np.array([columns, rows]) - self._centre()) * self._radians_per_px()
        up = np.arctan(-down) if self.cylindrical else -down
        return to_rays(np.degrees(right), np.degrees(up))

    def pixels(self, rays: Floats) -> Floats:
        right, up = np.radians(to_angles(rays))
        offsets = np.array([right, -np.tan(up) if self.cylindrical else -up])
        return np.asarray(offsets / self._radians_per_px() + self._centre())

    def _radians_per_px(self) -> float:
        return math.radians(self.span_deg) / self.width

    def _centre(self) -> Floats:
        row = self.height / 2 if self.horizon_row is None else self.horizon_row
        return np.array([[self.width / 2 - 0.5], [row - 0.5]])


@dataclass(frozen=True)
class Shot:
    """The skyline in one picture: for each column the first row of ground, and a confidence.

    The mast turned the camera `mast_deg` clockwise, then pitched it up, then rolled it.
    """

    camera: Pinhole | Strip
    rows: Floats
    confidence: Floats
    mast_deg: float = 0.0
    mast_pitch_deg: float = 0.0
    mast_roll_deg: float = 0.0

    @property
    def mount(self) -> Floats:
        return rotation(self.mast_deg, self.mast_pitch_deg, self.mast_roll_deg)


def sight(shots: Sequence[Shot], attitude: Attitude) -> Sighting:
    """Join pictures taken from one spot. `attitude` holds for the mast at rest."""
    rays = []
    for shot in shots:
        # An edge on the picture's border only says that the skyline lies outside it.
        inside = (shot.rows >= 1) & (shot.rows <= shot.camera.height - 1)
        edge = np.where(inside, shot.rows - 0.5, np.nan)
        rays.append(shot.mount @ shot.camera.rays(np.arange(len(edge), dtype=float), edge))
    bearing_deg, elevation_deg = to_angles(np.hstack(rays))
    confidence = np.concatenate([shot.confidence for shot in shots])
    return gather(wrap_deg(bearing_deg), elevation_deg, confidence, attitude)
