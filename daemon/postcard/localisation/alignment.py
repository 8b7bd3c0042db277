"""The last stage: render the whole horizon from a candidate, and fit the pose off the grid."""

import copy
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from postcard.localisation.drift import SD_PER_RADIUS
from postcard.localisation.horizon_table import blind_distance_m
from postcard.localisation.resemblance import Misfit, Resemblance
from postcard.localisation.sighting import Sighting, rotation, to_angles, to_rays, wrap_deg
from postcard.localisation.terrain import Horizon, Terrain
from postcard.science.covariance import Floats

X, Y, LIFT, HEADING, PITCH, ROLL, ZOOM = range(7)
"""A pose: metres east, north and above the mast; degrees; and the focal length's error in %."""

_PIXEL_DEG = 0.02
_FLOOR_SHARE = 1 / 3  # of the map's error; a smaller misfit earns nothing more
_DOUBT_M = 30.0  # over a void bridged with this much doubt, misfits are forgiven by √2
_ABOVE_DEG, _OPEN_LENIENCY = 0.5, 2.0  # for a skyline that unknown terrain could explain
_SMOOTH_POSTS = 4.0  # the map's errors stay alike over this many survey posts
_SD_PER_MEDIAN = 1.48
_SOFTNESS = 1.0, 1.0, 0.5, 0.25, 0.0
_SETTLED = 0.05  # standard deviations
_WIDEST_SD = 3000.0
_JOSTLES, _JOSTLE_STEPS = np.linspace(1.5, 6, 12), 4  # in standard deviations
_GOLDEN_ANGLE = 2.4
_POLISH_STEPS = 10
_FAR_POSTS, _OCCLUDED_SD = 100.0, 3.0
_RIPPLE = 2.0  # nats
_INFLATION = 1.6  # for what linearising leaves out; set on rendered and real skylines
_LEAST_POSTS = 0.7  # no radius is finer than this share of the map's spacing


class Prior(NamedTuple):
    """Independent normal beliefs about a pose (7,). An infinite `sd` is no belief."""

    mean: Floats
    sd: Floats


@dataclass(frozen=True)
class Match:
    """A rendered pose. `score` is the log posterior in nats, up to a constant.

    `evidence` adds the prior for the ground's slope, which is too uneven to steer a fit.
    `step` should improve the pose, and `settled` is the size (7,) below which no step matters.
    """

    pose: Floats
    score: float
    evidence: float
    azimuth_deg: Floats
    horizon: Horizon
    misfit: Misfit
    jacobian: Floats
    error_deg: Floats
    step: Floats
    settled: Floats


