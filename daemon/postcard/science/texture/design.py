"""Short filters that stand in for the 49×49 bank, fitted to it by least squares.

Scale s runs on level s of a pyramid, where all three scales look alike. An oriented filter is a
blur along a line, which its edge and its bar share, and then a few taps across that line. The two
round filters are sums of three separable ones. Each fit minimises the error in frequency, weighted
by the 1/f spectrum of natural scenes, and undoes the pyramid's own blur.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from postcard.science.texture.bank import ORIENTATIONS, RADIUS_PX, SCALES_PX, mr8_bank

Floats = NDArray[np.float64]

SMOOTHING = np.array([0.4, 1.0, 0.4]) / 1.8
"""Every level is blurred by about this, which the oriented filters then need not do."""
ROUND_LEVEL = 1
"""The bank cuts its round filters off in a sharp square, which level 2 would lose."""

_HALVING_RADIUS = 6
_ROUND_RADIUS = 13
_FREQUENCIES = (np.arange(32) - 15.5) * np.pi / 16

# Supports, as (half-length along the line, half-width across it). Upper levels can afford more.
_STRAIGHT_LINE, _STRAIGHT_CROSS = (8, 0.1), ((0.1, 3), (0.1, 5), (0.1, 5))
_SLANTED_LINE, _SLANTED_CROSS = (7.3, 0.55), ((1.5, 2.6), (1.5, 3.3), (2.2, 4.2))


@dataclass(frozen=True)
class Taps:
    """The filter Σ weight · (image(p + offset) + image(p − offset)); offsets are (row, column)."""

    offsets: NDArray[np.int64]
    weights: Floats

    @classmethod
    def of(cls, symmetric: Floats) -> "Taps":
        """From a centred 2-D filter that is unchanged by half a turn."""
        offsets = np.indices(symmetric.shape).reshape(2, -1).T - np.array(symmetric.shape) // 2
        weights = np.where(offsets.any(axis=1), symmetric.ravel(), symmetric.ravel() / 2)
        return cls(offsets[symmetric.size // 2 :], weights[symmetric.size // 2 :])

    def flat(self, stride: int) -> NDArray[np.int64]:
        """The offsets through memory whose rows lie `stride` apart."""
        return self.offsets[:, 0] * stride + self.offsets[:, 1]

    @property
    def reach(self) -> tuple[int, int]:
        rows, columns = np.abs(self.offsets).max(axis=0)
        return int(rows), int(columns)


@dataclass(frozen=True)
class OrientedPair:
    """With b the image under `line`, and o and (e, r) the offsets and weights of `cross`:

    edge(p) = Σ e · (b(p + o) − b(p − o)),  bar(p) = Σ r · (b(p + o) + b(p − o) − 2 b(p)).
    """

    line: Taps
    cross: Taps


@dataclass(frozen=True)
class RoundPair:
    """Round filter f is Σ outer(outer[f, k], shared[k])."""

    shared: Floats
    outer: Floats


def _waves(frequencies: Floats, radius: int) -> Floats:
    return np.asarray(np.cos(np.outer(frequencies, np.arange(-radius, radius + 1))))


def _gain(taps: Floats, frequencies: Floats) -> Floats:
    return _waves(frequencies, len(taps) // 2) @ taps


def _odd_waves(frequencies: Floats, count: int) -> Floats:
    return np.asarray(2 * np.cos(np.outer(frequencies, 2 * np.arange(count) + 1)))


def _solve(basis: Floats, target: Floats) -> Floats:
    return np.linalg.lstsq(basis, target, rcond=None)[0].astype(np.float64)


@cache
def halving() -> Floats:
    """The low-pass before every second pixel is dropped. It leaves the blur of SMOOTHING."""
    kept, folded = np.linspace(0, 1.3, 32), np.linspace(1.8, np.pi, 32)
    wanted = _gain(SMOOTHING, 2 * kept) / _gain(SMOOTHING, kept)
    basis = np.vstack([_waves(kept, _HALVING_RADIUS), 10 * _waves(folded, _HALVING_RADIUS)])
    return _solve(basis, np.concatenate([wanted, 0 * folded]))


@cache
def doubling(count: int = 4) -> Floats:
    """Weights of the `count` pixels on each side of a new one. Fewer serve a smoother image."""
    frequencies = np.linspace(0, 0.3 * count, 32)
    weight = 1 / (frequencies + 0.05)
    return _solve(_odd_waves(frequencies, count) * weight[:, None], weight)


def _round_trip(level: int, frequencies: Floats) -> Floats:
    """The gain from the image up to `level` and back, at frequencies in that level's pixels."""
    gain = _gain(SMOOTHING, frequencies / 2**level)
    for step in range(1, level + 1):
        finer = frequencies / 2**step
        between = _odd_waves(finer, len(doubling())) @ doubling()
        gain = gain * _gain(halving(), finer) * (1 + between) / 2
    return gain


