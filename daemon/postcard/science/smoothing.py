"""A squared-exponential Gaussian process along the traverse, in time linear in the frames.

exp(−(x − x′)²/2) is the integral over u of √(2/π)·exp(−(x − u)²)·exp(−(x′ − u)²). Summed on a grid
of half a length scale it is right to 1e-8, and each frame touches only the nodes near it, so the
normal equations are banded.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded

from postcard.science.covariance import Floats
from postcard.science.request import Mask

_GRID = 0.5
_REACH = 9
_NOISES = np.geomspace(1e-3, 30, 19)


class _Basis:
    """Features Φ, (frames, nodes) but kept by their nonzero runs, with ΦΦᵀ the kernel."""

    def __init__(self, scaled_position: Floats, seen: Mask) -> None:
        grid_position = (scaled_position - scaled_position.min()) / _GRID
        nodes = np.rint(grid_position).astype(np.int64)[:, None] + np.arange(-_REACH, _REACH + 1)
        self.weights = np.exp(-((_GRID * (grid_position[:, None] - nodes)) ** 2))
        self.weights *= (2 / np.pi * _GRID**2) ** 0.25
        self.nodes = np.unique(nodes, return_inverse=True)[1].reshape(nodes.shape)
        self.count = int(self.nodes.max()) + 1
        width = nodes.shape[1]
        observed = self.weights * seen[:, None]
        self.gram = np.array(
            [
                np.bincount(
                    self.nodes[:, : width - lag].ravel(),
                    (observed[:, : width - lag] * self.weights[:, lag:]).ravel(),
                    self.count,
                )
                for lag in range(width)
            ]
        )

    def fit(self, residuals: Floats, noise: float) -> tuple[Floats, float]:
        """The posterior mean, and log det(I + ΦΦᵀ / noise)."""
        normal = self.gram / noise
        normal[0] += 1
        root = cholesky_banded(normal, lower=True)
        moments = np.bincount(self.nodes.ravel(), (self.weights * residuals[:, None]).ravel())
        heights = cho_solve_banded((root, True), moments / noise)
        return (self.weights * heights[self.nodes]).sum(axis=1), 2 * float(np.log(root[0]).sum())


def smooth(position: Floats, values: Floats, length: float, noise: float) -> Floats:
    """The posterior mean at every position, about the values' own mean.

    `noise` is the ratio of noise variance to signal variance. Positions are finite, in any order.
    A NaN value is filled in from its neighbours.
    """
    seen = np.isfinite(values)
    if not seen.any():
        return np.full(len(values), np.nan)
    centre = float(values[seen].mean())
    basis = _Basis(position / length, seen)
    return centre + basis.fit(np.where(seen, values - centre, 0), noise)[0]


def fit_smoothing(series: Sequence[tuple[Floats, Floats]]) -> tuple[float, float]:
    """The length and noise ratio of greatest evidence, for series that share a signal variance."""
    kept = [(at[np.isfinite(values)], values[np.isfinite(values)]) for at, values in series]
    kept = [(at, values - values.mean()) for at, values in kept if len(at) and np.ptp(at) > 0]
    if not any(values.any() for _, values in kept):
        return 1.0, float(_NOISES[0])
    spacing = float(np.median(np.concatenate([np.diff(np.unique(at)) for at, _ in kept])))
    span = max(float(np.ptp(at)) for at, _ in kept)
    lengths = np.geomspace(spacing / 2, span, 25)
    scores = np.array([_misfits(kept, length) for length in lengths])
    best_length, best_noise = np.unravel_index(scores.argmin(), scores.shape)
    return float(lengths[best_length]), float(_NOISES[best_noise])


def _misfits(series: Sequence[tuple[Floats, Floats]], length: float) -> Floats:
    """−2 log evidence for each noise, up to a constant, with the signal variance at its best."""
    squares, log_det = np.zeros((2, len(_NOISES)))
    for position, residuals in series:
        basis = _Basis(position / length, np.ones(len(position), bool))
        for at, noise in enumerate(_NOISES):
            mean, own_log_det = basis.fit(residuals, noise)
            squares[at] += residuals @ (residuals - mean)
            log_det[at] += own_log_det
    misfits: Floats = sum(len(position) for position, _ in series) * np.log(squares) + log_det
    return misfits
