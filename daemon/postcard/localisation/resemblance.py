"""How well a rendered horizon resembles the skyline that was seen, in nats.

Three terms are summed: the misfit in elevation, the misfit in fine detail, and the mismatch in
roughness. Without the last, a featureless hill beats the true ridge, whose small bumps a coarse map
has in the wrong places. Each misfit costs its logarithm, so a tree or a void costs little, and no
noise level has to be known. A map's errors are smooth, so a whole skyline is worth only a few
measurements. The weights say how many; they were fitted to Alpine photographs of known position.
"""

import copy
from typing import NamedTuple

import numpy as np

from postcard.localisation.sighting import Sighting, wrap_deg
from postcard.science.covariance import Floats

_LEVEL_WEIGHT, _DETAIL_WEIGHT, _ROUGHNESS_WEIGHT = 8.0, 9.0, 5.0
_SPAN_DEG, _SPAN_POWER = 54.0, 0.6  # the weights hold up to this span, and grow with a wider one
_FULL_SAMPLES = 80  # with fewer confident samples they shrink
_SCALES = 0.7, 2.0, 6.0  # in samples: detail lies between the first two, roughness the last two
_NEARBY = 4.0
_FAINT_SHARE = 0.3  # of the typical detail; anything fainter is noise
_FAINT_DEG = 0.003
_OUTLINE_SHARE = 1 / 21
_OUTLINE_FLOOR_DEG = 0.03


class Misfit(NamedTuple):
    """For each sample: the residual, a divisor that forgives it, and the size that is no misfit."""

    residual_deg: Floats
    leniency: Floats
    floor_deg: Floats


class Resemblance:
    """For one sighting. Arrays have a value for each sample that was seen.

    `outline_score` is what the skyline's own blurred outline would score. Somewhere in a large
    enough search, terrain comes near that by chance.
    """

    def __init__(self, sighting: Sighting) -> None:
        seen = np.isfinite(sighting.elevation_deg)
        elevation_deg, confidence = sighting.elevation_deg[seen], sighting.confidence[seen]
        bearing_deg, step_deg = sighting.bearing_deg[seen], sighting.step_deg
        apart = wrap_deg(bearing_deg - bearing_deg[:, None]) / step_deg
        fine, middle, coarse = (_slopes(apart, scale) for scale in _SCALES)
        self.slopes: Floats = fine / step_deg
        self._detail, self._bumps, self._nearby = (
            fine - middle,
            middle - coarse,
            _blur(apart, _NEARBY),
        )
        worth = max(1.0, len(apart) * step_deg / _SPAN_DEG) ** _SPAN_POWER
        self.worth = worth * min(1.0, float(confidence.sum()) / _FULL_SAMPLES) ** 0.5
        self._shares = self.worth * confidence / confidence.sum()
        self._faint_detail, self._faint_bump = (
            max(_FAINT_SHARE * float(np.median(np.abs(band @ elevation_deg))), _FAINT_DEG)
            for band in (self._detail, self._bumps)
        )
        self._roughness = self._log_roughness(elevation_deg)
        self.outline_score = self._misfit_score(
            Misfit(
                elevation_deg - _blur(apart, _OUTLINE_SHARE * len(apart)) @ elevation_deg,
                np.hypot(1, middle @ elevation_deg / step_deg),
                np.full(len(apart), _OUTLINE_FLOOR_DEG),
            )
        )

    def emphasising(self, trust: Floats) -> "Resemblance":
        """The same worth, shared among the samples in proportion to `trust`."""
        other, shares = copy.copy(self), self._shares * trust
        other._shares = shares * (self.worth / shares.sum())
        return other

    def score(self, misfit: Misfit, horizon_deg: Floats) -> float:
        mismatch = np.abs(self._log_roughness(horizon_deg) - self._roughness)
        return self._misfit_score(misfit) - _ROUGHNESS_WEIGHT * float(self._shares @ mismatch)

    def terms(self, misfit: Misfit, columns: Floats) -> Floats:
        """The linear map from residuals (n, k) to misfits in level and in detail (2n, k)."""
        return np.vstack([columns / misfit.leniency[:, None], self._detail @ columns])

    def precisions(self, misfit: Misfit, terms: Floats, softness: float = 0.0) -> Floats:
        """Weights (2n,) under which least squares climbs the score.

        `softness` times the typical misfit is added to the floor, which frees a poor start.
        """
        count = len(misfit.floor_deg)
        variance = self._floors(misfit) + terms * terms
        variance[:count] += softness**2 * np.sort(terms[:count] ** 2)[count // 2]
        return self._weights / variance

    @property
    def _weights(self) -> Floats:
        return np.append(_LEVEL_WEIGHT * self._shares, _DETAIL_WEIGHT * self._shares)

    def _misfit_score(self, misfit: Misfit) -> float:
        terms = self.terms(misfit, misfit.residual_deg[:, None])[:, 0]
        return -0.5 * float(self._weights @ np.log(self._floors(misfit) + terms * terms))

    def _floors(self, misfit: Misfit) -> Floats:
        return np.append(misfit.floor_deg, np.full(len(misfit.floor_deg), self._faint_detail)) ** 2

    def _log_roughness(self, line_deg: Floats) -> Floats:
        return 0.5 * np.log(self._faint_bump**2 + self._nearby @ (self._bumps @ line_deg) ** 2)


def _blur(apart: Floats, scale: float) -> Floats:
    """The matrix of a Gaussian mean, which allows for gaps, ends and a closed circle."""
    weights = np.exp(-0.5 * np.minimum((apart / scale) ** 2, 100))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _slopes(apart: Floats, scale: float) -> Floats:
    """The matrix that gives the slope of a line fitted around each sample."""
    weights = _blur(apart, scale)
    offsets = apart - (weights * apart).sum(axis=1, keepdims=True)
    spread = (weights * offsets * offsets).sum(axis=1, keepdims=True)
    return np.asarray(weights * offsets / (spread + 1e-3 * scale**2))
