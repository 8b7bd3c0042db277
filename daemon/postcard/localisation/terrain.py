"""Heights around a site, and the horizon that they show from any point."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from postcard.jit import kernel
from postcard.localisation.site import Site
from postcard.science.covariance import Floats
from postcard.science.request import Mask

Heights = NDArray[np.float32]

STEP_SHARE = 0.01  # far off, a ray samples the terrain at this share of its distance
_STEEPEST = 1.5  # terrain is taken to rise at most this fast, so a ray high above it can stride


class Lattice(msgspec.Struct, frozen=True):
    """Square cells. Rows run south and columns east of the first centre, (west_m, north_m)."""

    west_m: float
    north_m: float
    cell_m: float
    rows: int
    columns: int

    @classmethod
    def around(cls, x_m: float, y_m: float, radius_m: float, cell_m: float) -> "Lattice":
        half = math.ceil(radius_m / cell_m)
        return cls(x_m - half * cell_m, y_m + half * cell_m, cell_m, 2 * half + 1, 2 * half + 1)

    def centres(self) -> tuple[Floats, Floats]:
        """x and y of every cell, each (rows, columns)."""
        rows, columns = np.indices((self.rows, self.columns), float)
        return self.west_m + columns * self.cell_m, self.north_m - rows * self.cell_m

    def indices(self, x_m: Floats, y_m: Floats) -> tuple[Floats, Floats]:
        """Fractional row and column."""
        return (self.north_m - y_m) / self.cell_m, (x_m - self.west_m) / self.cell_m

    def part(self, rows: slice, columns: slice) -> "Lattice":
        down, across = range(self.rows)[rows], range(self.columns)[columns]
        west_m = self.west_m + across.start * self.cell_m
        north_m = self.north_m - down.start * self.cell_m
        return Lattice(west_m, north_m, self.cell_m, len(down), len(across))


@dataclass(frozen=True)
class Layer:
    """Heights in metres, NaN where unknown, and the added uncertainty of interpolated voids."""

    lattice: Lattice
    heights: Heights
    doubt_m: NDArray[np.uint8]


class _Frame(NamedTuple):
    """Where a layer lies on the ground, and where it starts among all the heights."""

    west_m: float
    north_m: float
    cells_per_m: float
    last_row: float
    last_column: float
    start: float


class Relief(NamedTuple):
    """A Terrain as kernels take it. Unknown ground is taken to stay below `ceiling_m`."""

    heights: Heights
    near: _Frame
    far: _Frame
    drop_per_m2: float
    top_m: float
    ceiling_m: float


class Horizon(NamedTuple):
    """For each azimuth. `is_open` marks where unknown terrain could well stand higher."""

    elevation_deg: Floats
    distance_m: Floats
    is_open: Mask


@dataclass(frozen=True)
class Terrain:
    """A fine layer around the search area inside a coarser one. All beyond that is unknown.

    `error_m` is the standard deviation of the heights, and `post_m` the spacing of the survey.
    """

    site: Site
    near: Layer
    far: Layer
    error_m: float
    post_m: float

    @cached_property
    def relief(self) -> Relief:
        def frame(at: Lattice, start: int) -> _Frame:
            fields = at.west_m, at.north_m, 1 / at.cell_m, at.rows - 1, at.columns - 1, start
            return _Frame(*map(float, fields))

        heights = np.concatenate([self.near.heights, self.far.heights], None, dtype=np.float32)
        return Relief(
            heights,
            frame(self.near.lattice, 0),
            frame(self.far.lattice, self.near.heights.size),
            drop_per_m2=0.5 / self.site.radius_m,
            top_m=float(np.nanmax(heights)),
            ceiling_m=float(np.nanquantile(self.far.heights, 0.98)),
        )

    def height_m(self, x_m: Floats, y_m: Floats) -> Floats:
        """Interpolated heights at points (n,); NaN where unknown."""
        return _heights(self.relief, np.array(x_m, float), np.array(y_m, float))

    def doubt_m(self, x_m: Floats, y_m: Floats) -> Floats:
        rows, columns = self.far.lattice.indices(x_m, y_m)
        cells = (rows + 0.5).astype(int), (columns + 0.5).astype(int)
        flat = np.ravel_multi_index(cells, self.far.doubt_m.shape, "clip")
        return np.asarray(self.far.doubt_m.ravel()[flat], float)

    def horizon(
        self, x_m: float, y_m: float, eye_m: float, azimuth_deg: Floats, nearest_m: float
    ) -> Horizon:
        """March a ray along each azimuth, from an eye at the absolute height `eye_m`.

        Ground closer than `nearest_m` is passed over. A ray that meets nothing known gives -90°.
        """
        eye = float(x_m), float(y_m), float(eye_m)
        return Horizon(*_march(self.relief, eye, np.radians(azimuth_deg), float(nearest_m)))


def typical_error_m(post_m: float) -> float:
    """The height error to expect of a map: 3 m at 30 m posts, 12 m at 90 m."""
    return max(0.1 * post_m, 0.15 * post_m - 1.5)


@kernel(inline=True)
def find_cell(near: _Frame, far: _Frame, x: float, y: float) -> tuple[int, int, float, float]:
    """The index of a point's cell, the layer's width, and shares across and down (NaN outside)."""
    column, row = (x - near.west_m) * near.cells_per_m, (near.north_m - y) * near.cells_per_m
    at = near
    if not (0 <= column <= at.last_column and 0 <= row <= at.last_row):
        at = far
        column, row = (x - at.west_m) * at.cells_per_m, (at.north_m - y) * at.cells_per_m
        if not (0 <= column <= at.last_column and 0 <= row <= at.last_row):
            return 0, 0, math.nan, math.nan
    top, left = min(np.floor(row), at.last_row - 1), min(np.floor(column), at.last_column - 1)
    width = at.last_column + 1
    return int(at.start + top * width + left), int(width), column - left, row - top


@kernel(inline=True)
def interpolate(heights: Heights, cell: tuple[int, int, float, float]) -> float:
    """Kept free of branches: only then does numba drop the array's costly reference count."""
    above, below, one = np.uint64(cell[0]), np.uint64(cell[0] + cell[1]), np.uint64(1)
    upper = heights[above] + cell[2] * (heights[above + one] - heights[above])
    lower = heights[below] + cell[2] * (heights[below + one] - heights[below])
    return float(upper + cell[3] * (lower - upper))


