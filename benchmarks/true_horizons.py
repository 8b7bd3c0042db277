"""Skylines of a world that differs from its map, drawn without any of the localiser's code.

Rays are marched through the file's own grid, in its own coordinate system, from off the grid.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
from rasterio.warp import transform
from scipy import ndimage

from benchmarks.harness import DATA
from postcard.localisation.sighting import Attitude, Sighting, gather, rotation, to_angles, to_rays
from postcard.science.covariance import Floats

MAST_M = 2.0
PIXEL_NOISE_DEG = 0.05
AZIMUTH_DEG = np.arange(0.25, 360, 0.5)


@dataclass(frozen=True)
class Place:
    dem: Path
    lat: float
    lon: float


PLACES = {
    "sierra": Place(DATA / "dems/sierra_30m/dem.tif", 37.445, -119.246),
    "fort-worth": Place(DATA / "dems/fort_worth_3s/dem.tif", 32.67, -97.33),
    "gale": Place(DATA / "dems/mars_gale_ctx/dem.tif", -4.63, 137.38),
    "kepler": Place(DATA / "dems/moon_kepler/dem.tif", 8.12, -38.01),
    "sea": Place(DATA / "dems/gothenburg_hgt/N57E011.hgt", 57.3, 11.5),
}


class World:
    """The map plus smooth error of `error_m`, made by blurring noise over `smooth_cells`."""

    def __init__(
        self, place: Place, random: np.random.Generator, error_m: float = 3, smooth_cells: float = 3
    ) -> None:
        with rasterio.open(place.dem) as dataset:
            heights = dataset.read(1, masked=True).astype(np.float32).filled(np.nan)
            crs, to_pixel = dataset.crs, ~dataset.transform
        error = ndimage.gaussian_filter(
            random.standard_normal(heights.shape, np.float32), smooth_cells
        )
        self._heights = heights + error * (error_m / error.std())
        radius_m, inverse = map(
            float, re.findall(r'SPHEROID\[".*?",(.*?),(.*?)[,\]]', crs.to_wkt())[0]
        )
        self._radius_m = radius_m
        body = f"+a={radius_m} +f={inverse and 1 / inverse}"
        local = f"+proj=aeqd +lat_0={place.lat} +lon_0={place.lon} {body}"
        x_m, y_m = np.mgrid[-2e4:2e4:7j, -2e4:2e4:7j].reshape(2, -1)
        pixels = np.reshape(to_pixel, (3, 3))[:2] @ [*transform(local, crs, x_m, y_m), 1 + 0 * x_m]
        self._warp = np.linalg.lstsq(_terms(x_m, y_m).T, np.transpose(pixels)[:, ::-1] - 0.5)[0].T
        self._range_m = np.concatenate([np.arange(5, 2000, 10.0), np.geomspace(2000, 25_000, 400)])

    def height_m(self, x_m: Floats, y_m: Floats) -> Floats:
        pixels = np.tensordot(self._warp, _terms(x_m, y_m), 1)
        return ndimage.map_coordinates(self._heights, pixels, order=1, cval=np.nan)

    def stand(self, random: np.random.Generator, radius_m: float) -> tuple[float, float]:
        """A random point on known ground."""
        while True:
            x_m, y_m = random.uniform(-radius_m, radius_m, (2, 1))
            if np.hypot(x_m, y_m) < radius_m and np.isfinite(self.height_m(x_m, y_m)):
                return float(x_m[0]), float(y_m[0])

    def horizon_deg(self, x_m: float, y_m: float) -> Floats:
        """The elevation at each of AZIMUTH_DEG."""
        azimuth, range_m = np.radians(AZIMUTH_DEG)[:, None], self._range_m
        eye_m = self.height_m(np.array([x_m]), np.array([y_m])) + MAST_M
        ground_m = self.height_m(x_m + range_m * np.sin(azimuth), y_m + range_m * np.cos(azimuth))
        tangents = (ground_m - eye_m) / range_m - range_m / (2 * self._radius_m)
        return np.degrees(np.arctan(np.fmax.reduce(tangents, axis=1)))


def photograph(
    horizon_deg: Floats, random: np.random.Generator, span_deg: float = 360, compass: bool = False
) -> Sighting:
    """A tilted view at a random heading, with noisy readings of tilt and, if asked, heading."""
    angles = np.array([random.uniform(0, 360), *random.normal(0, 2, 2)])
    bearing_deg, elevation_deg = to_angles(rotation(*angles).T @ to_rays(AZIMUTH_DEG, horizon_deg))
    elevation_deg += random.normal(0, PIXEL_NOISE_DEG, len(elevation_deg))
    heading_deg, pitch_deg, roll_deg = map(float, angles + random.normal(0, [3, 0.5, 0.5]))
    attitude = Attitude(heading_deg if compass else None, pitch_deg, roll_deg)
    return gather(bearing_deg, elevation_deg, 1.0 * (np.abs(bearing_deg) <= span_deg / 2), attitude)


def _terms(x_m: Floats, y_m: Floats) -> Floats:
    x, y = x_m / 1e4, y_m / 1e4
    return np.array([np.ones_like(x), x, y, x * x, x * y, y * y])
