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
LEAST_HALF_WIDTH = 0.002

_SWEEPS = 12
_SETTLED = 1e-3
_DAMPING = 0.3
_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


@dataclass(frozen=True)
class Sites:
    """Gaussian stand-ins for the labels: a value and an extra variance for each."""

    values: Floats
    variances: Floats
    log_evidence: float


def scale_of(values: Floats) -> Scale:
    """Units in which the values span −1 to 1, and the bounds that they suggest.

    Values that could be shares are taken to be; so is any end on which many values agree.
    """
    if not len(values):
        return Scale(0.0, 1.0)
    least, most = float(values.min()), float(values.max())
    crowd = max(2, len(values) / 4) if least < most else math.inf
    low, high = -math.inf, math.inf
    if least in (0, -1) or (values == least).sum() >= crowd:
        low = least
    elif least > 0 and most <= 1:
        low = 0
    if least >= 0 and most <= 1:
        high = 1
    elif (least, most) in ((0, 100), (-1, 1)) or (values == most).sum() >= crowd:
        high = most
    if least == most == -1:
        high = 1
    unit = (most - least) / 2 or abs(most) / 4 or 1
    if math.isfinite(high - low) and min(least - low, high - most) < MARGIN * (high - low) / 2:
        unit = max((most - least) / 2, (high - low) / 4)
    centre = (least + most) / 2
    # A long-tailed label has most of its detail near its bound, and needs a finer margin there.
    reach = [np.median(gaps[gaps > 0]) for gaps in (values - low, high - values) if gaps.any()]
    margin = min(MARGIN, float(min(reach)) / unit / 2)
    return Scale(centre, unit, (low - centre) / unit, (high - centre) / unit, margin)


def sites(
    mean: Floats,
    covariance: Floats,
    latent: Floats,
    scale: Scale,
    start: Sites | None = None,
    sweeps: int = _SWEEPS,
) -> Sites:
    """`mean` and the dense `covariance`, noise included, are the prior of the labelled frames."""
    edge = latent.clip(scale.low + scale.margin, scale.high - scale.margin)
    beyond = edge != latent
    side, edge = np.sign(latent - edge)[beyond], edge[beyond]
    values = (start.values if start else latent).copy()
    variances = start.variances.copy() if start else beyond * covariance.diagonal()
    correction = 0.0
    for _ in range(sweeps if beyond.any() else 0):
        inverse = np.linalg.inv(covariance + np.diag(variances))
        spread = 1 / inverse.diagonal()[beyond]
        miss = (inverse @ (values - mean))[beyond] * spread
        cavity_mean = values[beyond] - miss
        cavity_variance = np.maximum(spread - variances[beyond], 1e-9)
        z = (side * (cavity_mean - edge) / np.sqrt(cavity_variance)).clip(-30, 30)
        log_mass = log_ndtr(z)
        hazard = np.exp(-(z**2) / 2 - _LOG_ROOT_TWO_PI - log_mass)
        shrink = (hazard * (hazard + z)).clip(1e-6, 1 - 1e-6)
        new_precision = (1 - _DAMPING) * shrink / (cavity_variance * (1 - shrink))
        new_value = cavity_mean + side * np.sqrt(cavity_variance) / (hazard + z)
        old_precision = _DAMPING / variances[beyond]
        precision = new_precision + old_precision
        change = np.abs(precision - 1 / variances[beyond]).max()
        values[beyond] = (new_precision * new_value + old_precision * values[beyond]) / precision
        variances[beyond] = 1 / precision
        spread = cavity_variance + variances[beyond]
        stand_in = -((values[beyond] - cavity_mean) ** 2 / spread + np.log(spread)) / 2
        correction = float((log_mass - stand_in + _LOG_ROOT_TWO_PI).sum())
        if change < _SETTLED:
            break
    return Sites(
        values, variances, correction + _log_density(values - mean, covariance + np.diag(variances))
    )


def _log_density(residuals: Floats, covariance: Floats) -> float:
    misfit = residuals @ np.linalg.solve(covariance, residuals) + np.linalg.slogdet(covariance)[1]
    return float(-misfit / 2 - len(residuals) * _LOG_ROOT_TWO_PI)


def linearised(mean: Floats, variance: Floats, scale: Scale) -> tuple[Floats, Floats]:
    """The slope of the best straight line from latent value to label, and the label's variance.

    The slope is the chance of lying between the bounds. It is near 0 for a frame that the prior
    is sure of, whose label would therefore tell little.
    """
    sd = np.sqrt(variance)
    low, high = (((bound - mean) / sd).clip(-9, 9) for bound in (scale.low, scale.high))
    below, above = ndtr(low), ndtr(-high)
    at_low, at_high = (np.exp(-(z**2) / 2 - _LOG_ROOT_TWO_PI) for z in (low, high))
    slope = (1 - below - above).clip(0, 1)
    first = low * below + high * above + at_low - at_high
    second = low**2 * below + high**2 * above + slope + low * at_low - high * at_high
    return slope, variance * np.maximum(second - first**2, slope**2)


def half_width_90(mean: Floats, sd: Floats, scale: Scale) -> Floats:
    """Half the shortest interval about the label's median that holds 90% of it."""
    median = mean.clip(scale.low, scale.high)
    down, up = median - scale.low, scale.high - median
    # Once the interval takes in a bound, it takes in that whole tail, and needs only one side more.
    one_sided = np.maximum(np.minimum(down, up), 1.2816 * sd - np.abs(mean - median))
    width: Floats = np.minimum(np.minimum(1.6449 * sd, one_sided), np.maximum(down, up))
    return width + LEAST_HALF_WIDTH
