"""The navigation camera.

The height field is painted from near to far onto an upright canvas, on which each column is a
vertical plane, so one running maximum per column hides what is hidden. A homography then turns
the canvas into the view of the tilted camera.
"""

import math

import numpy as np
from numpy.typing import NDArray

from postcard.jit import kernel
from postcard_sim import shadow
from postcard_sim.sensor import expose
from postcard_sim.splines import Floats, Singles
from postcard_sim.surface import (
    BASALT,
    COVERS,
    HEIGHT_STEP_M,
    OCTAVE_STARTS,
    OCTAVES,
    RELIEF,
    SAND_M,
    SIDE,
    SKYLIGHT,
    SUNLIGHT,
    TEXEL_M,
    Texels,
)
from postcard_sim.world import MAST_HEIGHT_M, SKYLIGHT_SHARE, VISIBILITY_M, World

WIDTH, HEIGHT = 320, 240
FIELD_OF_VIEW_DEG = 60.0
FOCAL_PX = WIDTH / 2 / math.tan(math.radians(FIELD_OF_VIEW_DEG / 2))
PITCH_DEG = -20.0

_MAX_TILT_DEG = 20.0
_SWAY_DEG = 0.7
_SKY_RADIANCE = 0.62
_VIGNETTING = 0.35
_ROWS, _COLUMNS, _COLUMNS_PER_KNOT = 300, 384, 12
_DEPTHS = np.concatenate([1.07 ** np.arange(60), 1.07**60 * 1.12 ** np.arange(45)])
_DENSEST = len(COVERS) - 1
_SHADOW_CELLS, _SHADOW_CELL_M = shadow.CELLS, shadow.CELL_M


def render_frame(
    world: World, x_m: float, y_m: float, heading_deg: float, random: np.random.Generator
) -> tuple[NDArray[np.uint8], float]:
    """The (HEIGHT, WIDTH) picture, and the share of its ground pixels that show basalt."""
    sin, cos = math.sin(math.radians(heading_deg)), math.cos(math.radians(heading_deg))
    right_m, ahead_m = np.array([[0, 0, 0, 1, -1], [0, 1, -1, 0, 0]], np.float64)
    foot, front, back, right, left = world.height_m(
        x_m + ahead_m * sin + right_m * cos, y_m + ahead_m * cos - right_m * sin
    )
    tilt_deg = np.degrees(np.arctan([(front - back) / 2, (left - right) / 2]))
    sway_deg = random.normal(0, _SWAY_DEG, 2)
    rays = _rays(*np.radians(tilt_deg.clip(-_MAX_TILT_DEG, _MAX_TILT_DEG) + sway_deg))
    corners = rays @ np.array([[-1, WIDTH, -1, WIDTH], [-1, -1, HEIGHT, HEIGHT], [1, 1, 1, 1]])
    across, up = corners[:2] / corners[2]
    nearest_m = 0.75 * MAST_HEIGHT_M / max((front - back) / 2 - up.min(), 0.8)
    depth_m = nearest_m * _DEPTHS
    fan = np.linspace(across.min(), across.max(), _COLUMNS // _COLUMNS_PER_KNOT + 1)
    knots = _knots(world, (x_m, y_m, foot), (sin, cos), depth_m, fan)
    sunlit = np.ones((0, 0), np.float32)
    if world.drive.shadows:
        sunlit = shadow.rover_shadow(world.sun_azimuth_deg - heading_deg, world.sun_elevation_deg)
    canvas = np.zeros((_ROWS + 1, _COLUMNS, 3), np.float32)
    _paint(knots, depth_m, fan, up.min(), _ROWS / np.ptp(up), world.tiles, sunlit, canvas)
    to_canvas = np.array([[1, 0, -across.min()], [0, 1, -up.min()], [0, 0, 1]])
    to_canvas *= [[_COLUMNS / np.ptp(across)], [_ROWS / np.ptp(up)], [1]]
    radiance = np.empty((HEIGHT, WIDTH), np.float32)
    basalt_share = _project(canvas, to_canvas @ rays, radiance)
    return expose(radiance, random), basalt_share


def _rays(pitch: float, roll: float) -> Floats:
    """The matrix from (column, row, 1) to a direction (right, up, ahead)."""
    pitch += math.radians(PITCH_DEG)
    lens = np.array([[1, 0, (1 - WIDTH) / 2], [0, -1, (HEIGHT - 1) / 2], [0, 0, FOCAL_PX]])
    sin, cos = math.sin(pitch), math.cos(pitch)
    pitched = np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])
    sin, cos = math.sin(roll), math.cos(roll)
    rays: Floats = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ pitched @ lens
    return rays


def _knots(
    world: World,
    foot: tuple[float, float, float],
    forward: tuple[float, float],
    depth_m: Floats,
    fan: Floats,
) -> Floats:
    """(depths, fan, 6): height above the camera, tile row and column, rockiness, tone, sunlight."""
    sin, cos = forward
    ahead_m = depth_m[:, None]
    x_m, y_m = foot[0] + ahead_m * (sin + fan * cos), foot[1] + ahead_m * (cos - fan * sin)
    height_m = world.height_m(x_m, y_m) - foot[2] - MAST_HEIGHT_M - SAND_M
    rightward = np.gradient(height_m, fan[1] - fan[0], axis=1) / ahead_m
    onward = np.gradient(height_m, depth_m, axis=0) - fan * rightward
    sunlight = world.sunlight(onward * sin + rightward * cos, onward * cos - rightward * sin)
    rockiness = world.rockiness(x_m, y_m, np.gradient(depth_m)[:, None])
    fields = *world.texel(x_m, y_m), rockiness, world.tone(x_m, y_m)
    return np.stack([height_m, *fields, sunlight], axis=-1)


