"""Terrain from raw height grids: small voids are bridged, with a doubt; large ones stay unknown."""

import numpy as np
from scipy import ndimage

from postcard.errors import InputError
from postcard.localisation.site import Site
from postcard.localisation.terrain import Heights, Lattice, Layer, Terrain, typical_error_m
from postcard.science.request import Mask

BRIDGED_POSTS = 12  # how far into a void, in survey posts, heights are interpolated
_DOUBT_SLOPE = 0.3  # metres of doubt for each metre from a measured height


def make_terrain(
    site: Site,
    near: tuple[Lattice, Heights],
    far: tuple[Lattice, Heights],
    post_m: float,
    error_m: float | None = None,
) -> Terrain:
    """Heights are in metres, NaN where unknown. `far` covers `near`, and may be the same grid."""
    if not np.isfinite(near[1]).any():
        raise InputError("the map has no heights in the search area; choose another area or map")
    outer = _bridge(*_trim(*far), post_m)
    error_m = typical_error_m(post_m) if error_m is None else error_m
    coarse = Terrain(site, outer, outer, error_m, post_m)
    if near[1] is far[1]:
        return coarse
    lattice, heights = _trim(*near)
    void = np.isnan(heights)
    heights[void] = coarse.height_m(*(axis[void] for axis in lattice.centres()))
    inner = Layer(lattice, heights, np.zeros(heights.shape, np.uint8))
    return Terrain(site, inner, outer, error_m, post_m)


def _trim(lattice: Lattice, heights: Heights) -> tuple[Lattice, Heights]:
    known = np.isfinite(heights)
    boxes = ndimage.find_objects(known.view(np.uint8))
    if not boxes or min(heights[boxes[0]].shape) < 2:
        raise InputError("the map has fewer than 2×2 heights near the search area; use a wider one")
    return lattice.part(*boxes[0]), np.where(known, heights, np.nan)[boxes[0]].astype(np.float32)


def _bridge(lattice: Lattice, heights: Heights, post_m: float) -> Layer:
    void = np.isnan(heights)
    regions, _ = ndimage.label(np.pad(void, 1, constant_values=True))
    holes = void & (regions[1:-1, 1:-1] != regions[0, 0])
    if not holes.any():
        return Layer(lattice, heights, np.zeros(heights.shape, np.uint8))
    depth_m = ndimage.distance_transform_cdt(holes, "chessboard") * lattice.cell_m
    unknown = void & ~holes | (depth_m > BRIDGED_POSTS * post_m)
    filled = np.where(unknown, np.float32("nan"), _relax(heights, holes))
    return Layer(lattice, filled, np.minimum(_DOUBT_SLOPE * depth_m, 255).astype(np.uint8))


def _relax(heights: Heights, holes: Mask) -> Heights:
    """Fill as a thin plate, from coarse to fine, so that slopes run on into peaks and valleys."""
    void = np.isnan(heights)
    rows, columns = heights.shape
    if min(rows, columns) < 8 or not void.any():
        return np.where(void, np.nan_to_num(heights).sum() / max((~void).sum(), 1), heights)
    coarse = _relax(heights[::2, ::2], holes[::2, ::2]).repeat(2, 0).repeat(2, 1)
    padded = np.pad(np.where(void, coarse[:rows, :columns], heights), 2, "edge").astype(np.float32)
    flat, width = padded.ravel(), columns + 4
    free = np.flatnonzero(np.pad(holes, 2))
    sides = np.array([-width, -1, 1, width])
    corners = np.array([-width - 1, -width + 1, width - 1, width + 1])
    stencil = free + np.concatenate([sides, corners, 2 * sides])[:, None]
    weights = np.repeat(np.array([8, -2, -1], np.float32) / 20, 4)
    velocity = np.zeros(len(free), np.float32)
    for _ in range(40):  # Jacobi steps on ∇⁴h = 0, with momentum
        velocity = 0.8 * velocity + 0.8 * (weights @ flat[stencil] - flat[free])
        flat[free] += velocity
    return padded[2:-2, 2:-2]
