"""The filter bank over a whole image, a tile at a time, so that memory does not grow with it."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from postcard.jit import kernel
from postcard.science.texture import textons
from postcard.science.texture.bank import RESPONSES
from postcard.science.texture.planes import Area, Plane, Values, round_up
from postcard.science.texture.region import Indices
from postcard.science.texture.tile import MARGIN_PX, SIDE_STEP_PX, TileFilter

TILE_PX = (128, 256)
"""The most rows and columns of a tile. Smaller ones spend more on margins, larger on cache."""

_SAMPLES_PER_LINE = 256


@dataclass(frozen=True)
class Intensity:
    """What the filters see: (image − offset) · gain."""

    image: Values
    offset: float
    gain: float


@dataclass(frozen=True)
class Tile:
    """Raw responses, which may overhang the image. The next tile overwrites them."""

    top: int
    left: int
    responses: Values
    _labels: textons.Integers

    @property
    def area(self) -> tuple[slice, slice]:
        height, width = self._labels.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    def nearest(self, table: textons.Integers) -> textons.Integers:
        textons.assign(self.responses, table, self._labels)
        return self._labels


class Samples:
    """Collects the responses at some pixels of an image, as its tiles go by."""

    def __init__(self, points: Indices, width: int) -> None:
        self._rows, self._columns = np.divmod(points, width)
        lines = -(-len(points) // _SAMPLES_PER_LINE)
        self._values = Plane(Area(0, 0, lines, _SAMPLES_PER_LINE), RESPONSES).view()

    def collect(self, tile: Tile) -> None:
        _gather(tile.responses, tile.top, tile.left, self._rows, self._columns, self._values)

    def normalised(self) -> Values:
        """(8, points). Call it once, after the last tile."""
        textons.normalise(self._values)
        return self._values.reshape(RESPONSES, -1)[:, : len(self._rows)]


def tiles(intensity: Intensity) -> Iterator[Tile]:
    """Equal tiles that cover the image, which is mirrored beyond its edges."""
    shape = intensity.image.shape
    height, width = (
        round_up(math.ceil(side / math.ceil(side / most)), SIDE_STEP_PX)
        for side, most in zip(shape, TILE_PX, strict=True)
    )
    bank, labels = _scratch(height, width, threading.get_ident())
    for top in range(0, shape[0], height):
        for left in range(0, shape[1], width):
            corner = top - MARGIN_PX, left - MARGIN_PX
            _fill(bank.window, intensity.image, *corner, intensity.offset, intensity.gain)
            bank.run()
            yield Tile(top, left, bank.responses, labels)


@lru_cache(maxsize=8)
def _scratch(height: int, width: int, thread: int) -> tuple[TileFilter, textons.Integers]:
    """Each thread has its own, so a Perceiver may be shared."""
    return TileFilter(height, width), Plane(Area(0, 0, height, width)).view()[0].view(np.int32)


@kernel(inline=True)
def _mirrored(index: int, size: int) -> int:
    while not 0 <= index < size:
        index = -1 - index if index < 0 else 2 * size - 1 - index
    return index


@kernel
def _fill(window: Values, image: Values, top: int, left: int, offset: float, gain: float) -> None:
    height, width = image.shape
    shift, scale = np.float32(offset), np.float32(gain)
    first, last = max(0, -left), min(window.shape[1], width - left)
    for y in range(window.shape[0]):
        row = image[_mirrored(top + y, height)]
        for x in range(first):
            window[y, x] = (row[_mirrored(left + x, width)] - shift) * scale
        for x in range(last - first):
            window[y, np.uint64(first + x)] = (row[np.uint64(left + first + x)] - shift) * scale
        for x in range(last, window.shape[1]):
            window[y, x] = (row[_mirrored(left + x, width)] - shift) * scale


@kernel
def _gather(
    responses: Values, top: int, left: int, rows: Indices, columns: Indices, samples: Values
) -> None:
    for n in range(len(rows)):
        y, x = rows[n] - top, columns[n] - left
        if 0 <= y < responses.shape[1] and 0 <= x < responses.shape[2]:
            line, place = divmod(n, _SAMPLES_PER_LINE)
            for channel in range(RESPONSES):
                samples[channel, line, place] = responses[channel, y, x]
