"""A Gaussian process covariance kept as its recipe, so that no n×n matrix need exist."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Factor:
    """A kernel on `points` (frames, dimensions), which are already divided by their length scales.

    With r the distance between two points: gaussian is exp(−r²/2), exponential is exp(−r), and
    linear is the points' dot product.
    """

    kind: Literal["gaussian", "exponential", "linear"]
    points: Floats

    def block(self, rows: Indices, columns: Indices) -> Floats:
        a, b = self.points[rows], self.points[columns]
        if self.kind == "linear":
            return a @ b.T
        exponent: Floats = (
            cdist(a, b) if self.kind == "exponential" else cdist(a, b, "sqeuclidean") / 2
        )
        return np.exp(-exponent)


@dataclass(frozen=True)
class Term:
    """amplitude[i] · amplitude[j] · the product of the factors. With no factor it has rank one."""

    amplitude: Floats
    factors: tuple[Factor, ...] = ()


@dataclass(frozen=True)
class Covariance:
    """The sum of the terms is the signal; `noise` is each frame's own variance on top of it."""

    terms: tuple[Term, ...]
    noise: Floats

    def __len__(self) -> int:
        return len(self.noise)

    def signal(self, rows: Indices, columns: Indices) -> Floats:
        total = np.zeros((len(rows), len(columns)))
        for term in self.terms:
            block = np.outer(term.amplitude[rows], term.amplitude[columns])
            for factor in term.factors:
                block *= factor.block(rows, columns)
            total += block
        return total

    def signal_variance(self) -> Floats:
        total = np.zeros(len(self))
        for term in self.terms:
            variance = term.amplitude**2
            for factor in term.factors:
                if factor.kind == "linear":
                    variance = variance * (factor.points**2).sum(axis=1)
            total += variance
        return total

    def dense(self) -> Floats:
        """Signal plus noise for every pair of frames."""
        everything = np.arange(len(self))
        return self.signal(everything, everything) + np.diag(self.noise)
