"""The navigation camera: an upright canvas of the ground, seen through a tilted lens."""

import math

import numpy as np
from numpy.typing import NDArray

from postcard.jit import kernel
from postcard_sim.canvas import COLUMNS, ROWS, Canvas, paint
from postcard_sim.sensor import expose
from postcard_sim.shadow import rover_shadow
from postcard_sim.splines import Floats, Singles
from postcard_sim.surface import SAND_M, SIDE
from postcard_sim.world import MAST_HEIGHT_M, World

WIDTH, HEIGHT = 320, 240
FIELD_OF_VIEW_DEG = 60.0
FOCAL_PX = WIDTH / 2 / math.tan(math.radians(FIELD_OF_VIEW_DEG / 2))
PITCH_DEG = -20.0

_MAX_TILT_DEG = 20.0
_SWAY_DEG = 0.7
_VIGNETTING = 0.35
_FAN_KNOTS = 25
_DEPTHS = np.concatenate([1.07 ** np.arange(60), 1.07**60 * 1.12 ** np.arange(45)])
_FALL_OFF = np.fromfunction(
    lambda i, j: 1 - _VIGNETTING * ((i - HEIGHT / 2) ** 2 + (j - WIDTH / 2) ** 2) / FOCAL_PX**2,
    (HEIGHT, WIDTH),
    dtype=np.float32,
)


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
    fan = np.linspace(across.min(), across.max(), _FAN_KNOTS)
    knots = _knots(world, (x_m, y_m, foot), (sin, cos), depth_m, fan)
    sunlit = np.ones((0, 0), np.float32)
    if world.drive.shadows:
        sunlit = rover_shadow(world.sun_azimuth_deg - heading_deg, world.sun_elevation_deg)
    canvas = paint(knots, depth_m, (fan[0], fan[-1], up.min(), up.max()), world.tiles, sunlit)
    to_canvas = np.array([[1, 0, -across.min()], [0, 1, -up.min()], [0, 0, 1]])
    to_canvas *= [[COLUMNS / np.ptp(across)], [ROWS / np.ptp(up)], [1]]
    radiance, basalt_share = _project(canvas, (to_canvas @ rays).astype(np.float32))
    return expose(radiance * _FALL_OFF, random), basalt_share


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
    """The slowly changing fields of the ground, as `paint` takes them."""
    sin, cos = forward
    ahead_m = depth_m[:, None]
    x_m, y_m = foot[0] + ahead_m * (sin + fan * cos), foot[1] + ahead_m * (cos - fan * sin)
    height_m = world.height_m(x_m, y_m) - foot[2] - MAST_HEIGHT_M - SAND_M
    rightward = np.gradient(height_m, fan[1] - fan[0], axis=1) / ahead_m
    onward = np.gradient(height_m, depth_m, axis=0) - fan * rightward
    sunlight = world.sunlight(onward * sin + rightward * cos, onward * cos - rightward * sin)
    rockiness = world.rockiness(x_m, y_m, np.gradient(depth_m)[:, None])
    # Whole tiles are taken off, which keeps single precision enough far from the start.
    row, column = (texel - texel[0, 0] // SIDE * SIDE for texel in world.texel(x_m, y_m))
    return np.stack([height_m, row, column, rockiness, world.tone(x_m, y_m), sunlight], axis=1)


@kernel
def _project(canvas: Canvas, h: Singles) -> tuple[Singles, float]:
    """The radiance under the homography from pixel to canvas, and the ground's basalt share."""
    picture = np.empty((HEIGHT, WIDTH), np.float32)
    place = np.empty((2, WIDTH), np.float32)
    radiance = canvas.radiance
    basalt, ground = 0.0, 1e-9
    for row in range(HEIGHT):
        for column in range(WIDTH):
            u, v = np.float32(column), np.float32(row)
            scale = np.float32(1) / (h[2, 0] * u + h[2, 1] * v + h[2, 2])
            place[0, column] = (h[0, 0] * u + h[0, 1] * v + h[0, 2]) * scale
            place[1, column] = (h[1, 0] * u + h[1, 1] * v + h[1, 2]) * scale
        for column in range(WIDTH):
            x = min(max(place[0, column] - 0.5, 0), COLUMNS - 1.001)
            y = min(max(place[1, column] - 0.5, 0), ROWS - 1.001)
            i, j, k, m = np.uint32(y), np.uint32(x), np.uint32(y + 1), np.uint32(x + 1)
            lower = radiance[i, j] + (x - j) * (radiance[i, m] - radiance[i, j])
            upper = radiance[k, j] + (x - j) * (radiance[k, m] - radiance[k, j])
            picture[row, column] = lower + (y - i) * (upper - lower)
            basalt += canvas.basalt[i, j]
            ground += min(max(canvas.skyline[j] - i, 0), 1)
    return picture, min(max(basalt / ground, 0.0), 1.0)
