"""Level 360° panoramas, by marching a ray through the true world for each column."""

import math

import numpy as np
from numpy.typing import NDArray

from postcard_sim.sensor import expose
from postcard_sim.splines import Floats, Noise
from postcard_sim.surface import COVERS
from postcard_sim.world import MAST_HEIGHT_M, SKYLIGHT_SHARE, VISIBILITY_M, World

WIDTH, HEIGHT = 1440, 220
HORIZON_ROW = 160.0
PIXEL_DEG = 360 / WIDTH

_NEAREST_M = 3.0
_MAX_STEPS = 4000
_COLUMNS_AT_ONCE = 48
_ROCK_M = 0.15
_SEDIMENT_ALBEDO, _BASALT_ALBEDO = 0.45, 0.12
_HORIZON_RADIANCE = 0.75


def render_panorama(
    world: World, x_m: float, y_m: float, heading_deg: float, random: np.random.Generator
) -> tuple[NDArray[np.uint8], Floats]:
    """The (HEIGHT, WIDTH) picture, and the true row of the skyline in each column.

    Pixel (i, j) spans rows i to i + 1 and columns j to j + 1. Column WIDTH / 2 looks along the
    heading, columns run clockwise, and elevation 0 is at HORIZON_ROW.
    """
    azimuth = np.radians(heading_deg + (np.arange(WIDTH) + 0.5 - WIDTH / 2) * PIXEL_DEG)
    range_m = _ranges(world, x_m, y_m)
    parts = [
        _march(world, x_m, y_m, part, range_m) for part in azimuth.reshape(-1, _COLUMNS_AT_ONCE, 1)
    ]
    hit_m, skyline = (np.concatenate(part) for part in zip(*parts, strict=True))
    east, north = np.sin(azimuth)[:, None], np.cos(azimuth)[:, None]
    ground = _ground_radiance(world, x_m + hit_m * east, y_m + hit_m * north, hit_m)
    sky = _sky_radiance(east, north, Noise(random, 1))
    sky_share = (skyline[:, None] - np.arange(HEIGHT)).clip(0, 1)
    radiance = ground + sky_share * (sky - ground)
    return expose(np.ascontiguousarray(radiance.T, np.float32), random), skyline


def _ranges(world: World, x_m: float, y_m: float) -> Floats:
    """Steps of 2% of the range, but at most half a cell, out to the map's farthest corner."""
    chart = world.chart
    start = np.array([chart.start_row, chart.start_column])
    here = start + np.array([-y_m, x_m]) / chart.cell_m
    farthest_m = math.hypot(*np.maximum(here, chart.heights_m.shape - here)) * chart.cell_m
    widest_m = max(chart.cell_m / 2, farthest_m / _MAX_STEPS)
    ranges_m = [_NEAREST_M]
    while ranges_m[-1] < farthest_m:
        ranges_m.append(ranges_m[-1] + min(0.02 * ranges_m[-1], widest_m))
    return np.array(ranges_m)


def _march(
    world: World, x_m: float, y_m: float, azimuth: Floats, range_m: Floats
) -> tuple[Floats, Floats]:
    """For (n, 1) azimuths, the range that each row sees, (n, HEIGHT), and the skyline's row."""
    eye_m = world.height_m(np.array([x_m]), np.array([y_m])) + MAST_HEIGHT_M
    xs, ys = x_m + range_m * np.sin(azimuth), y_m + range_m * np.cos(azimuth)
    rise_m = world.height_m(xs, ys) - eye_m - range_m**2 / (2 * world.chart.planet_radius_m)
    near = np.s_[..., : np.searchsorted(range_m, _ROCK_M / math.radians(PIXEL_DEG / 10))]
    rise_m[near] += world.rocks_m(xs[near], ys[near])
    up_px = np.maximum.accumulate(np.degrees(np.arctan(rise_m / range_m)), axis=1) / PIXEL_DEG
    wanted_px = HORIZON_ROW - 0.5 - np.arange(HEIGHT)
    # A row that the skyline crosses takes its shade from just under the ridge.
    hit_m = [np.interp(np.minimum(wanted_px, ray[-1] - 0.1), ray, range_m) for ray in up_px]
    return np.array(hit_m), HORIZON_ROW - up_px[:, -1]


def _ground_radiance(world: World, x_m: Floats, y_m: Floats, range_m: Floats) -> Floats:
    height_m = world.height_m(x_m, y_m)
    slopes = (world.height_m(x_m + dx, y_m + dy) - height_m for dx, dy in ((1, 0), (0, 1)))
    light = math.sin(math.radians(world.sun_elevation_deg)) * world.sunlight(*slopes)
    rockiness = world.rockiness(x_m, y_m, range_m * 0.02)
    cover = np.interp(rockiness, np.linspace(0, 1, len(COVERS)), COVERS)
    albedo = _SEDIMENT_ALBEDO + cover * (_BASALT_ALBEDO - _SEDIMENT_ALBEDO)
    albedo *= world.tone(x_m, y_m) * np.exp(-world.rocks_m(x_m, y_m) / _ROCK_M / 2)
    clear = np.exp(-range_m / VISIBILITY_M)
    radiance: Floats = clear * albedo * (light + SKYLIGHT_SHARE) + (1 - clear) * _HORIZON_RADIANCE
    return radiance


def _sky_radiance(east: Floats, north: Floats, clouds: Noise) -> Floats:
    """Brightest at the horizon, with thin cloud on a level sheet."""
    elevation = np.radians((HORIZON_ROW - 0.5 - np.arange(HEIGHT)) * PIXEL_DEG).clip(0)
    reach = 1 / (np.tan(elevation) + 0.1)
    cloud = sum(clouds(k * reach * east, k * reach * north) / k for k in (1, 2.3, 5.1))
    radiance: Floats = _HORIZON_RADIANCE * (1 - 0.5 * elevation + 0.07 * np.maximum(cloud, 0))
    return radiance
