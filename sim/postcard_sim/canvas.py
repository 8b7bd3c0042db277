"""The height field, painted from near to far onto an upright canvas.

Each column of the canvas is a vertical plane, so one running maximum hides what is hidden. A
sample records only how it differs from the one before, at the height where it starts to show;
summing up the columns then gives every pixel its exact share of each sample, without a branch.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from postcard.jit import kernel
from postcard_sim.shadow import CELL_M, CELLS
from postcard_sim.splines import Floats, Singles
from postcard_sim.surface import (
    BASALT,
    COVERS,
    HEIGHT_STEP_M,
    OCTAVE_STARTS,
    OCTAVES,
    RELIEF,
    SIDE,
    SKYLIGHT,
    SUNLIGHT,
    TEXEL_M,
    Texels,
)
from postcard_sim.world import SKYLIGHT_SHARE, VISIBILITY_M

Words = NDArray[np.uint32]
Window = tuple[float, float, float, float]

ROWS, COLUMNS = 300, 384
SKY_RADIANCE = 0.62

_HEIGHT, _ROW, _COLUMN, _ROCKINESS, _TONE, _SUN = range(6)
_DENSEST, _TILE_TEXELS = len(COVERS) - 1, int(OCTAVE_STARTS[-1])
_F = np.float32


class Canvas(NamedTuple):
    """Row 0 is the lowest. `basalt` is a share of each pixel; `skyline` is a row per column."""

    radiance: Singles
    basalt: Singles
    skyline: Singles


def paint(knots: Floats, depth_m: Floats, window: Window, tiles: Texels, sunlit: Singles) -> Canvas:
    """Paint the window, whose left, right, lower and upper edges are given as slopes.

    `knots` is (depths, 6, evenly across the window): height above the camera, tile row, tile
    column, rockiness, tone and sunlight. `sunlit` is the rover's shadow, or empty.
    """
    count = knots.shape[2]
    place = (np.arange(COLUMNS) + 0.5) * ((count - 1) / COLUMNS)
    hats = (1 - np.abs(place - np.arange(count)[:, None])).clip(0).astype(np.float32)
    fields = (knots.reshape(-1, count).astype(np.float32) @ hats).reshape(len(knots), -1, COLUMNS)
    changes = np.zeros((2, ROWS + 2, COLUMNS), np.float32)
    skyline = _paint(fields, depth_m, window, tiles.reshape(-1).view(np.uint32), sunlit, changes)
    return Canvas(changes[0], changes[1], skyline)


@kernel
def _paint(
    fields: Singles,
    depth_m: Floats,
    window: Window,
    tiles: Words,
    sunlit: Singles,
    changes: Singles,
) -> Singles:
    left, right, lowest, highest = window
    column_slope, rows_per_slope = (right - left) / COLUMNS, ROWS / (highest - lowest)
    line = np.empty((6, COLUMNS), np.float32)
    corners = np.empty((4, COLUMNS), np.uint32)
    fresh, shown = np.zeros((3, COLUMNS), np.float32), np.zeros((3, COLUMNS), np.float32)
    for knot in range(len(depth_m) - 1):
        near_m, far_m = depth_m[knot], depth_m[knot + 1]
        steps = max(1, min(9, int(90 / near_m)))
        octave = min(OCTAVES - 1, max(0, int(math.log2(1.2 * near_m * column_slope / TEXEL_M))))
        for step in range(steps):
            t, ahead_m = _F(step / steps), near_m + step / steps * (far_m - near_m)
            for field in range(6):
                for j in range(COLUMNS):
                    near = fields[knot, field, j]
                    line[field, j] = near + t * (fields[knot + 1, field, j] - near)
            if ahead_m < len(sunlit) * CELL_M:
                for j in range(COLUMNS):
                    cell = (left + (j + 0.5) * column_slope) * (ahead_m / CELL_M) + CELLS / 2
                    line[_SUN, j] *= sunlit[
                        int(ahead_m / CELL_M), min(max(int(cell), 0), CELLS - 1)
                    ]
            _fetch(line, octave, tiles, corners)
            haze = _F(1 - math.exp(-ahead_m / VISIBILITY_M))
            _shade(
                line,
                corners,
                _F(rows_per_slope / ahead_m),
                _F(lowest * rows_per_slope),
                haze,
                fresh,
            )
            _record(fresh, shown, changes)
    for j in range(COLUMNS):
        fresh[0, j], fresh[1, j], fresh[2, j] = SKY_RADIANCE, 0, 0
    _record(fresh, shown, changes)
    for layer in range(2):
        for i in range(1, ROWS):
            for j in range(COLUMNS):
                changes[layer, i, j] += changes[layer, i - 1, j]
    third: Singles = shown[2]
    return third


@kernel
def _fetch(line: Singles, octave: int, tiles: Words, corners: Words) -> None:
    """Read the four texels around each sample, and leave in `line` its place among them."""
    side, start, shrink = SIDE >> octave, OCTAVE_STARTS[octave], _F(1 / (1 << octave))
    last = side - 1
    for j in range(COLUMNS):
        row, column = line[_ROW, j] * shrink - _F(0.5), line[_COLUMN, j] * shrink - _F(0.5)
        top, left = np.floor(row), np.floor(column)
        line[_ROW, j], line[_COLUMN, j] = row - top, column - left
        tile = start + np.int32(line[_ROCKINESS, j] * _F(_DENSEST) + _F(0.5)) * _TILE_TEXELS
        i, k = np.int32(top), np.int32(left)
        upper, lower = tile + (i & last) * side, tile + ((i + 1) & last) * side
        corners[0, j], corners[1, j] = upper + (k & last), upper + ((k + 1) & last)
        corners[2, j], corners[3, j] = lower + (k & last), lower + ((k + 1) & last)
    for corner in range(4):
        for j in range(COLUMNS):
            corners[corner, j] = tiles[corners[corner, j]]


@kernel(inline=True)
def _blend(line: Singles, corners: Words, j: int, channel: int) -> np.float32:
    shift = 8 * channel
    a, b = _F(np.uint8(corners[0, j] >> shift)), _F(np.uint8(corners[1, j] >> shift))
    c, d = _F(np.uint8(corners[2, j] >> shift)), _F(np.uint8(corners[3, j] >> shift))
    upper, lower = a + line[_COLUMN, j] * (b - a), c + line[_COLUMN, j] * (d - c)
    value: np.float32 = upper + line[_ROW, j] * (lower - upper)
    return value


@kernel
def _shade(
    line: Singles,
    corners: Words,
    rows_per_m: np.float32,
    lowest_row: np.float32,
    haze: np.float32,
    fresh: Singles,
) -> None:
    """Each sample's radiance, basalt share and row."""
    for j in range(COLUMNS):
        light = line[_SUN, j] * _blend(line, corners, j, SUNLIGHT)
        light += _F(SKYLIGHT_SHARE) * _blend(line, corners, j, SKYLIGHT)
        light *= line[_TONE, j] * _F(1 / 255)
        height_m = line[_HEIGHT, j] + _blend(line, corners, j, RELIEF) * _F(HEIGHT_STEP_M)
        fresh[1, j] = _blend(line, corners, j, BASALT) * _F(1 / 255)
        fresh[0, j] = light + haze * (_F(SKY_RADIANCE) - light)
        fresh[2, j] = min(height_m * rows_per_m - lowest_row, _F(ROWS))


@kernel
def _record(fresh: Singles, shown: Singles, changes: Singles) -> None:
    for j in range(COLUMNS):
        i = np.uint32(shown[2, j])
        above = shown[2, j] - _F(i)
        for layer in range(2):
            change = fresh[layer, j] - shown[layer, j]
            shown[layer, j] = fresh[layer, j]
            changes[layer, i, j] += change - change * above
            changes[layer, i + np.uint32(1), j] += change * above
        shown[2, j] = max(shown[2, j], fresh[2, j])
