"""Positive definite matrices, read a few rows at a time.

The solver uses numpy alone: importing scipy or numba takes longer than most selections.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from postcard.science.covariance import Covariance, Floats, Indices

_LEAF = 32
_NEGLIGIBLE = 1e-100


class Matrix(Protocol):
    diagonal: Floats
    exact: bool
    """Whether `among` is. The rest may still be an estimate."""

    def rows(self, frames: Indices) -> Floats:
        """(frames, all frames)."""

    def among(self, frames: Indices) -> Floats:
        """(frames, frames)."""


class Stored:
    exact = True

    def __init__(self, entries: Floats) -> None:
        self._entries = entries
        self.diagonal = entries.diagonal()

    def rows(self, frames: Indices) -> Floats:
        return self._entries[frames]

    def among(self, frames: Indices) -> Floats:
        return self._entries[frames[:, None], frames]


class Conditioned:
    """C − C·K C_KK⁻¹ C_K·, the covariance that is left once the frames K are known."""

    exact = True

    def __init__(self, covariance: Covariance, known: Indices) -> None:
        self._covariance = covariance
        self._explained = inverse_root(covariance.dense(known)) @ self._prior_rows(known)
        self.diagonal = (
            covariance.signal_variance() + covariance.noise - column_squares(self._explained)
        )

    def rows(self, frames: Indices) -> Floats:
        rows = self._prior_rows(frames)
        if len(self._explained):
            rows -= self._explained[:, frames].T @ self._explained
        return rows

    def among(self, frames: Indices) -> Floats:
        explained = self._explained[:, frames]
        return self._covariance.dense(frames) - explained.T @ explained

    def _prior_rows(self, frames: Indices) -> Floats:
        rows = self._covariance.signal(frames)
        rows[np.arange(len(frames)), frames] += self._covariance.noise[frames]
        return rows


def dense_pair(covariance: Covariance, known: Indices) -> tuple[Stored, Stored]:
    """The covariance given the known frames, and C⁻¹, both exact."""
    entries = covariance.dense()
    root = inverse_root(entries)
    if len(known):
        explained = inverse_root(entries[known[:, None], known]) @ entries[known]
        entries -= explained.T @ explained
    return Stored(entries), Stored(root.T @ root)


def inverse_root(matrix: Floats) -> Floats:
    """L⁻¹ for each matrix's Cholesky factor L; by halves, so that products do most of the work."""
    if matrix.shape[-1] <= _LEAF:
        return np.asarray(np.linalg.inv(np.linalg.cholesky(matrix)), np.float64)
    half = matrix.shape[-1] // 2
    root = np.zeros(matrix.shape)
    first = root[..., :half, :half] = inverse_root(matrix[..., :half, :half])
    below = matrix[..., half:, :half] @ first.swapaxes(-1, -2)
    remainder = matrix[..., half:, half:] - below @ below.swapaxes(-1, -2)
    second = root[..., half:, half:] = inverse_root(remainder)
    root[..., half:, :half] = off_subnormal(-(second @ (below @ first)))
    return root


def pivots(row: Callable[[int], Floats], diagonal: Floats, least: Floats, most: int) -> Indices:
    """Pivots of a Cholesky factorisation that ends once each frame has at most `least` left."""
    left, factor = diagonal.copy(), np.empty((most, len(diagonal)))
    found: list[int] = []
    while len(found) < most and (left > least).any():
        pivot, done = int(np.argmax(left / least)), factor[: len(found)]
        factor[len(found)] = (row(pivot) - done[:, pivot] @ done) / np.sqrt(left[pivot])
        left -= factor[len(found)] ** 2
        left[pivot] = 0
        found.append(pivot)
    return np.array(found, np.int64)


def off_subnormal(entries: Floats) -> Floats:
    """Keep entries that decay with distance from reaching the range where arithmetic is slow."""
    entries += _NEGLIGIBLE
    return entries


def column_squares(matrix: Floats) -> Floats:
    squares: Floats = np.einsum("...ij,...ij->...j", matrix, matrix)
    return squares