def _support(angle: float, half_sides: tuple[float, float]) -> NDArray[np.int64]:
    """The centre, then one of each opposite pair of offsets, in a turned rectangle."""
    offsets = Taps.of(np.ones((17, 17))).offsets
    turned = offsets @ [[np.sin(angle), np.cos(angle)], [np.cos(angle), -np.sin(angle)]]
    return offsets[(np.abs(turned) < np.add(half_sides, 1e-6)).all(axis=1)]


def _fit_product(
    shared_basis: Floats, shared: Floats, bases: list[Floats], targets: list[Floats]
) -> tuple[Floats, Floats]:
    """Gauss-Newton, from `shared`, for targets[i] ≈ (shared_basis @ shared) · (bases[i] @ own[i]).

    The first shared weight stays, since only the products are determined.
    """

    def given(shared: Floats) -> tuple[list[Floats], list[Floats]]:
        scaled = [basis * (shared_basis @ shared)[:, None] for basis in bases]
        return scaled, [_solve(*system) for system in zip(scaled, targets, strict=True)]

    for _ in range(4):
        scaled, own = given(shared)
        slopes = [shared_basis[:, 1:] * (b @ w)[:, None] for b, w in zip(bases, own, strict=True)]
        zeros = np.zeros_like(scaled[0])
        jacobian = np.block([[slopes[0], scaled[0], zeros], [slopes[1], zeros, scaled[1]]])
        step = _solve(jacobian, np.concatenate(targets))[: len(shared) - 1]
        shared = shared + np.concatenate([[0], step])
    return shared, np.column_stack(given(shared)[1])


@cache
def oriented_pair(level: int, orientation: int) -> OrientedPair:
    edge, bar = mr8_bank()[level * ORIENTATIONS + orientation : -2 : len(SCALES_PX) * ORIENTATIONS]
    upper = _FREQUENCIES[_FREQUENCIES > 0]  # the other half-plane repeats this one
    grid = np.stack(np.meshgrid(upper, _FREQUENCIES, indexing="ij"), axis=-1).reshape(-1, 2)
    weight = 1 / np.hypot(np.linalg.norm(grid, axis=1), 0.2)
    positions = np.arange(-RADIUS_PX, RADIUS_PX + 1) / 2**level
    down, along = (np.exp(1j * np.outer(each, positions)) for each in (upper, _FREQUENCIES))
    spectra = (down @ edge @ along.T).imag, (down @ bar @ along.T).real
    pyramid = np.outer(_round_trip(level, upper), _round_trip(level, _FREQUENCIES)).ravel()

    angle = orientation * np.pi / ORIENTATIONS
    slanted = 2 * orientation % ORIENTATIONS
    line = _support(angle, _SLANTED_LINE if slanted else _STRAIGHT_LINE)
    cross = _support(angle, (_SLANTED_CROSS if slanted else _STRAIGHT_CROSS)[level])[1:]
    line_weights, cross_weights = _fit_product(
        2 * np.cos(grid @ line.T) * (pyramid * weight)[:, None],
        np.where(line.any(axis=1), np.exp(-(line**2).sum(axis=1) / 16), 0.5),
        [2 * np.sin(grid @ cross.T), 2 * np.cos(grid @ cross.T) - 2],
        [spectrum.ravel() * weight for spectrum in spectra],
    )
    return OrientedPair(Taps(line, line_weights), Taps(cross, cross_weights))


@cache
def round_pair() -> RoundPair:
    filters = mr8_bank()[-2:]
    columns = np.linalg.svd(np.hstack(list(filters)), full_matrices=False)[0][:, :3]
    frequencies = np.linspace(0, np.pi, 64)
    weight = 1 / (frequencies + 1e-3)
    pyramid = _round_trip(ROUND_LEVEL, frequencies)
    shorten = _solve(
        _waves(frequencies, _ROUND_RADIUS) * (pyramid * weight)[:, None],
        _waves(frequencies / 2**ROUND_LEVEL, RADIUS_PX) * weight[:, None],
    )
    return RoundPair((shorten @ columns).T, columns.T @ filters @ shorten.T)
