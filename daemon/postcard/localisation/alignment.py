"""The last stage: render the whole horizon from a candidate, and fit the pose off the grid.

A height error e at distance d moves the skyline by e/d, and the map's errors are smooth. So the
residuals are modelled as a Markov process along the ridge, scaled by 1/d, and a Kalman filter
turns them into independent innovations. Each innovation is explained either by the map or, as for
a tree or unknown terrain, by the skyline's own continuity. The score is the log of the ratio
between that likelihood and continuity alone: how much the map helps to predict what was seen.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from postcard.jit import kernel
from postcard.localisation.horizon_table import blind_distance_m
from postcard.localisation.sighting import Sighting, rotation, to_angles, to_rays, wrap_deg
from postcard.localisation.terrain import Horizon, Terrain
from postcard.science.covariance import Floats

X, Y, LIFT, HEADING, PITCH, ROLL, ZOOM = range(7)
"""A pose: metres east, north and above the mast; degrees; and the focal length's error in %."""

_PIXEL_DEG = 0.03
_NEARBY_SAMPLES = 15
_SD_PER_MEDIAN = 1.35
P = dict(
    pix=0.03,
    corr=4.0,
    rough=0.1,
    nu=4.0,
    eps=0.05,
    temper=0.4,
    zoom=1.0,
    lo=0.4,
    hi=2.5,
    lift=1.0,
    blind=1.0,
    doubt=1.0,
)


class Prior(NamedTuple):
    """Independent normal beliefs about a pose (7,).

    Where `sd` is infinite the belief is uniform, over a turn of heading or over `area_m2`.
    """

    mean: Floats
    sd: Floats
    area_m2: float

    @property
    def log_volume(self) -> float:
        """The volume of poses that it allows, in units of √2π for each dimension."""
        flat = np.array([*[math.sqrt(self.area_m2)] * 2, 0, 360, 0, 0, 0]) / math.sqrt(2 * math.pi)
        return float(np.log(np.where(np.isinf(self.sd), flat, self.sd)).sum())


@dataclass(frozen=True)
class Match:
    """A pose, its covariance (7, 7), and the step that should improve it.

    `score` is in nats, with the prior's cost taken off. `evidence` is the log Bayes factor of the
    poses around this one against continuity alone, by Laplace's approximation.
    """

    pose: Floats
    score: float
    evidence: float
    covariance: Floats
    azimuth_deg: Floats
    horizon: Horizon
    residual_deg: Floats
    step: Floats


