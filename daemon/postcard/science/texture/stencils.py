"""Filter kernels over views of planes. Offsets count float32 values through a plane's memory."""

import numpy as np
from numpy.typing import NDArray

from postcard.jit import kernel
from postcard.science.texture.blocks import (
    LANES,
    ROWS,
    even_columns,
    full,
    interleave_left,
    interleave_right,
    larger_magnitude,
    load,
    store,
)
from postcard.science.texture.planes import Values

Offsets = NDArray[np.int64]
Weights = tuple[np.float32, ...]
"""A tuple's length is known when compiling, so its loop unrolls and shares its loads."""

SIGNED, MAGNITUDE, LARGER_MAGNITUDE = range(3)
"""What `cross` leaves in its target: the response, its magnitude, or that if it is larger."""


@kernel
def correlate(source: Values, target: Values, offsets: Offsets, weights: Values) -> None:
    """target(p) = Σ weight · (source(p + a) + source(p + b)), for the (n, 2) offsets a, b."""
    for y in range(0, target.shape[0], ROWS):
        for x in range(0, target.shape[1], LANES):
            total = full(0.0)
            for tap in range(len(offsets)):
                ahead = load(source, (y, x + offsets[tap, 0]))
                behind = load(source, (y, x + offsets[tap, 1]))
                total = total + (ahead + behind) * weights[tap]
            store(target, (y, x), total)


@kernel
def drop_columns(source: Values, target: Values) -> None:
    """target = source[:, ::2]."""
    for y in range(0, target.shape[0], ROWS):
        for x in range(0, target.shape[1], LANES):
            left, right = load(source, (y, 2 * x)), load(source, (y, 2 * x + LANES))
            store(target, (y, x), even_columns(left, right))


@kernel
def cross(source: Values, target: Values, offsets: Offsets, weights: Values, keep: int) -> None:
    """The edge and the bar of `design.OrientedPair`, into the two channels of `target`.

    `weights` is (taps + 1, 2); its last row is the centre's.
    """
    for y in range(0, target.shape[1], ROWS):
        for x in range(0, target.shape[2], LANES):
            edge, bar = full(0.0), load(source, (y, x)) * weights[len(offsets), 1]
            for tap in range(len(offsets)):
                ahead = load(source, (y, x + offsets[tap]))
                behind = load(source, (y, x - offsets[tap]))
                edge = edge + (ahead - behind) * weights[tap, 0]
                bar = bar + (ahead + behind) * weights[tap, 1]
            if keep == MAGNITUDE:
                edge, bar = larger_magnitude(full(0.0), edge), larger_magnitude(full(0.0), bar)
            elif keep == LARGER_MAGNITUDE:
                edge = larger_magnitude(load(target, (0, y, x)), edge)
                bar = larger_magnitude(load(target, (1, y, x)), bar)
            store(target, (0, y, x), edge)
            store(target, (1, y, x), bar)


@kernel
def widen(source: Values, target: Values, weights: Weights) -> None:
    """Twice the columns, in each channel. `weights` are those of `design.doubling`."""
    for channel in range(source.shape[0]):
        for y in range(0, source.shape[1], ROWS):
            for x in range(0, source.shape[2], LANES):
                between = full(0.0)
                for tap in range(len(weights)):
                    left = load(source, (channel, y, x - tap))
                    right = load(source, (channel, y, x + 1 + tap))
                    between = between + (left + right) * weights[tap]
                known = load(source, (channel, y, x))
                store(target, (channel, y, 2 * x), interleave_left(known, between))
                store(target, (channel, y, 2 * x + LANES), interleave_right(known, between))


@kernel
def heighten(source: Values, even_rows: Values, odd_rows: Values, weights: Weights) -> None:
    """Twice the rows: of one channel as it is, or of several, the largest magnitude."""
    for y in range(0, source.shape[1], ROWS):
        for x in range(0, source.shape[2], LANES):
            even, odd = full(0.0), full(0.0)
            for channel in range(len(source)):
                between = full(0.0)
                for tap in range(len(weights)):
                    above = load(source, (channel, y - tap, x))
                    below = load(source, (channel, y + 1 + tap, x))
                    between = between + (above + below) * weights[tap]
                known = load(source, (channel, y, x))
                if len(source) == 1:
                    even, odd = known, between
                else:
                    even, odd = larger_magnitude(even, known), larger_magnitude(odd, between)
            store(even_rows, (y, x), even)
            store(odd_rows, (y, x), odd)
