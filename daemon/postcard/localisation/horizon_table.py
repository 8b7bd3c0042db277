"""The horizon of every cell of a search area at every azimuth, by a convex-hull sweep.

For one azimuth, parallel lines a cell apart are walked from the far end of the map back through
the area, keeping the upper hull of the terrain passed. An eye's horizon is its tangent to that
hull, so a cell costs O(1) instead of a ray. Lowering each height by s²/2R, with s the distance
along the line, turns the body's curvature into a known tilt of s/R.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from postcard.errors import InputError
from postcard.jit import kernel
from postcard.localisation.site import Site
from postcard.localisation.terrain import (
    STEP_SHARE,
    Lattice,
    Relief,
    Terrain,
    exit_distance,
    find_cell,
    interpolate,
)
from postcard.localisation.voids import make_terrain
from postcard.science.covariance import Floats
from postcard.science.request import Mask

Angles = NDArray[np.int16]
Mapper = Callable[[Callable[[int], None], range], Iterable[None]]

UNITS_PER_DEG = 100
MAST_M = 2.0
MAX_CELLS = 1024 * 1024
_BATCH = 24  # azimuths swept before they are transposed into the table together


@dataclass(frozen=True)
class HorizonTable:
    """`angles` is (rows, columns, azimuths), clockwise from the frame's north, in 0.01°.

    An odd angle is open: unknown terrain could stand higher. `known` is (rows, columns), and false
    where the ground itself is unknown.
    """

    terrain: Terrain
    lattice: Lattice
    mast_m: float
    angles: Angles
    known: Mask


class _Lines(NamedTuple):
    """Cell (u, v) lies at start + u·ahead + v·aside; line k passes through v = k + slope·u."""

    start: tuple[float, float]
    ahead: tuple[float, float]
    aside: tuple[float, float]
    slope: float


def build_table(
    terrain: Terrain,
    lattice: Lattice,
    mast_m: float = MAST_M,
    azimuths: int = 360,
    nearest_m: float | None = None,
    mapper: Mapper = map,
) -> HorizonTable:
    """Sweep the terrain. `mapper` may be a thread pool's `map`.

    Ground nearer than `nearest_m` is passed over: by default, ground so near that the map's error
    alone would move it by degrees.
    """
    if not 0 < lattice.rows * lattice.columns <= MAX_CELLS:
        raise InputError(
            f"a table of {lattice.rows}×{lattice.columns} cells is outside the limit of "
            f"{MAX_CELLS:,}; choose a smaller radius or a larger cell"
        )
    if azimuths % _BATCH or not _BATCH <= azimuths <= 1440:
        raise InputError(f"a table cannot have {azimuths} azimuths; choose 360, 720 or 1440")
    nearest_m = blind_distance_m(terrain) if nearest_m is None else nearest_m
    angles = np.empty((lattice.rows, lattice.columns, azimuths), np.int16)
    relief = terrain.relief

    def sweep_batch(first: int) -> None:
        planes = np.empty((_BATCH, lattice.rows, lattice.columns), np.int16)
        for index, plane in enumerate(planes, start=first):
            _sweep_plane(relief, lattice, 360 * index / azimuths, mast_m, nearest_m, plane)
        _interleave(planes.reshape(_BATCH, -1), angles.reshape(-1, azimuths), first)

    for _ in mapper(sweep_batch, range(0, azimuths, _BATCH)):
        pass
    ground_m = terrain.height_m(*(axis.ravel() for axis in lattice.centres()))
    known = np.isfinite(ground_m).reshape(angles.shape[:2])
    return HorizonTable(terrain, lattice, mast_m, angles, known)


def table_from_heights(
    heights_m: NDArray[np.floating],
    cell_m: float,
    *,
    west_m: float | None = None,
    north_m: float | None = None,
    area: Lattice | None = None,
    site: Site | None = None,
    mast_m: float = MAST_M,
    error_m: float | None = None,
) -> HorizonTable:
    """A table from a plain north-up array, NaN where unknown, with no GIS library.

    (west_m, north_m) is the centre of the first cell; by default the array's middle is the origin.
    The table covers `area`, by default every cell.
    """
    rows, columns = heights_m.shape
    west_m = -cell_m * (columns - 1) / 2 if west_m is None else west_m
    north_m = cell_m * (rows - 1) / 2 if north_m is None else north_m
    grid = Lattice(west_m, north_m, cell_m, rows, columns), heights_m.astype(np.float32)
    terrain = make_terrain(site or Site(), grid, grid, cell_m, error_m)
    return build_table(terrain, area or grid[0], mast_m)


def blind_distance_m(terrain: Terrain) -> float:
    """Within this distance a map says nothing useful about the skyline."""
    return max(terrain.post_m, 20 * terrain.error_m)


def _sweep_plane(
    relief: Relief, lattice: Lattice, azimuth_deg: float, mast_m: float, near_m: float, out: Angles
) -> None:
    """Turn the lattice so that the azimuth runs mostly along its last axis, and sweep it."""
    east, north = math.sin(math.radians(azimuth_deg)), math.cos(math.radians(azimuth_deg))
    cell_m, x_m, y_m = float(lattice.cell_m), float(lattice.west_m), float(lattice.north_m)
    if abs(east) >= abs(north):
        if east < 0:
            out, x_m = out[:, ::-1], x_m + (lattice.columns - 1) * cell_m
        ahead = math.copysign(cell_m, east), 0.0
        lines = _Lines((x_m, y_m), ahead, (0.0, -cell_m), -north / abs(east))
    else:
        if north > 0:
            out, y_m = out[::-1], y_m - (lattice.rows - 1) * cell_m
        ahead, out = (0.0, math.copysign(cell_m, north)), out.T
        lines = _Lines((x_m, y_m), ahead, (cell_m, 0.0), east / abs(north))
    tangents, is_open = _sweep(relief, lines, out.shape, float(mast_m), float(near_m))
    halves = np.arctan(tangents, out=tangents)
    halves *= 90 * UNITS_PER_DEG / math.pi
    out[:] = 2 * np.rint(halves, out=halves).astype(np.int16) + is_open


@kernel
def _interleave(planes: Angles, cells: Angles, first: int) -> None:
    """cells[:, first : first + _BATCH] = planes.T, several times as fast."""
    for cell in range(np.uint64(len(cells))):
        for plane in range(_BATCH):
            cells[cell, np.uint64(first + plane)] = planes[plane, cell]


@kernel
def _sweep(
    relief: Relief, lines: _Lines, shape: tuple[int, int], mast: float, nearest: float
) -> tuple[NDArray[np.float32], Mask]:
    width, length = shape
    slope = lines.slope if abs(lines.slope) > 1e-9 else 0.0
    dx, dy = lines.ahead[0] + slope * lines.aside[0], lines.ahead[1] + slope * lines.aside[1]
    step = math.hypot(dx, dy)
    east, north = dx / step, dy / step
    skip = max(1, round(nearest / step))
    first = math.floor(min(0.0, -slope * (length - 1))) - 1
    count = width + math.ceil(abs(slope) * (length - 1)) + 3
    seen = np.full((count, length), np.nan, np.float32)
    seen_open = np.ones((count, length), np.bool_)
    room = length + skip + round(20 / STEP_SHARE)
    along, height, hull = np.empty(room), np.empty(room), np.empty((room, 2))
    for line in range(count):
        k = first + line
        begin, end = 0, length
        if slope:
            low, high = (-1 - k) / slope, (width - k) / slope
            begin = max(0, math.floor(min(low, high)))
            end = min(length, math.ceil(max(low, high)) + 1)
        if begin < end:
            x = lines.start[0] + k * lines.aside[0] + begin * dx
            y = lines.start[1] + k * lines.aside[1] + begin * dy
            ray = x, y, east, north
            samples = _profile(relief, ray, step, end - begin + skip, along, height)
            _tangents(
                (along[:samples], height[:samples]), hull, relief, mast, skip,
                seen[line, begin:end], seen_open[line, begin:end],
            )  # fmt: skip
    return _onto_cells(seen, seen_open, first, slope, width)


@kernel(inline=True)
def _profile(
    relief: Relief,
    ray: tuple[float, float, float, float],
    step: float,
    regular: int,
    along: Floats,
    height: Floats,
) -> int:
    """Sample a line at `regular` even steps, then at growing ones to the edge of the map."""
    x, y, east, north = ray
    heights, near, far, drop_per_m2 = relief[:4]
    end, edge = exit_distance(far, x, y, east, north), regular * step
    least_step = min(step, 1 / near.cells_per_m)
    count, s = 0, 0.0
    while count < regular or (s <= end and count < len(along)):
        ground = interpolate(heights, find_cell(near, far, x + east * s, y + north * s))
        along[count], height[count] = s, ground - drop_per_m2 * s * s
        count += 1
        s += step if count < regular else max(least_step, 0.5 * step, STEP_SHARE * (s - edge))
    return count


@kernel(inline=True)
def _tangents(
    profile: tuple[Floats, Floats],
    hull: Floats,
    relief: Relief,
    mast: float,
    skip: int,
    tangents: NDArray[np.float32],
    is_open: Mask,
) -> None:
    along, height = profile
    one = np.uint64(1)

    def hides(near: np.uint64, s: float, h: float) -> bool:
        """Whether a point of the hull, seen from (s, h), stands above the next one out."""
        far = near - one
        return bool(
            (hull[near, 1] - h) * (hull[far, 0] - s) > (hull[far, 1] - h) * (hull[near, 0] - s)
        )

    size, top, unknown = np.uint64(0), np.uint64(0), along[-1]
    for at in range(len(along) - 1, skip - 1, -1):
        s, h = along[np.uint64(at)], height[np.uint64(at)]
        if math.isnan(h):
            unknown = s
        else:
            while size > one and not hides(size - one, s, h):
                size -= one
            hull[size, 0], hull[size, 1] = s, h
            size += one
        if at - skip < len(tangents):
            eye = np.uint64(at - skip)
            s, h = along[eye], height[eye] + mast
            tangent = -1e3 + 0 * h
            if size:
                top = min(top, size - one)  # the last eye's tangent is seldom far off
                while top + one < size and hides(top + one, s, h):
                    top += one
                while top and not hides(top, s, h):
                    top -= one
                tangent = (hull[top, 1] - h) / (hull[top, 0] - s)
            ceiling = relief.ceiling_m - relief.drop_per_m2 * unknown * unknown
            is_open[eye] = not ceiling <= h + tangent * (unknown - s)
            tangents[eye] = tangent + 2 * relief.drop_per_m2 * s


@kernel(inline=True)
def _onto_cells(
    seen: NDArray[np.float32], seen_open: Mask, first: int, slope: float, width: int
) -> tuple[NDArray[np.float32], Mask]:
    """Interpolate each cell between the two lines that pass it, or take the one that is known."""
    length = seen.shape[1]
    tangents, is_open = np.empty((width, length), np.float32), np.empty((width, length), np.bool_)
    for v in range(width):
        for u in range(length):
            position = v - slope * u - first
            line = np.uint64(position)
            share = position - float(line)
            left, right = seen[line, u], seen[line + np.uint64(1), u]
            if not (left > -100 and right > -100):
                share = 0.0 if left > -100 else 1.0
                left = right = left if left > -100 else right if right > -100 else -1e3
            tangents[v, u] = left + share * (right - left)
            is_open[v, u] = seen_open[np.uint64(line + share + 0.5), u]
    return tangents, is_open
