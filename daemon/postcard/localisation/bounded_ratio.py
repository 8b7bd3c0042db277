"""The bounded-ratio family: every distribution p with l ≤ αp ≤ u for some α > 0.

Bayes' rule and marginals act on the measures l and u separately, so a model that is only partly
computed still bounds each probability. A decision is robust when the whole family agrees on it:
no further computation can then change it (Cozman, 1996).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from postcard.science.covariance import Floats
from postcard.science.request import Mask


@dataclass(frozen=True)
class BoundedRatio:
    """Lower and upper measures of the same states, in arrays of one shape and at any scale."""

    lower: Floats
    upper: Floats

    def __post_init__(self) -> None:
        if self.lower.shape != self.upper.shape or not (
            np.all((self.lower >= 0) & (self.lower <= self.upper)) and 0 < self.upper.sum() < np.inf
        ):
            raise ValueError(
                "measures need one shape, 0 ≤ lower ≤ upper and a finite, positive sum"
            )

    def update(self, likelihood: "BoundedRatio") -> "BoundedRatio":
        """Bayes' rule. The result is rescaled, so that long products do not underflow."""
        upper = self.upper * likelihood.upper
        scale = upper.max() or 1.0
        return BoundedRatio(self.lower * likelihood.lower / scale, upper / scale)

    def marginal(self, axis: int | tuple[int, ...]) -> "BoundedRatio":
        """Sum out the given axes."""
        return BoundedRatio(self.lower.sum(axis), self.upper.sum(axis))

    def probability(self, event: Mask) -> tuple[float, float]:
        """l(A) / (l(A) + u(Aᶜ)) and u(A) / (u(A) + l(Aᶜ))."""
        low, high = _bounds(*(m[part].sum() for part in (event, ~event) for m in self._measures))
        return float(low), float(high)

    def probabilities(self) -> tuple[Floats, Floats]:
        """The lower and the upper probability of each single state."""
        return _bounds(*self._measures, *(m.sum() - m for m in self._measures))

    def contenders(self) -> Mask:
        """The states that are the most probable under some member of the family."""
        return np.asarray(self.upper >= self.lower.max())

    def robust_maximum(self) -> int | None:
        """The flat index of the maximum a posteriori state, if every member agrees on it.

        The test is l(best) ≥ u(other). It passes whenever the states' probability intervals are
        disjoint, and sooner, because the normalising constant cancels.
        """
        best = int(self.lower.argmax())
        return best if np.all(np.delete(self.upper, best) <= self.lower.flat[best]) else None

    def expectation(self, values: Floats) -> tuple[float, float]:
        """The least and the greatest expectation of a value for each state."""
        return self._least(values), -self._least(-values)

    def robust_action(self, utilities: Floats) -> int | None:
        """The row of `utilities` (actions, *states) that is best under every member, if any."""
        middle = (self.lower + self.upper).ravel()
        best = int((utilities.reshape(len(utilities), -1) @ middle).argmax())
        return best if all(self._least(utilities[best] - u) >= 0 for u in utilities) else None

    @property
    def _measures(self) -> tuple[Floats, Floats]:
        return self.lower, self.upper

    def _least(self, values: Floats) -> float:
        """The minimiser takes u below some value and l above it, so try every threshold."""
        order = np.argsort(values, axis=None)
        ranked, lower, upper = (array.ravel()[order] for array in (values, *self._measures))
        mass = lower.sum() + np.cumsum(upper - lower)
        total = lower @ ranked + np.cumsum((upper - lower) * ranked)
        return float((total[mass > 0] / mass[mass > 0]).min())


def _bounds(
    lower: ArrayLike, upper: ArrayLike, lower_rest: ArrayLike, upper_rest: ArrayLike
) -> tuple[Floats, Floats]:
    def share(part: ArrayLike, rest: ArrayLike, if_empty: float) -> NDArray[np.float64]:
        whole = np.add(part, rest)
        return np.asarray(np.divide(part, whole, np.full(whole.shape, if_empty), where=whole > 0))

    return share(lower, upper_rest, 1.0), share(upper, lower_rest, 0.0)
