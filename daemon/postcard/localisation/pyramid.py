"""The least and greatest map features over blocks of 2ᵏ × 2ᵏ cells and 2ᵏ headings."""

from typing import NamedTuple

import numpy as np

from postcard.jit import kernel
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


@kernel
def _merge_level(pyramid: Pyramid, level: int) -> None:
    """Merge each block's searched children, and then each heading with the next block's."""
    features, levels, counts = pyramid
    rows, columns, first, offset = levels[level]
    fine_rows, fine_columns, fine_first, fine_offset = levels[level - 1]
    width, reach = features.shape[1], np.uint64(1 << level)
    period = np.uint64(width - CHUNK)
    low, high = np.empty(width + CHUNK, np.int16), np.empty(width + CHUNK, np.int16)
    for block in range(first, first + rows * columns):
        top, left = (block - first) // columns * 2, (block - first) % columns * 2
        low[:], high[:] = _NOTHING, -_NOTHING
        for row in range(top, min(top + 2, fine_rows)):
            for column in range(left, min(left + 2, fine_columns)):
                child = fine_first + row * fine_columns + column
                counts[block] += counts[child]
                for at in range(width if counts[child] else 0):
                    low[at] = min(low[at], features[child, at])
                    high[at] = _greater(high[at], features[child + fine_offset, at])
        for at in range(period, period + np.uint64(2 * CHUNK)):  # no level reaches past a CHUNK
            low[at], high[at] = low[at - period], high[at - period]
        for at in range(np.uint64(width)):
            features[block, at] = min(low[at], low[at + reach])
            features[block + offset, at] = _greater(high[at], high[at + reach])


@kernel(inline=True)
def _greater(first: np.int16, second: np.int16) -> np.int16:
    """The maximum, odd (open) if either is."""
    return np.int16(max(first, second) | (first | second) & 1)