class Aligner:
    """Fits one sighting to one terrain. `renders` counts the horizons drawn."""

    def __init__(self, terrain: Terrain, mast_m: float, sighting: Sighting, prior: Prior) -> None:
        self._terrain, self._mast_m, self._prior = terrain, mast_m, prior
        seen = np.isfinite(sighting.elevation_deg)
        self._bearing_deg = sighting.bearing_deg[seen]
        self._elevation_deg = sighting.elevation_deg[seen]
        self._rays = to_rays(self._bearing_deg, self._elevation_deg)
        self._pixel_deg = P["pix"] / np.maximum(sighting.confidence[seen], 0.1)
        self._stride_m = 3 * max(terrain.post_m, 30.0)
        spacing = np.diff(self._bearing_deg, prepend=-np.inf) / sighting.step_deg
        rise = np.diff(self._elevation_deg, prepend=0.0)
        nearby = ndimage.median_filter(np.abs(rise), _NEARBY_SAMPLES, mode="mirror")
        typical = _SD_PER_MEDIAN * (0.7 * nearby + 0.3 * np.median(np.abs(rise)))
        scale = np.minimum(np.maximum(typical, _PIXEL_DEG) * spacing, 10.0)
        self._continuity = _log_student(rise / scale) - np.log(scale)
        self._log_volume = prior.log_volume
        self.renders = 0

    def fit(self, start: Match | Floats, steps: int) -> Match | None:
        """Gauss-Newton from a pose, or on from an earlier match. None on unknown ground."""
        best = start if isinstance(start, Match) else self.match(start)
        share = 1.0
        for _ in range(steps):
            if (
                best is None
                or (np.abs(share * best.step) < 0.1 * best.covariance.diagonal() ** 0.5).all()
            ):
                break
            trial = self.match(best.pose + share * best.step)
            if trial and trial.score > best.score:
                best, share = trial, min(1.0, 2 * share)
            else:
                share *= 0.4
        return best

    def match(self, pose: Floats) -> Match | None:
        """Render from the pose, score it, and propose the next step."""
        terrain, reach_m = self._terrain, self._terrain.near.lattice.cell_m
        ground, east, west, north, south = terrain.height_m(
            pose[X] + reach_m * np.array([0, 1, -1, 0, 0]),
            pose[Y] + reach_m * np.array([0, 0, 0, 1, -1]),
        )
        if math.isnan(ground):
            return None
        self.renders += 1
        turn = rotation(*pose[HEADING:ZOOM])
        rays = self._rays * np.array([[1], [1 + pose[ZOOM] / 100], [1]])
        azimuth_deg, elevation_deg = to_angles(turn @ rays)
        eye_m = ground + self._mast_m + pose[LIFT]
        horizon = terrain.horizon(
            pose[X], pose[Y], eye_m, azimuth_deg, P["blind"] * blind_distance_m(terrain)
        )
        residual_deg = elevation_deg - horizon.elevation_deg
        mean_deg = elevation_deg - 0.5 * residual_deg.clip(-1, 1)
        run_deg = np.maximum(np.gradient(np.unwrap(azimuth_deg, period=360)), 1e-3)
        slope = (np.gradient(mean_deg) / run_deg).clip(-2, 2)
        grade = np.nan_to_num(np.array([east - west, north - south]) / (2 * reach_m))
        sight = _Sight(
            np.radians(azimuth_deg), np.radians(elevation_deg), slope, horizon.distance_m
        )
        jacobian = _jacobian(sight, grade, math.radians(pose[HEADING]), turn[:, 1])
        whitened, sd_deg = self._whiten(pose, sight, np.column_stack([jacobian, residual_deg]))
        outlier = np.where(horizon.is_open & (residual_deg > 0), 0.5, P["eps"])
        offset = pose - self._prior.mean
        offset[HEADING] = wrap_deg(offset[HEADING])
        offset /= self._prior.sd
        score = self._score(whitened[:, -1], sd_deg, outlier) - 0.5 * float(offset @ offset)
        step, covariance = self._solve(whitened, offset)
        evidence = score + 0.5 * float(np.linalg.slogdet(covariance)[1]) - self._log_volume
        return Match(pose, score, evidence, covariance, azimuth_deg, horizon, residual_deg, step)

    def _whiten(self, pose: Floats, sight: "_Sight", columns: Floats) -> tuple[Floats, Floats]:
        terrain = self._terrain
        x_m = pose[X] + sight.distance_m * np.sin(sight.azimuth)
        y_m = pose[Y] + sight.distance_m * np.cos(sight.azimuth)
        deg_per_m = np.degrees(np.cos(sight.elevation) ** 2) / sight.distance_m
        steepness = np.hypot(1, sight.slope)
        smooth_deg = deg_per_m * np.hypot(
            terrain.error_m * steepness, P["doubt"] * terrain.doubt_m(x_m, y_m)
        )
        white_deg = steepness * np.hypot(self._pixel_deg, P["rough"] * terrain.error_m * deg_per_m)
        apart_m = np.hypot(np.diff(x_m, prepend=np.inf), np.diff(y_m, prepend=np.inf))
        return _innovations(
            columns, smooth_deg, white_deg, np.exp(-apart_m / (P["corr"] * terrain.post_m))
        )

    def _score(self, innovations: Floats, sd_deg: Floats, outlier: Floats) -> float:
        scale = min(_scale(innovations), P["hi"])
        ratio = _log_student(innovations / scale) - np.log(scale * sd_deg) - self._continuity
        return P["temper"] * float(np.logaddexp(np.log1p(-outlier) + ratio, np.log(outlier)).sum())

    def _solve(self, whitened: Floats, offset: Floats) -> tuple[Floats, Floats]:
        """Reweighted least squares on the linearised residuals: the step and its covariance."""
        jacobian, innovations = whitened[:, :-1], whitened[:, -1]
        precision = 1 / np.minimum(self._prior.sd, 3000.0) ** 2
        step, left = np.zeros(len(offset)), innovations
        for _ in range(4):
            variance = _scale(left) ** 2
            weighted = jacobian.T * (
                P["temper"] * (P["nu"] + 1) / (P["nu"] * variance + left * left)
            )
            information = weighted @ jacobian + np.diag(precision)
            step = -np.linalg.solve(information, weighted @ innovations + offset / self._prior.sd)
            left = innovations + jacobian @ step
        return step / max(1.0, math.hypot(*step[:2]) / self._stride_m), np.linalg.inv(information)


