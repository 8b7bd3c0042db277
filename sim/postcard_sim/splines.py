"""Smooth fields from a lattice of values: the simulator's noise, and its elevation maps."""

import math

import numpy as np
from numpy.typing import NDArray

from postcard.jit import kernel

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]

_LATTICE = 256
_SPLINE_SD = 151 / 315  # of a bicubic B-spline on independent unit normals


def spline(lattice: Singles, row: Floats, column: Floats) -> Floats:
    """The bicubic B-spline with these coefficients, which repeat in both directions."""
    values = _spline(np.ascontiguousarray(lattice, np.float32), row.flatten(), column.flatten())
    return values.reshape(row.shape)


@kernel(inline=True)
def _weights(t: float) -> tuple[float, float, float, float]:
    s = 1 - t
    return s * s * s / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t * t * t / 6


@kernel
def _spline(lattice: Singles, row: Floats, column: Floats) -> Floats:
    rows, columns = lattice.shape
    values = np.empty(row.size)
    for n in range(row.size):
        top, left = math.floor(row[n]), math.floor(column[n])
        down = _weights(row[n] - top)
        a, b, c, d = _weights(column[n] - left)
        # Faster than the integer remainder; the half keeps rounding away from whole periods.
        i = top - 1 - rows * math.floor((top - 0.5) / rows)
        j0 = left - 1 - columns * math.floor((left - 0.5) / columns)
        j1 = j0 + 1 if j0 + 1 < columns else 0
        j2 = j1 + 1 if j1 + 1 < columns else 0
        j3 = j2 + 1 if j2 + 1 < columns else 0
        total = 0.0
        for weight in down:
            total += weight * (
                a * lattice[i, j0] + b * lattice[i, j1] + c * lattice[i, j2] + d * lattice[i, j3]
            )
            i = i + 1 if i + 1 < rows else 0
        values[n] = total
    return values


class Noise:
    """A smooth random function of the plane, with zero mean and unit variance."""

    def __init__(self, random: np.random.Generator, scale_m: float) -> None:
        self._lattice = random.standard_normal((_LATTICE, _LATTICE), np.float32) / _SPLINE_SD
        angle = random.uniform(0, 2 * math.pi)
        self._cos, self._sin = math.cos(angle) / scale_m, math.sin(angle) / scale_m

    def __call__(self, x_m: Floats, y_m: Floats) -> Floats:
        row, column = self._cos * x_m + self._sin * y_m, self._cos * y_m - self._sin * x_m
        return spline(self._lattice, row, column)
