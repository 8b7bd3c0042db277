"""Small made-up landscapes, and their horizons by the slow and obvious method."""

from functools import cache

import numpy as np
from scipy import ndimage

from postcard.localisation.horizon_table import table_from_heights
from postcard.localisation.sighting import Attitude, gather, rotation, to_angles, to_rays
from postcard.localisation.terrain import Lattice

CELL_M = 30.0
EARTH_M = 6_378_137.0
AZIMUTH_DEG = np.arange(360.0)


@cache
def hills(seed=0, side=201):
    """A basin among rough mountains. The middle cell is the origin."""
    random = np.random.default_rng(seed)
    rough = sum(
        ndimage.gaussian_filter(random.standard_normal((side, side)), scale) * scale**1.8
        for scale in (2, 5, 12)
    )
    away = np.hypot(*(np.indices((side, side)) - side // 2)) / side
    return (1 + 40 * away**2) * rough * 7


@cache
def hill_table(seed=0):
    return table_from_heights(hills(seed), CELL_M, area=Lattice.around(0, 0, 750, CELL_M))


def slow_horizon(heights, x_m, y_m, nearest_m=60.0, mast_m=2.0, radius_m=EARTH_M):
    def height(x, y):
        cells = (len(heights) - 1) / 2 - y / CELL_M, (heights.shape[1] - 1) / 2 + x / CELL_M
        return ndimage.map_coordinates(heights, cells, order=1, cval=np.nan)

    range_m = np.arange(nearest_m, 1.5 * CELL_M * len(heights), 10.0)
    azimuth = np.radians(AZIMUTH_DEG)[:, None]
    ground_m = height(x_m + range_m * np.sin(azimuth), y_m + range_m * np.cos(azimuth))
    rise_m = ground_m - height(np.array([x_m]), np.array([y_m])) - mast_m
    return np.degrees(np.arctan(np.fmax.reduce(rise_m / range_m - range_m / 2 / radius_m, axis=1)))


def view(x_m, y_m, angles=(70.0, 0.0, 0.0), span_deg=360, attitude=None, heights=None):
    """What a camera at this heading, pitch and roll sees."""
    horizon_deg = slow_horizon(hills() if heights is None else heights, x_m, y_m)
    fine_deg = np.arange(0, 360, 0.25)
    rays = to_rays(fine_deg, np.interp(fine_deg, AZIMUTH_DEG, horizon_deg, period=360))
    bearing_deg, elevation_deg = to_angles(rotation(*angles).T @ rays)
    inside = np.abs(bearing_deg) <= span_deg / 2
    return gather(bearing_deg, elevation_deg, 1.0 * inside, attitude or Attitude())


def picture(camera, x_m, y_m, angles):
    """Grey pixels of the hills under a bright sky."""
    columns, rows = np.meshgrid(np.arange(camera.width), np.arange(camera.height))
    rays = rotation(*angles) @ camera.rays(columns.ravel() * 1.0, rows.ravel() * 1.0)
    azimuth_deg, elevation_deg = to_angles(rays)
    horizon_deg = np.interp(azimuth_deg, AZIMUTH_DEG, slow_horizon(hills(), x_m, y_m), period=360)
    above_deg = (elevation_deg - horizon_deg).reshape(rows.shape)
    sky = (0.5 + above_deg / np.abs(np.gradient(above_deg, axis=0))).clip(0, 1)
    ground = 80 + 60 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=sky.shape), 1.5)
    return (ground + sky * (210 - ground)).astype(np.uint8)