class Aligner:
    """Fits one sighting to one terrain. `renders` counts the horizons drawn."""

    def __init__(self, terrain: Terrain, mast_m: float, sighting: Sighting, prior: Prior) -> None:
        self._terrain, self._mast_m, self._prior = terrain, mast_m, prior
        seen = np.isfinite(sighting.elevation_deg)
        self._rays = to_rays(sighting.bearing_deg[seen], sighting.elevation_deg[seen])
        self._pixel_deg = _PIXEL_DEG / np.maximum(sighting.confidence[seen], 0.1)
        self._stride_m = 3 * max(terrain.post_m, 30.0)
        self._precision = np.diag(np.minimum(prior.sd, _WIDEST_SD) ** -2)
        self.resemblance = Resemblance(sighting)
        self.renders = 0

    def fit(self, start: Match | Floats, steps: int) -> Match | None:
        """Gauss-Newton from a pose, or on from an earlier match. None on unknown ground."""
        best = start if isinstance(start, Match) else self.match(start)
        share = 1.0
        for _ in range(steps):
            if best is None or (np.abs(share * best.step) < best.settled).all():
                break
            trial = self.match(best.pose + share * best.step)
            if trial and trial.score > best.score:
                best, share = trial, min(1.0, 2 * share)
            else:
                share *= 0.4
        return best

    def polish(self, match: Match) -> tuple[Match, float]:
        """The winner's final pose and 95% radius, from the ridges that say most about them.

        Near ground makes the score ripple, and a fit can be drawn to a bump that resembles one of
        the map's errors. So far ridges now count for more, and whatever stands above the map's
        horizon for less. Fits from all around then show how far the ripples reach.
        """
        distance_m = match.horizon.distance_m
        above = match.misfit.residual_deg.clip(0) / np.hypot(match.error_deg, self._pixel_deg)
        trust = distance_m / (distance_m + _FAR_POSTS * self._terrain.post_m)
        fine = copy.copy(self)
        fine.resemblance = self.resemblance.emphasising(trust / (1 + (above / _OCCLUDED_SD) ** 2))
        first = fine.fit(match.pose, _POLISH_STEPS) or match
        fits = [first, *fine._jostle(first)]
        best = fine.fit(max(fits, key=lambda fit: fit.score), _POLISH_STEPS) or first
        weights = np.exp([(fit.score - best.score) / _RIPPLE for fit in fits])
        squares_m2 = [apart_m(fit, best) ** 2 for fit in fits]
        ripple_m = math.sqrt(np.average(squares_m2, weights=weights))
        self.renders = fine.renders
        return best, math.hypot(fine.radius_m(best), 2 * ripple_m, apart_m(best, match))

    def radius_m(self, match: Match) -> float:
        """The 95% radius of one fit, from its standard deviation along the worst direction."""
        spread_m = math.sqrt(np.linalg.eigvalsh(self.covariance(match)[:LIFT, :LIFT])[-1])
        return math.hypot(
            _INFLATION * spread_m / SD_PER_RADIUS, _LEAST_POSTS * self._terrain.post_m
        )

    def match(self, pose: Floats) -> Match | None:
        """Render from the pose, score it, and propose the next step."""
        terrain = self._terrain
        ground_m, grade = _footing(terrain, pose)
        if math.isnan(ground_m):
            return None
        self.renders += 1
        turn = rotation(*pose[HEADING:ZOOM])
        rays = self._rays * np.array([[1], [1 + pose[ZOOM] / 100], [1]])
        azimuth_deg, elevation_deg = to_angles(turn @ rays)
        eye_m = ground_m + self._mast_m + pose[LIFT]
        horizon = terrain.horizon(pose[X], pose[Y], eye_m, azimuth_deg, blind_distance_m(terrain))
        residual_deg = (elevation_deg - horizon.elevation_deg).clip(-20, 20)
        midway_deg = elevation_deg - 0.5 * residual_deg.clip(-1, 1)
        slope = (self.resemblance.slopes @ midway_deg).clip(-2, 2)
        sight = _Sight(
            np.radians(azimuth_deg), np.radians(elevation_deg), slope, horizon.distance_m
        )
        jacobian = _jacobian(sight, grade, math.radians(pose[HEADING]), turn[:, 1])

        # A height error e at distance d moves the skyline by e/d.
        deg_per_m = np.degrees(np.cos(sight.elevation) ** 2) / horizon.distance_m
        doubt_m = terrain.doubt_m(*_ridge_m(pose, azimuth_deg, horizon))
        leniency = np.hypot(1, slope) * np.hypot(1, doubt_m / _DOUBT_M)
        leniency[horizon.is_open & (residual_deg > _ABOVE_DEG)] *= _OPEN_LENIENCY
        floor_deg = np.hypot(_FLOOR_SHARE * terrain.error_m * deg_per_m, self._pixel_deg)
        misfit = Misfit(residual_deg, leniency, floor_deg)
        error_deg = deg_per_m * np.hypot(terrain.error_m * np.hypot(1, slope), doubt_m)

        offset = pose - self._prior.mean
        offset[HEADING] = wrap_deg(offset[HEADING])
        offset /= self._prior.sd
        score = self.resemblance.score(misfit, elevation_deg - residual_deg)
        score -= 0.5 * float(offset @ offset)
        evidence = score + _log_footing_prior(math.hypot(*grade))
        step, settled = self._solve(misfit, jacobian, offset / self._prior.sd)
        return Match(
            pose, score, evidence, azimuth_deg, horizon, misfit, jacobian, error_deg, step, settled
        )

    def covariance(self, match: Match) -> Floats:
        """The pose's covariance (7, 7): the map's smooth errors, carried through the fit.

        The errors are scaled up where the residuals show them to be larger than the map states.
        """
        misfit, count = match.misfit, len(match.jacobian)
        terms = self.resemblance.terms(misfit, np.eye(count))
        design = terms @ match.jacobian
        weighted = design.T * self.resemblance.precisions(misfit, terms @ misfit.residual_deg)
        inverse = np.linalg.inv(weighted @ design + self._precision)
        gain = inverse @ weighted @ terms
        x_m, y_m = _ridge_m(match.pose, match.azimuth_deg, match.horizon)
        apart_m = np.hypot(x_m - x_m[:, None], y_m - y_m[:, None])
        alike = np.exp(-apart_m / (_SMOOTH_POSTS * self._terrain.post_m))
        noise = alike * np.outer(match.error_deg, match.error_deg) + np.diag(self._pixel_deg**2)
        moved, absorbed = gain @ noise @ gain.T, (match.jacobian * (noise @ gain.T)).sum(axis=1)
        left = noise.diagonal() - 2 * absorbed + (match.jacobian @ moved * match.jacobian).sum(1)
        scale = _SD_PER_MEDIAN * np.median(np.abs(misfit.residual_deg) / np.sqrt(left.clip(1e-9)))
        return np.asarray(max(scale, 1.0) ** 2 * moved + inverse @ self._precision @ inverse)

    def _jostle(self, match: Match) -> list[Match]:
        """Fits from a spiral of starts, at which the angles follow the position."""
        covariance = self.covariance(match)
        variances, axes = np.linalg.eigh(covariance[:LIFT, :LIFT])
        follow = covariance[:, :LIFT] @ np.linalg.inv(covariance[:LIFT, :LIFT])
        reach_m = np.sqrt(variances).clip(self._terrain.post_m / 6, self._stride_m)
        turns = np.arange(len(_JOSTLES)) * _GOLDEN_ANGLE
        shifts = axes * reach_m @ (np.array([np.cos(turns), np.sin(turns)]) * _JOSTLES)
        fits = (self.fit(match.pose + follow @ shift, _JOSTLE_STEPS) for shift in shifts.T)
        return [fit for fit in fits if fit]

    def _solve(self, misfit: Misfit, jacobian: Floats, pull: Floats) -> tuple[Floats, Floats]:
        """Reweighted least squares on the linearised residuals."""
        terms = self.resemblance.terms(misfit, np.column_stack([jacobian, misfit.residual_deg]))
        design, misfits, step = terms[:, :-1], terms[:, -1], np.zeros(len(pull))
        for softness in _SOFTNESS:
            left = misfits + design @ step
            weighted = design.T * self.resemblance.precisions(misfit, left, softness)
            inverse = np.linalg.inv(weighted @ design + self._precision)
            step = -inverse @ (weighted @ misfits + pull)
        step /= max(1.0, math.hypot(*step[:LIFT]) / self._stride_m)
        return step, _SETTLED * np.sqrt(inverse.diagonal())


