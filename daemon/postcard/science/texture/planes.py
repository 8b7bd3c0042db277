"""Scratch images, addressed in the coordinates of a tile."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from postcard.science.texture.blocks import LANES, ROWS

Values = NDArray[np.float32]

_CACHE_LINE = 16  # float32 values


def round_up(value: int, step: int) -> int:
    return -(-value // step) * step


@dataclass(frozen=True)
class Area:
    top: int
    left: int
    height: int
    width: int

    def grown(self, rows: int, columns: int) -> "Area":
        return Area(
            self.top - rows, self.left - columns, self.height + 2 * rows, self.width + 2 * columns
        )

    def scaled(self, down: float, along: float) -> "Area":
        return Area(
            int(self.top * down),
            int(self.left * along),
            int(self.height * down),
            int(self.width * along),
        )

    def in_blocks(self) -> "Area":
        return Area(self.top, self.left, round_up(self.height, ROWS), round_up(self.width, LANES))


class Plane:
    """Channels over an area, inside a border of zeros that filters may read."""

    def __init__(self, area: Area, channels: int = 1, border: int = 0) -> None:
        self.area = area
        self._extent = area.grown(border, round_up(border, _CACHE_LINE))
        # Room for whole blocks; an odd count of cache lines keeps rows out of each other's sets.
        self.stride = round_up(self._extent.width + LANES, 2 * _CACHE_LINE) + _CACHE_LINE
        self.rows = (self._extent.height + 2 * ROWS) | 1
        size = channels * self.rows * self.stride
        memory = np.zeros(size + _CACHE_LINE, np.float32)
        start = -memory.ctypes.data // memory.itemsize % _CACHE_LINE
        self._values = memory[start : start + size].reshape(channels, self.rows, self.stride)

    def view(self, area: Area | None = None, reach: tuple[int, int] = (0, 0)) -> Values:
        """(channels, height, width). Its blocks, and `reach` around them, are safe to touch."""
        area = area or self.area
        touched = area.in_blocks().grown(*reach)
        top, left = touched.top - self._extent.top, touched.left - self._extent.left
        if min(top, left, self.rows - top - touched.height, self.stride - left - touched.width) < 0:
            raise IndexError(f"{touched} is outside the plane over {self._extent}")
        top, left = top + reach[0], left + reach[1]
        return self._values[:, top : top + area.height, left : left + area.width]
