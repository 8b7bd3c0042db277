"""Labels with bounds, such as shares: label = clip(latent).

A label at its bound says only that the latent value lies beyond it. Expectation propagation
(Rasmussen and Williams, Gaussian Processes for Machine Learning, 3.6) turns each such label
into the Gaussian observation that has the same effect.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr

from postcard.science.covariance import Floats
from postcard.science.model import Scale

MARGIN = 0.1
"""The widest margin of a Scale, in latent units."""

_SWEEPS = 12
_SETTLED = 0.01
_DAMPING = 0.3
_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


@dataclass(frozen=True)
class Sites:
    """Gaussian stand-ins for the labels: a value and an extra variance for each."""

    values: Floats
    variances: Floats
    log_evidence: Floats


def scale_of(values: Floats) -> Scale:
    """Units in which the values, or else their two bounds, span −1 to 1.

    Values that could be shares are taken to be. An end on which many values agree is a bound.
    """
    if not len(values):
        return Scale(0.0, 1.0)
    least, most = float(values.min()), float(values.max())
    crowd = max(2, min(len(values) / 4, 6 + len(values) / 25)) if least < most else math.inf
    low = least if least == 0 or (values == least).sum() >= crowd else -math.inf
    high = most if (values == most).sum() >= crowd else math.inf
    if least >= 0 and most <= 1:
        low, high = 0, 1
    elif least == -1 and most <= 1:
        low, high = -1, 1
    elif (least, most) == (0, 100):
        high = 100
    first, last = (low, high) if math.isfinite(high - low) else (least, most)
    centre, unit = (first + last) / 2, max((last - first) / 2 or abs(most) / 4, 1e-30)
    # A long-tailed label has most of its detail near its bound, and needs a finer margin there.
    reach = [np.median(gaps[gaps > 0]) for gaps in (values - low, high - values) if gaps.any()]
    margin = min(MARGIN, float(min(reach)) / unit / 2)
    if math.isfinite(high - low):
        return Scale(centre, unit, -1, 1, margin)
    return Scale(centre, unit, (low - centre) / unit, (high - centre) / unit, margin)


def sites(
    mean: Floats,
    covariance: Floats,
    latent: Floats,
    scale: Scale,
    start: Sites | None = None,
    sweeps: int = _SWEEPS,
) -> Sites:
    """`mean` and the dense `covariance`, noise included, are the prior of the labelled frames.

    They may have a leading axis of several priors, and the result then has it too.
    """
    side = scale.side(latent)
    beyond, each = np.flatnonzero(side), np.arange(len(latent))
    side, edge = side[beyond], scale.edge(latent)[beyond]
    prior_variance = covariance[..., each, each]
    values = start.values.copy() if start else np.broadcast_to(latent, mean.shape).copy()
    variances = start.variances.copy() if start else np.isin(each, beyond) * prior_variance
    total, correction = covariance.copy(), np.zeros(mean.shape[:-1])
    for _ in range(sweeps if len(beyond) else 0):
        total[..., each, each] = prior_variance + variances
        inverse = np.linalg.inv(total)
        old_value, old_variance = values[..., beyond], variances[..., beyond]
        spread = 1 / inverse[..., beyond, beyond]
        cavity_mean = old_value - (inverse @ (values - mean)[..., None])[..., beyond, 0] * spread
        cavity_variance = np.maximum(spread - old_variance, 1e-12)
        cavity_sd = np.sqrt(cavity_variance)
        z = (side * (cavity_mean - edge) / cavity_sd).clip(-100, 30)
        log_mass = log_ndtr(z)
        hazard = np.exp(-(z**2) / 2 - _LOG_ROOT_TWO_PI - log_mass)
        shrink = (hazard * (hazard + z)).clip(1e-6, 1 - 1e-6)
        new, old = (
            (1 - _DAMPING) * shrink / (cavity_variance * (1 - shrink)),
            _DAMPING / old_variance,
        )
        value = (new * (cavity_mean + side * cavity_sd / (hazard + z)) + old * old_value) / (
            new + old
        )
        values[..., beyond], variances[..., beyond] = value, 1 / (new + old)
        spread = cavity_variance + 1 / (new + old)
        stand_in = -((value - cavity_mean) ** 2 / spread + np.log(spread)) / 2 - _LOG_ROOT_TWO_PI
        correction = (log_mass - stand_in).sum(axis=-1)
        moved = np.maximum(
            np.abs(value - old_value) * cavity_sd / spread,
            np.abs(cavity_variance / spread - cavity_variance / (cavity_variance + old_variance)),
        )
        if moved.max() < _SETTLED:
            break
    total[..., each, each] = prior_variance + variances
    return Sites(values, variances, correction + _log_density(values - mean, total))


def _log_density(residuals: Floats, covariance: Floats) -> Floats:
    misfit = (residuals * np.linalg.solve(covariance, residuals[..., None])[..., 0]).sum(axis=-1)
    normaliser = np.linalg.slogdet(covariance)[1] / 2 + residuals.shape[-1] * _LOG_ROOT_TWO_PI
    return np.asarray(-misfit / 2 - normaliser)


@dataclass(frozen=True)
class Moments:
    """Of clip(latent). `slope` is that of the best straight line from latent value to label.

    It is the chance of lying between the bounds: near 0 for a frame that the prior is sure of,
    whose label would therefore tell little.
    """

    mean: Floats
    variance: Floats
    slope: Floats


def moments(mean: Floats, variance: Floats, scale: Scale) -> Moments:
    sd = np.sqrt(variance)
    low, high = (((bound - mean) / sd).clip(-9, 9) for bound in (scale.low, scale.high))
    below, above = ndtr(low), ndtr(-high)
    at_low, at_high = (np.exp(-(z**2) / 2 - _LOG_ROOT_TWO_PI) for z in (low, high))
    slope = (1 - below - above).clip(0, 1)
    first = low * below + high * above + at_low - at_high
    second = low**2 * below + high**2 * above + slope + low * at_low - high * at_high
    return Moments(
        (mean + sd * first).clip(scale.low, scale.high),
        variance * np.maximum(second - first**2, slope**2),
        slope,
    )