def apart_m(first: Match, second: Match) -> float:
    return math.hypot(first.pose[X] - second.pose[X], first.pose[Y] - second.pose[Y])


def _log_footing_prior(grade: float) -> float:
    """Vehicles keep to gentle ground: it is up to 90 times as likely as a steep slope."""
    return 2 * math.log(0.12 + math.exp(-grade / 0.1))


def _footing(terrain: Terrain, pose: Floats) -> tuple[float, Floats]:
    """The height of the ground, and its rise for each metre east and north."""
    reach_m = max(terrain.near.lattice.cell_m, terrain.post_m / 2)
    ground, east, west, north, south = terrain.height_m(
        pose[X] + reach_m * np.array([0, 1, -1, 0, 0]),
        pose[Y] + reach_m * np.array([0, 0, 0, 1, -1]),
    )
    return ground, np.nan_to_num(np.array([east - west, north - south]) / (2 * reach_m))


def _ridge_m(pose: Floats, azimuth_deg: Floats, horizon: Horizon) -> tuple[Floats, Floats]:
    """Where on the map each point of the horizon lies."""
    azimuth, distance_m = np.radians(azimuth_deg), horizon.distance_m
    return pose[X] + distance_m * np.sin(azimuth), pose[Y] + distance_m * np.cos(azimuth)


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
