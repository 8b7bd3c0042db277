"""The least and greatest map features over blocks of 2ᵏ × 2ᵏ cells and 2ᵏ headings."""

from typing import NamedTuple

import numpy as np

from postcard.localisation.horizon_table import Angles
from postcard.localisation.templates import CHUNK, Likelihood, map_features
from postcard.science.covariance import Indices
from postcard.science.request import Mask

LEVELS = 6
_NOTHING = 20_000


class Pyramid(NamedTuple):
    """`features` has a row for each block's least values, and another for its greatest.

    `levels` is (LEVELS, 4): rows, columns, first block, and the offset from least to greatest,
    which is 0 for single cells. `counts` is the number of searched cells in each block.
    """

    features: Angles
    levels: Indices
    counts: Indices


def build_pyramid(angles: Angles, searched: Mask, likelihood: Likelihood) -> Pyramid:
    """`angles` is (rows, columns, azimuths) and `searched` is (rows, columns)."""
    shapes = np.array([-(-np.array(searched.shape) // 2**level) for level in range(LEVELS)])
    sizes = shapes.prod(axis=1)
    offsets = np.where(np.arange(LEVELS) > 0, sizes, 0)
    ends = np.cumsum(sizes + offsets)
    levels = np.column_stack([shapes, ends - sizes - offsets, offsets])
    features = np.empty((ends[-1], 2 * angles.shape[2] + CHUNK), np.int16)
    counts = np.zeros(ends[-1], np.int64)
    counts[: searched.size] = searched.ravel()
    for row, horizons in enumerate(angles):
        map_features(horizons, likelihood, features[row * len(horizons) :][: len(horizons)])
    pyramid = Pyramid(features, levels, counts)
    for level in range(1, LEVELS):
        _merge_level(pyramid, level)
    return pyramid


def _merge_level(pyramid: Pyramid, level: int) -> None:
    def view(rows: int, columns: int, first: int, offset: int) -> tuple[Angles, Angles, Indices]:
        low, high = (pyramid.features[at:][: rows * columns] for at in (first, first + offset))
        counts = pyramid.counts[first:][: rows * columns].reshape(rows, columns)
        return low.reshape(rows, columns, -1), high.reshape(rows, columns, -1), counts

    fine_low, fine_high, fine_counts = view(*pyramid.levels[level - 1])
    for row, (low, high, counts) in enumerate(zip(*view(*pyramid.levels[level]), strict=True)):
        low[:], high[:] = _NOTHING, -_NOTHING
        for fine_row in range(2 * row, min(2 * row + 2, len(fine_counts))):
            for side in (0, 1):
                used = np.flatnonzero(fine_counts[fine_row, side::2])
                child = fine_row, 2 * used + side
                low[used] = np.minimum(low[used], fine_low[child])
                high[used] = _greater(high[used], fine_high[child])
                counts[used] += fine_counts[child]
        for bound, merge in ((low, np.minimum), (high, _greater)):
            turn = bound[:, :-CHUNK]
            turn[:] = merge(turn, np.roll(turn, -(2**level), axis=1))
            bound[:, -CHUNK:] = bound[:, :CHUNK]


def _greater(first: Angles, second: Angles) -> Angles:
    """The maximum, odd (open) if either is."""
    return np.asarray(np.maximum(first, second) | ((first | second) & 1), np.int16)
