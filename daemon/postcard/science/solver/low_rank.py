"""Exact figures for a smooth kernel over few length scales, whose signal has low rank.

With the signal UᵀU and the noise D, C⁻¹ = D⁻¹ − WᵀW by the Woodbury identity.
"""

import numpy as np

from postcard.science.covariance import Covariance, Floats, Indices
from postcard.science.solver.matrices import column_squares, inverse_root, pivots
from postcard.science.solver.neighbourhoods import coordinates
from postcard.science.solver.steps import Steps

_DROPPED_SHARE = 1e-7
"""Of the noise or the signal, whichever is less."""
_ROUNDING = 1e-11
_CANDIDATES = 192
_LEAST_SHARE_OF_LARGEST_PIVOT = 0.01
_CELL_LENGTHS = 0.7
_LEAST_RANK_PER_CELL = 1.3
_ROWS = 128


class LowRankPrecision:
    exact = True

    def __init__(self, factor: Floats, noise: Floats) -> None:
        """Overwrites `factor`, which is U."""
        factor /= np.sqrt(noise)
        root = inverse_root(np.eye(len(factor)) + factor @ factor.T)
        for end in range(len(factor), 0, -_ROWS):  # upward, as the root is lower triangular
            rows = slice(max(end - _ROWS, 0), end)
            factor[rows] = root[rows, :end] @ factor[:end] / np.sqrt(noise)
        self._own, self._shared = 1 / noise, factor
        self.diagonal = self._own - column_squares(factor)

    def rows(self, frames: Indices) -> Floats:
        rows = -self._shared[:, frames].T @ self._shared
        rows[np.arange(len(frames)), frames] += self._own[frames]
        return rows

    def among(self, frames: Indices) -> Floats:
        shared = self._shared[:, frames]
        return np.diag(self._own[frames]) - shared.T @ shared


def low_rank_precision(
    covariance: Covariance, most_rank: int, steps: Steps
) -> LowRankPrecision | None:
    """By a pivoted Cholesky factorisation, in batches. None if it needs more, or is interrupted."""
    left = covariance.signal_variance()
    dropped = _DROPPED_SHARE * np.minimum(covariance.noise, left)
    if (dropped < _ROUNDING * left).any() or _least_rank(covariance) > most_rank:
        return None
    factor, rank = np.empty((most_rank + _CANDIDATES + 1, len(left))), 0
    while (left > dropped).any():
        if rank > most_rank or steps.stop():
            return None
        done, unexplained = factor[:rank], np.where(left > dropped, left, 0)
        frames = _in_proportion(unexplained)
        among = covariance.signal(frames, frames) - done[:, frames].T @ done[:, frames]
        least = _LEAST_SHARE_OF_LARGEST_PIVOT * unexplained.max()
        kept = pivots(among.__getitem__, left[frames], dropped[frames].clip(least), len(frames))
        rows = covariance.signal(frames[kept])
        rows -= done[:, frames[kept]].T @ done
        root = inverse_root(among[kept[:, None], kept])
        left -= column_squares(np.matmul(root, rows, out=factor[rank : rank + len(kept)]))
        rank += len(kept)
    return LowRankPrecision(factor[:rank], covariance.noise)


def _least_rank(covariance: Covariance) -> float:
    """A guess from the space that the frames fill, to spare a hopeless attempt."""
    cells = np.floor(coordinates(covariance) / _CELL_LENGTHS)
    keys = np.sort(cells @ np.sqrt(np.pi + np.arange(cells.shape[1])))
    return _LEAST_RANK_PER_CELL * (1 + int(np.count_nonzero(np.diff(keys))))


def _in_proportion(weights: Floats) -> Indices:
    """The heaviest frame, and others at even steps of the running total."""
    totals = weights.cumsum()
    marks = (np.arange(_CANDIDATES) + 0.5) * totals[-1] / _CANDIDATES
    return np.array(sorted({int(weights.argmax()), *np.searchsorted(totals, marks).tolist()}))