@kernel
def _paint(
    knots: Floats,
    depth_m: Floats,
    fan: Floats,
    lowest: float,
    rows_per_slope: float,
    tiles: Texels,
    sunlit: Singles,
    canvas: Singles,
) -> None:
    """Add radiance, basalt and ground to the canvas, whose row 0 is the lowest, by area."""
    horizon = np.zeros(_COLUMNS)
    line = np.empty((len(fan), 6))
    column_slope = (fan[-1] - fan[0]) / _COLUMNS
    for knot in range(len(depth_m) - 1):
        near_m, far_m = depth_m[knot], depth_m[knot + 1]
        steps = max(1, min(9, int(90 / near_m)))
        haze = 1 - math.exp(-near_m / VISIBILITY_M)
        octave = min(OCTAVES - 1, max(0, int(math.log2(1.2 * near_m * column_slope / TEXEL_M))))
        side, shrink = SIDE >> octave, 1 / (1 << octave)
        for step in range(steps):
            t = step / steps
            ahead_m = near_m + t * (far_m - near_m)
            for k in range(len(fan)):
                for field in range(6):
                    line[k, field] = (1 - t) * knots[knot, k, field] + t * knots[knot + 1, k, field]
            rows_per_m = rows_per_slope / ahead_m
            for column in range(_COLUMNS):
                k = column // _COLUMNS_PER_KNOT
                b = (column - k * _COLUMNS_PER_KNOT + 0.5) / _COLUMNS_PER_KNOT
                a = 1 - b
                top = (a * line[k, 0] + b * line[k + 1, 0]) * rows_per_m - lowest * rows_per_slope
                bottom = horizon[column]
                if bottom >= _ROWS or top + 255 * HEIGHT_STEP_M * rows_per_m <= bottom:
                    continue
                row = (a * line[k, 1] + b * line[k + 1, 1]) * shrink - 0.5
                across = (a * line[k, 2] + b * line[k + 1, 2]) * shrink - 0.5
                tile = int((a * line[k, 3] + b * line[k + 1, 3]) * _DENSEST + 0.5)
                cell = _cell(row, across, side, OCTAVE_STARTS[octave])
                top += _blend(tiles, tile, cell, RELIEF) * HEIGHT_STEP_M * rows_per_m
                if top <= bottom:
                    continue
                horizon[column] = top = min(top, _ROWS)
                sun = a * line[k, 5] + b * line[k + 1, 5]
                if ahead_m < len(sunlit) * _SHADOW_CELL_M:
                    right_m = (fan[0] + (column + 0.5) * column_slope) * ahead_m
                    j = min(max(right_m / _SHADOW_CELL_M + _SHADOW_CELLS / 2, 0), _SHADOW_CELLS - 1)
                    sun *= sunlit[int(ahead_m / _SHADOW_CELL_M), int(j)]
                light = sun * _blend(tiles, tile, cell, SUNLIGHT)
                light += SKYLIGHT_SHARE * _blend(tiles, tile, cell, SKYLIGHT)
                light *= (a * line[k, 4] + b * line[k + 1, 4]) / 255
                light += haze * (_SKY_RADIANCE - light)
                basalt = _blend(tiles, tile, cell, BASALT) / 255
                for i in range(int(bottom), int(top) + 1):
                    area = min(top, i + 1) - max(bottom, i)
                    canvas[i, column, 0] += area * light
                    canvas[i, column, 1] += area * basalt
                    canvas[i, column, 2] += area


_Cell = tuple[int, int, int, int, float, float]


@kernel(inline=True)
def _cell(row: float, column: float, side: int, start: int) -> _Cell:
    """The four texels around a point of a repeating tile, and the point's place among them."""
    i, j, last = math.floor(row), math.floor(column), side - 1
    upper, lower = start + (i & last) * side, start + ((i + 1) & last) * side
    left, right = j & last, (j + 1) & last
    return upper + left, upper + right, lower + left, lower + right, row - i, column - j


@kernel
def _blend(tiles: Texels, tile: int, cell: _Cell, channel: int) -> float:
    a, b, c, d, down, across = cell
    upper = (1 - across) * tiles[tile, a, channel] + across * tiles[tile, b, channel]
    lower = (1 - across) * tiles[tile, c, channel] + across * tiles[tile, d, channel]
    value: float = upper + down * (lower - upper)
    return value


@kernel
def _project(canvas: Singles, homography: Floats, radiance: Singles) -> float:
    """Fill the radiance, with sky where the canvas is bare, and return the basalt share."""
    h = homography
    basalt, ground = 0.0, 1e-9
    for row in range(HEIGHT):
        for column in range(WIDTH):
            scale = 1 / (h[2, 0] * column + h[2, 1] * row + h[2, 2])
            x = (h[0, 0] * column + h[0, 1] * row + h[0, 2]) * scale - 0.5
            y = (h[1, 0] * column + h[1, 1] * row + h[1, 2]) * scale - 0.5
            i, j = min(max(int(y), 0), _ROWS - 2), min(max(int(x), 0), _COLUMNS - 2)
            value = 0.0
            for up in range(2):
                for right in range(2):
                    weight = (y - i if up else 1 - y + i) * (x - j if right else 1 - x + j)
                    covered = canvas[i + up, j + right, 2]
                    value += weight * (canvas[i + up, j + right, 0] + (1 - covered) * _SKY_RADIANCE)
            basalt += canvas[i, j, 1]
            ground += canvas[i, j, 2]
            off_axis = ((column - WIDTH / 2) ** 2 + (row - HEIGHT / 2) ** 2) / FOCAL_PX**2
            radiance[row, column] = max(value, 0) * (1 - _VIGNETTING * off_axis)
    return basalt / ground