@kernel(inline=True)
def exit_distance(far: _Frame, x: float, y: float, east: float, north: float) -> float:
    """How far a ray runs before it leaves the far layer."""
    across = far.west_m + far.last_column / far.cells_per_m - x if east > 0 else x - far.west_m
    down = far.north_m - y if north > 0 else y - far.north_m + far.last_row / far.cells_per_m
    return min(across / max(abs(east), 1e-9), down / max(abs(north), 1e-9))


@kernel
def _heights(relief: Relief, x: Floats, y: Floats) -> Floats:
    found = np.empty(len(x))
    for at in range(len(x)):
        found[at] = interpolate(relief.heights, find_cell(relief.near, relief.far, x[at], y[at]))
    return found


@kernel
def _march(
    relief: Relief, eye: tuple[float, float, float], azimuths: Floats, nearest: float
) -> tuple[Floats, Floats, Mask]:
    """The rays advance in turn, so that the processor overlaps their waits for memory."""
    x, y, z = eye
    heights, near, far, drop_per_m2, top_m, ceiling_m = relief
    count, least_step = len(azimuths), 1 / near.cells_per_m
    east, north, end, unknown = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    best, found, reached = np.full(count, -1e3), np.full(count, nearest), np.full(count, nearest)
    for ray in range(count):
        east[ray], north[ray] = math.sin(azimuths[ray]), math.cos(azimuths[ray])
        end[ray] = unknown[ray] = max(nearest, exit_distance(far, x, y, east[ray], north[ray]))
    active, remaining = np.arange(count).astype(np.uint64), count
    while remaining:
        kept = 0
        for slot in range(remaining):
            at = active[slot]
            s = reached[at]
            ground = interpolate(heights, find_cell(near, far, x + east[at] * s, y + north[at] * s))
            level = z + drop_per_m2 * s * s
            sight = level + best[at] * s
            step = max(least_step, STEP_SHARE * s)
            if ground <= sight:
                step = max(step, (sight - ground) / (_STEEPEST - min(best[at], 0.0)))
            elif math.isnan(ground):
                unknown[at] = min(unknown[at], s)
            else:
                best[at], found[at] = (ground - level) / s, s
            reached[at], active[np.uint64(kept)] = s + step, at
            kept += (s + step < end[at]) & ((sight < top_m) | (best[at] < 0))
        remaining = kept
    for share in (-0.5, 0.5, -0.25, 0.25):  # close in on each crest
        for ray in range(count):
            s = max(nearest, found[ray] + share * max(least_step, STEP_SHARE * found[ray]))
            cell = find_cell(near, far, x + east[ray] * s, y + north[ray] * s)
            tangent = (interpolate(heights, cell) - z) / s - drop_per_m2 * s
            if tangent > best[ray]:
                best[ray], found[ray] = tangent, s
    is_open = np.empty(count, np.bool_)
    for ray in range(count):
        is_open[ray] = ceiling_m > z + (best[ray] + drop_per_m2 * unknown[ray]) * unknown[ray]
        best[ray] = math.degrees(math.atan(best[ray]))
    return best, found, is_open
