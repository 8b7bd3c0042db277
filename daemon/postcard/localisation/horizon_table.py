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
_BATCH = 24  # azimuths swept by one task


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
    """Cell (u, v) lies at start + u·ahead + v·aside; line k passes through v = k + slope·u.

    In a flattened plane of the table, that cell's index is `indexing` · (1, u, v).
    """

    start: tuple[float, float]
    ahead: tuple[float, float]
    aside: tuple[float, float]
    slope: float
    length: int
    width: int
    indexing: tuple[int, int, int]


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
    # Each row first holds its cells azimuth by azimuth, and is then transposed within the cache.
    relief, planes = terrain.relief, angles.reshape(lattice.rows, azimuths, lattice.columns)

    def sweep_batch(first: int) -> None:
        plane = np.empty(lattice.rows * lattice.columns, np.int16)
        for index in range(first, first + _BATCH):
            lines = _lines(lattice, 360 * index / azimuths)
            _sweep(relief, lines, float(mast_m), float(nearest_m), plane)
            planes[:, index] = plane.reshape(lattice.rows, lattice.columns)

    def transpose(row: int) -> None:
        angles[row] = planes[row].copy().T

    for task, parts in (sweep_batch, range(0, azimuths, _BATCH)), (transpose, range(lattice.rows)):
        for _ in mapper(task, parts):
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


def _lines(lattice: Lattice, azimuth_deg: float) -> _Lines:
    """Turn the lattice so that the azimuth runs mostly along u."""
    east, north = math.sin(math.radians(azimuth_deg)), math.cos(math.radians(azimuth_deg))
    cell_m, rows, columns = float(lattice.cell_m), int(lattice.rows), int(lattice.columns)
    if abs(east) >= abs(north):
        row, column, sign = (0, 0, 1) if east > 0 else (0, columns - 1, -1)
        ahead, aside, slope = (sign * cell_m, 0.0), (0.0, -cell_m), -north / abs(east)
        length, width, indexing = columns, rows, (column, sign, columns)
    else:
        row, column, sign = (rows - 1, 0, 1) if north > 0 else (0, 0, -1)
        ahead, aside, slope = (0.0, sign * cell_m), (cell_m, 0.0), east / abs(north)
        length, width, indexing = rows, columns, (row * columns, -sign * columns, 1)
    start = lattice.west_m + column * cell_m, lattice.north_m - row * cell_m
    return _Lines(start, ahead, aside, slope if abs(slope) > 1e-9 else 0.0, length, width, indexing)


@kernel
def _sweep(relief: Relief, lines: _Lines, mast: float, nearest: float, plane: Angles) -> None:
    """Walk the lines in order, and fill in the cells between each and the one before."""
    start, ahead, aside, slope, length, width, indexing = lines
    dx, dy = ahead[0] + slope * aside[0], ahead[1] + slope * aside[1]
    step = math.hypot(dx, dy)
    skip = max(1, round(nearest / step))
    room = length + skip + round(20 / STEP_SHARE)
    along, height, hull = np.empty(room), np.empty(room), np.empty((room, 2))
    seen, is_open = np.zeros((2, length), np.float32), np.zeros((2, length), np.bool_)
    # At u, the cell between lines k and k + 1 is v = k + shift[u], at share[u] of the way across.
    shift, share = np.empty(length, np.int64), np.empty(length, np.float32)
    for u in range(length):
        shift[u] = math.ceil(slope * u)
        share[u] = shift[u] - slope * u
    angles = np.empty(length, np.int16)
    for k in range(-max(shift[-1], 0), width - min(shift[-1], 0) + 1):
        begin, end = 0, length
        if slope:
            low, high = (-1 - k) / slope, (width - k) / slope
            begin = max(0, math.floor(min(low, high)))
            end = min(length, math.ceil(max(low, high)) + 1)
        x, y = start[0] + k * aside[0] + begin * dx, start[1] + k * aside[1] + begin * dy
        ray = x, y, dx / step, dy / step
        samples = _profile(relief, ray, step, end - begin + skip, along, height)
        before, this = ~k & 1, k & 1
        _tangents(
            (along[:samples], height[:samples]), hull, relief, mast, skip,
            seen[this, begin:end], is_open[this, begin:end],
        )  # fmt: skip
        for u in range(np.uint64(begin), np.uint64(end)):
            tangents = seen[before, u], seen[this, u]
            angles[u] = _between(tangents, (is_open[before, u], is_open[this, u]), share[u])
        for u in range(np.uint64(begin), np.uint64(end)):
            v = k - 1 + shift[u]
            if 0 <= v < width:
                cell = indexing[0] + np.int64(u) * indexing[1] + v * indexing[2]
                plane[np.uint64(cell)] = angles[u]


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
    least_step = max(0.5 * step, min(step, 1 / near.cells_per_m))
    for at in range(regular):
        along[at] = at * step
    count, s = regular, (regular - 1) * step
    while count < len(along) and (s := s + max(least_step, STEP_SHARE * (s - edge))) <= end:
        along[count] = s
        count += 1
    cells, shares = np.empty((2, count), np.int64), np.empty((2, count))
    for at in range(count):  # kept apart from the loads, so that it compiles to vectors
        cell = find_cell(near, far, x + east * along[at], y + north * along[at])
        cells[0, at], cells[1, at], shares[0, at], shares[1, at] = cell
    for at in range(count):
        cell = cells[0, at], cells[1, at], shares[0, at], shares[1, at]
        height[at] = interpolate(heights, cell) - drop_per_m2 * along[at] * along[at]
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
def _between(
    tangents: tuple[np.float32, np.float32], is_open: tuple[bool, bool], share: np.float32
) -> int:
    """A cell's entry, interpolated between two lines, or taken from the one that is known."""
    left, right = tangents
    has_left, has_right = left > -100, right > -100
    tangent = left if has_left else right if has_right else np.float32(-1e3)
    tangent = left + share * (right - left) if has_left & has_right else tangent
    nearer = is_open[1] if (not has_left) | has_right & (share >= 0.5) else is_open[0]
    halves = np.rint(_arctan(tangent) * np.float32(90 * UNITS_PER_DEG / math.pi))
    return 2 * int(np.int32(halves)) + nearer


@kernel(inline=True)
def _arctan(tangent: np.float32) -> np.float32:
    """A polynomial good to 0.001°. Unlike the library's call, it compiles to vectors."""
    small = min(abs(tangent), np.float32(1) / abs(tangent))
    series = np.float32(0)
    for term in (0.0208351, -0.0851330, 0.1801410, -0.3302995, 0.9998660):
        series = series * small * small + np.float32(term)
    angle = np.float32(math.pi / 2) - series * small if abs(tangent) > 1 else series * small
    return -angle if tangent < 0 else angle
