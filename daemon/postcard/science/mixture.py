"""What is believed of each frame's label: a weighted sum of normal laws, clipped at the bounds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from postcard.science.covariance import Floats
from postcard.science.model import Scale
from postcard.science.request import Mask

HELD = 0.9
SDS_PER_HALF_WIDTH = 1.645
LEAST_HALF_WIDTH = 0.002

_HALVINGS = 16
_MARGIN_SHARE = 0.3


@dataclass(frozen=True)
class Mixture:
    """`weights` (laws,) sum to 1. `means` and `sds` are (laws, frames). All is in latent units."""

    weights: Floats
    means: Floats
    sds: Floats
    scale: Scale

    @cached_property
    def median(self) -> Floats:
        """The estimate of least absolute error."""
        means = self.means.clip(self.scale.low, self.scale.high)
        if len(means) == 1:
            return np.asarray(means[0])
        low, high = means.min(axis=0), means.max(axis=0)
        found = _first(lambda at: self._below(at) >= 0.5, low, high)
        return np.where(self._below(low) >= 0.5, low, found)

    def half_width(self) -> Floats:
        """Half the narrowest interval about the median that holds 90% of the label."""
        reach = np.abs(self.means - self.median) + SDS_PER_HALF_WIDTH * self.sds
        widest = np.minimum(reach.max(axis=0), self.scale.high - self.scale.low)
        found = _first(lambda half: self._within(half) >= HELD, np.zeros(len(widest)), widest)
        return found + self._allowance()

    def holds(self, latent: Floats) -> Mask:
        """Whether those intervals hold these labels."""
        excess = np.abs(latent - self.median) - self._allowance()
        return (excess <= 0) | (self._within(excess) < HELD)

    def _allowance(self) -> Floats:
        """A label that counts as on a bound may lie a little inside it."""
        to_bound = np.minimum(self.median - self.scale.low, self.scale.high - self.median)
        return np.maximum(_MARGIN_SHARE * self.scale.margin - to_bound, LEAST_HALF_WIDTH)

    def _below(self, at: Floats) -> Floats:
        return np.asarray(self.weights @ ndtr((at - self.means) / self.sds))

    def _within(self, half: Floats) -> Floats:
        """An interval that takes in a bound takes in the whole tail beyond it."""
        low, high = self.median - half, self.median + half
        under = np.where(low <= self.scale.low, 0, self._below(low))
        return np.where(high >= self.scale.high, 1, self._below(high)) - under


def _first(reached: Callable[[Floats], Mask], low: Floats, high: Floats) -> Floats:
    """By bisection, where each rising condition first holds."""
    step = high - low
    for _ in range(_HALVINGS):
        step = step / 2
        high = high - step * reached(high - step)
    return high