class _Sight(NamedTuple):
    """Angles in radians, and the skyline's rise for each unit of azimuth."""

    azimuth: Floats
    elevation: Floats
    slope: Floats
    distance_m: Floats


def _jacobian(sight: _Sight, grade: Floats, heading: float, forward: Floats) -> Floats:
    """How each residual (n,) changes with the pose (7,), for an eye that follows the ground."""
    sin_a, cos_a = np.sin(sight.azimuth), np.cos(sight.azimuth)
    sin_e, cos_e = np.sin(sight.elevation), np.cos(sight.elevation)
    per_m = math.degrees(1) / sight.distance_m
    lift, closer, aside = cos_e * cos_e * per_m, sin_e * cos_e * per_m, sight.slope * per_m
    east = lift * grade[0] - closer * sin_a - aside * cos_a
    north = lift * grade[1] - closer * cos_a + aside * sin_a
    lean = sight.slope * sin_e / cos_e
    about = np.array([cos_a - lean * sin_a, -sin_a - lean * cos_a, sight.slope])
    pitch = np.array([math.cos(heading), -math.sin(heading), 0.0]) @ about
    ray = np.array([cos_e * sin_a, cos_e * cos_a, sin_e])
    rise = np.array([-sin_e * sin_a, -sin_e * cos_a, cos_e])
    sideways = (forward[0] * cos_a - forward[1] * sin_a) / cos_e
    zoom = math.degrees(0.01) * (forward @ ray) * (forward @ rise - sight.slope * sideways)
    return np.column_stack([east, north, lift, -sight.slope, pitch, forward @ about, zoom])


def _scale(innovations: Floats) -> float:
    """How much larger the errors are than the map's stated one, robustly."""
    return max(1.35 * float(np.sort(np.abs(innovations))[len(innovations) // 2]), P["lo"])


def _log_student(values: Floats) -> Floats:
    return -(P["nu"] + 1) / 2 * np.log1p(values * values / P["nu"])


@kernel
def _innovations(
    columns: Floats, smooth: Floats, white: Floats, correlation: Floats
) -> tuple[Floats, Floats]:
    """Whiten each column for the noise smooth·g + white·ε, where g is Markov with unit variance."""
    count, width = columns.shape
    whitened, sd = np.empty((count, width)), np.empty(count)
    state, variance = np.zeros(width), 1.0
    for at in range(count):
        keep = correlation[at]
        variance = keep * keep * variance + 1 - keep * keep
        sd[at] = math.sqrt(smooth[at] ** 2 * variance + white[at] ** 2)
        gain = variance * smooth[at] / sd[at]
        for column in range(width):
            whitened[at, column] = (columns[at, column] - smooth[at] * keep * state[column]) / sd[
                at
            ]
            state[column] = keep * state[column] + gain * whitened[at, column]
        variance -= gain * gain
    return whitened, sd
