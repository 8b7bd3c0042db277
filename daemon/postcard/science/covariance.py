"""A Gaussian process covariance kept as its recipe, so that no n×n matrix need exist."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Frames = Indices | slice

_CACHED_ENTRIES = 15_000
_TILE_ROWS = 16
_BAND_ROWS = 64
# Smaller values lead to subnormal numbers, which slow a processor a hundredfold.
_LEAST_EXPONENT = -70.0
# Within this many length scales of the centre, |a|² + |b|² − 2ab loses less than 1e-13.
_NARROW = 16.0


@dataclass(frozen=True)
class Factor:
    """A kernel on `points` (frames, dimensions), which are already divided by their length scales.

    With r the distance between two points: gaussian is exp(−r²/2), exponential is exp(−r), and
    linear is the points' dot product.
    """

    kind: Literal["gaussian", "exponential", "linear"]
    points: Floats

    def block(self, rows: Frames, columns: Frames) -> Floats:
        if self.kind == "linear":
            return self.points[rows] @ self.points[columns].T
        wide, left, right = self._expansion
        if self.kind == "gaussian":
            exponent = left[:, rows].T @ right[:, columns]
            if len(wide):
                exponent -= _squared_distances(wide, rows, columns)
        elif len(wide) == 1:
            exponent = wide[0, rows, None] - wide[0, columns]
            np.negative(np.abs(exponent, out=exponent), out=exponent)
        else:
            exponent = _squared_distances(wide, rows, columns)
            np.negative(np.sqrt(exponent, out=exponent), out=exponent)
        np.maximum(exponent, _LEAST_EXPONENT, out=exponent)
        return np.exp(exponent, out=exponent)

    @cached_property
    def _expansion(self) -> tuple[Floats, Floats, Floats]:
        """The axes to subtract, and two matrices whose product is −r²/2 along all the others."""
        axes = np.ascontiguousarray(self.points.T, np.float64)
        if self.kind == "exponential" or not len(self.points):
            return axes, self.points, self.points
        axes = axes - axes.mean(axis=1, keepdims=True)
        wide = np.abs(axes).max(axis=1) > _NARROW
        narrow = axes[~wide]
        own, ones = -(narrow**2).sum(axis=0) / 2, np.ones(len(self.points))
        return (
            np.ascontiguousarray(self.points.T[wide]) * 0.5**0.5,
            np.vstack([narrow, own, ones]),
            np.vstack([narrow, ones, own]),
        )


def _squared_distances(axes: Floats, rows: Frames, columns: Frames) -> Floats:
    differences = (axis[rows, None] - axis[columns] for axis in axes)
    squares = (np.square(difference, out=difference) for difference in differences)
    total: Floats = next(squares)
    for square in squares:
        total += square
    return total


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

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """Each factor once, however many terms share it."""
        return tuple({id(one): one for term in self.terms for one in term.factors}.values())

    def take(self, frames: Indices) -> "Covariance":
        taken = {id(one): replace(one, points=one.points[frames]) for one in self.factors}
        terms = tuple(
            Term(term.amplitude[frames], tuple(taken[id(one)] for one in term.factors))
            for term in self.terms
        )
        return Covariance(terms, self.noise[frames])

    def signal(self, rows: Indices, columns: Indices | None = None) -> Floats:
        """(rows, columns), or (rows, all frames), built in tiles that stay in the cache."""
        total = np.empty((len(rows), len(self if columns is None else columns)))
        width = min(max(total.shape[1], 1), _CACHED_ENTRIES // min(max(len(rows), 1), _TILE_ROWS))
        height = _CACHED_ENTRIES // width
        for top in range(0, len(rows), height):
            band = slice(top, top + height)
            for left in range(0, total.shape[1], width):
                span = slice(left, left + width)
                total[band, span] = self._tile(
                    rows[band], span if columns is None else columns[span]
                )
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

    def dense(self, frames: Indices | None = None) -> Floats:
        """Signal plus noise for every pair of these frames, or of all."""
        frames = np.arange(len(self)) if frames is None else frames
        total = np.empty((len(frames), len(frames)))
        for top in range(0, len(frames), _BAND_ROWS):
            end = top + _BAND_ROWS
            total[top:end, top:] = self.signal(frames[top:end], frames[top:])
            total[end:, top:end] = total[top:end, end:].T
        total.flat[:: len(frames) + 1] += self.noise[frames]
        return total

    @cached_property
    def _parts(self) -> tuple[Floats, list[tuple[Floats, tuple[Factor, ...]]]]:
        """Features for the constant and linear terms; and the other terms, merged by factors."""
        features = [np.zeros((2, len(self)))]  # numpy multiplies slowly over a single feature
        merged: dict[tuple[int, ...], list[Term]] = {}
        for term in self.terms:
            if not term.factors:
                features.append(term.amplitude[None])
            elif [one.kind for one in term.factors] == ["linear"]:
                features.append(term.amplitude * term.factors[0].points.T)
            else:
                merged.setdefault(tuple(map(id, term.factors)), []).append(term)
        zeros = np.zeros(len(self))
        return np.ascontiguousarray(np.vstack(features)), [
            (np.vstack([zeros, *(term.amplitude for term in terms)]), terms[0].factors)
            for terms in merged.values()
        ]

    def _tile(self, rows: Frames, columns: Frames) -> Floats:
        blocks = {id(one): one.block(rows, columns) for one in self.factors}
        features, products = self._parts
        total = features[:, rows].T @ features[:, columns]
        for amplitudes, factors in products:
            block = amplitudes[:, rows].T @ amplitudes[:, columns]
            for factor in factors:
                block *= blocks[id(factor)]
            total += block
        return total
