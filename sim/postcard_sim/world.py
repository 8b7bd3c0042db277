"""The true ground: the rover's map, its error, and basalt mounds among flats of sediment."""

import math
from functools import cached_property

import numpy as np
from scipy import ndimage

from postcard_sim.drive import Drive, Stream
from postcard_sim.maps import RoverMap
from postcard_sim.splines import Floats, Noise, spline
from postcard_sim.surface import (
    COVERS,
    HEIGHT_STEP_M,
    RELIEF,
    SAND_M,
    SIDE,
    TEXEL_M,
    Texels,
    bake_tiles,
)

MAST_HEIGHT_M = 2.0
SKYLIGHT_SHARE = 0.25
VISIBILITY_M = 15_000.0
_UNIT_M = 24.0
_MOUND_M = 0.5
_MARGIN = 2


class World:
    """Every method takes metres east and north of the start, as arrays of one shape."""

    def __init__(self, drive: Drive, chart: RoverMap) -> None:
        self.drive, self.chart = drive, chart
        heights_m, voids = chart.heights_m, chart.voids()
        if voids.any():
            nearest = ndimage.distance_transform_edt(voids, None, False, return_indices=True)
            heights_m = heights_m[tuple(nearest)]
        self._lattice = ndimage.spline_filter(
            np.pad(heights_m, _MARGIN, "reflect", reflect_type="odd"), output=np.float32
        )
        random = drive.random(Stream.FIELDS)
        self._error, self._swell = Noise(random, 150), Noise(random, 7)
        self._units, self._lobes = Noise(random, _UNIT_M), Noise(random, 5)
        self._patches, self._density = Noise(random, 0.9), Noise(random, 11)
        self._tone, self._stains = Noise(random, 30), Noise(random, 1.7)
        self._warp = Noise(random, 13), Noise(random, 13)
        # The rover's shadow is in view only when the sun is low behind it.
        height, side = drive.random(Stream.SUN).uniform(-1, 1, 2).tolist()
        self.sun_elevation_deg = 27 + 4 * height if drive.shadows else 50 + 10 * height
        self.sun_azimuth_deg = drive.heading_deg + 180 + side * (20 if drive.shadows else 180)

    @cached_property
    def tiles(self) -> Texels:
        return bake_tiles(self.drive.random(Stream.SURFACE), self.sun_elevation_deg)

    def height_m(self, x_m: Floats, y_m: Floats) -> Floats:
        """The ground under the rocks. Beyond the map it keeps the height of the map's edge."""
        chart = self.chart
        rows, columns = chart.heights_m.shape
        row = (chart.start_row - y_m / chart.cell_m).clip(0, rows - 1)
        column = (chart.start_column + x_m / chart.cell_m).clip(0, columns - 1)
        return (
            spline(self._lattice, row + _MARGIN, column + _MARGIN)
            + self.drive.map_error_m * self._error(x_m, y_m)
            + 0.08 * self._swell(x_m, y_m)
            + _MOUND_M / 2 * np.tanh(2 * self._units(x_m, y_m))
        )

    def rockiness(self, x_m: Floats, y_m: Floats, footprint_m: Floats) -> Floats:
        """From 0 on clean sediment to 1 in dense basalt; a footprint across units sees a mix."""
        unit = 0.5 + 0.5 * np.tanh(4 * self._units(x_m, y_m) + 0.8 * self._lobes(x_m, y_m))
        density = 0.1 * self._density(x_m, y_m) + 0.07 * self._patches(x_m, y_m)
        contrast = 1 / (1 + (footprint_m / _UNIT_M) ** 2)
        return np.asarray(0.5 + contrast * (0.84 * (unit - 0.5) + density).clip(-0.5, 0.5))

    def rocks_m(self, x_m: Floats, y_m: Floats) -> Floats:
        """The height of the rocks above the ground, at the nearest texel."""
        row, column = (np.floor(texel).astype(np.intp) % SIDE for texel in self.texel(x_m, y_m))
        rockiness = self.rockiness(x_m, y_m, np.zeros(1))
        tile = np.rint(rockiness * (len(COVERS) - 1)).astype(np.intp)
        height_m: Floats = self.tiles[tile, row * SIDE + column, RELIEF] * HEIGHT_STEP_M - SAND_M
        return height_m

    def tone(self, x_m: Floats, y_m: Floats) -> Floats:
        """A factor on albedo, near 1, which has nothing to do with the units."""
        return np.exp(0.1 * self._tone(x_m, y_m) + 0.04 * self._stains(x_m, y_m))

    def texel(self, x_m: Floats, y_m: Floats) -> tuple[Floats, Floats]:
        """Row and column in the tiles, warped so that no view repeats with their period."""
        azimuth = math.radians(self.sun_azimuth_deg)
        row_m = x_m * math.cos(azimuth) - y_m * math.sin(azimuth) + self._warp[0](x_m, y_m)
        column_m = -x_m * math.sin(azimuth) - y_m * math.cos(azimuth) + self._warp[1](x_m, y_m)
        return row_m / TEXEL_M, column_m / TEXEL_M

    def sunlight(self, east_slope: Floats, north_slope: Floats) -> Floats:
        """Sunlight on sloping ground, as a multiple of that on level ground."""
        azimuth = math.radians(self.sun_azimuth_deg)
        toward = east_slope * math.sin(azimuth) + north_slope * math.cos(azimuth)
        facing = 1 - toward / math.tan(math.radians(self.sun_elevation_deg))
        lit: Floats = facing.clip(0) / np.sqrt(1 + east_slope**2 + north_slope**2)
        return lit
