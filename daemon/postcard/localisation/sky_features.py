"""What the sky's lower edge looks like: measurements at every boundary between two rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from postcard.imaging import Pixels
from postcard.jit import kernel

Singles = NDArray[np.float32]
Indices = NDArray[np.intp]

WORKING_PIXELS = 200_000
_FILL_EDGE, _FILL_MEAN = 0.2, 0.03
_FAINT = 0.003
_GLARE = 100.0  # times white; sums of anything brighter would lose all precision
_REACH = 48
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [0.7, 0, -0.7], [-0.4, 0.8, -0.4]], np.float32)


@dataclass(frozen=True)
class Scene:
    """An image reduced by `factor`: (3, height, width) lightness and two opponent colours.

    White is near 1. `grain` is the size of the finest detail, much of which reduction loses. In
    each column, rows from `top` up to `bottom` hold picture and not black fill.
    """

    channels: Singles
    grain: Singles
    factor: int
    top: Indices
    bottom: Indices


def reduce_scene(pixels: Pixels, working_pixels: float = WORKING_PIXELS) -> Scene:
    height, width = pixels.shape[:2]
    factor = max(1, min(round(math.sqrt(height * width / working_pixels)), height, width))
    planes = np.atleast_3d(pixels)[: height - height % factor, : width - width % factor]
    # Detail is measured at no more than twice the working size, which bounds memory and time.
    first = factor // 2 if factor % 2 == 0 else factor if factor > 3 else 1
    planes = np.nan_to_num(_block_means(planes, first), copy=False, posinf=0, neginf=0)
    planes = planes.clip(-1e15, 1e15)
    mix = _OPPONENTS if planes.shape[2] == 3 else np.eye(3, 1, dtype=np.float32)
    detail = np.abs(ndimage.laplace(planes @ mix[0], mode="nearest"))
    channels = np.tensordot(mix, _block_means(planes, factor // first), (1, 2))
    white = float(np.quantile(channels[0, ::2, ::2], 0.99))
    gain = 1 / white if white > 1e-20 else 1
    channels = (channels * gain).clip(-_GLARE, _GLARE)
    grain = (_block_means(detail, factor // first) * gain).clip(0, _GLARE)
    top = _fill_depth(channels[0])
    bottom = np.maximum(top, channels.shape[1] - _fill_depth(channels[0, ::-1]))
    return Scene(channels, grain, factor, top, bottom)


def _block_means(planes: Pixels, side: int) -> Singles:
    share = np.float32(1 / side**2)
    rows = np.asarray(sum(planes[k::side] * share for k in range(side)), np.float32)
    return np.asarray(sum(rows[:, k::side] for k in range(side)))


def _fill_depth(lightness: Singles) -> Indices:
    """Rows of black that end abruptly, as around a mosaic, and the row that blends with them."""
    lit = lightness > _FILL_EDGE
    depth = np.where(lit.any(axis=0), lit.argmax(axis=0), len(lit))
    rows = (depth - np.arange(2, 7)[:, None]).clip(0)
    before = np.take_along_axis(lightness, rows, axis=0).mean(axis=0)
    is_fill = (depth > 0) & ((before < _FILL_MEAN) | (depth == 1))
    return np.where(is_fill, np.minimum(depth + 1, len(lit)), 0)


def edge_strength(scene: Scene) -> Singles:
    """(height, width) size of the colour gradient, which is blind to the edge of the fill."""
    return _gradients(_extend(scene, scene.channels))[0]


def first_edge_scores(scene: Scene) -> Singles:
    """(height + 1, width) log odds, by how far each edge outdoes the noise and all edges above."""
    strength = _gradients(ndimage.gaussian_filter(scene.channels, (0, 0.7, 0.7)))[0]
    noise = 3 * np.median(strength[: 2 + len(strength) // 30]) + 3 * _FAINT
    here = np.maximum(_shift(strength, -1) + _shift(strength, 0), _FAINT) / 2
    # A steep edge is spread down its column, so it is measured against what lies before its ramp.
    rising = np.diff(here, axis=0, prepend=here[:1]) > 0
    above = np.maximum(_shift(np.maximum.accumulate(here * ~rising), -2)[:-1], noise)
    crest = here / ndimage.maximum_filter1d(here, 5, axis=0)
    return np.asarray(6 * np.log(here / above * crest**2), np.float32)


def boundary_features(scene: Scene) -> Iterator[Singles]:
    """Planes of (height + 1, width), in which row r describes the boundary above pixel row r."""
    channels = _extend(scene, scene.channels)
    strength, sideways, grain = (_extend(scene, x) for x in (*_gradients(channels), scene.grain))
    rows = np.arange(channels.shape[1] + 1)[:, None]
    depth = (rows - scene.top).clip(0).astype(np.float32)
    yield (depth == 0).astype(np.float32)
    yield (rows >= scene.bottom).astype(np.float32)
    yield np.log1p(depth.clip(0, 60))
    yield from _colour_features(channels, scene.top)
    for texture in strength, sideways, grain:
        yield from _texture_features(_size(texture))
    yield from _route_features(strength, depth)


def _colour_features(channels: Singles, top: Indices) -> Iterator[Singles]:
    for channel, spans in zip(channels, ((1, 2, 5, 14, 40), (2, 10), (2, 10)), strict=True):
        bands = _Bands(_widen(channel, 3))
        for span in spans:
            yield _signed(bands.above(0, span) - bands.below(0, span))
        above, below = bands.above(1, 4), bands.below(1, 4)
        yield above
        yield _signed(above - bands.above(4, 10))
        yield _signed(below - bands.below(4, 10))
        crown = _widen(bands.below(0, 4)[top, np.arange(len(top))], 31)
        yield _signed(above - crown)
        yield _signed(bands.below(2, 16) - crown)
        yield _signed(bands.below(16, 40) - above)
    lightness = _widen(channels[0], 3)
    wide = _Bands(_widen(lightness, 15))
    yield _signed(wide.above(0, 3) - wide.below(0, 3))
    yield _size(_shift(np.maximum.accumulate(lightness) - lightness, -2))
    yield _size(_shift(lightness - np.minimum.accumulate(lightness), -2))
    yield _shift(np.maximum.accumulate(lightness[::-1])[::-1] - lightness, -2)
    for rows in 7, 31:
        darkest = _shift(ndimage.minimum_filter1d(lightness, rows, axis=0), rows // 2 + 1)
        yield _signed(_shift(lightness, -2) - darkest)
        lightest = _shift(ndimage.maximum_filter1d(lightness, rows, axis=0), rows // 2 + 1)
        yield _signed(_shift(lightness, -2) - lightest)
    yield np.broadcast_to(_size(np.abs(channels[1:]).mean()), (len(lightness) + 1, len(top)))


def _texture_features(texture: Singles) -> Iterator[Singles]:
    narrow, wide = _Bands(_widen(texture, 3)), _Bands(_widen(texture, 21))
    yield narrow.above(-1, 1)
    yield narrow.above(2, 5)
    yield narrow.below(2, 5)
    yield wide.above(3, 14)
    yield wide.below(3, 14)
    yield _shift(ndimage.minimum_filter1d(_widen(texture, 9), 21, axis=0), 12)
    yield wide.below(14, _REACH)
    yield wide.above(14, _REACH)


def _route_features(strength: Singles, depth: Singles) -> Iterator[Singles]:
    """The edges that lie between the top of the picture and here: sky has few, and weak."""
    smooth = _widen(strength, 3)
    yield _size(_shift(ndimage.maximum_filter1d(smooth, 7, axis=0), 0))
    yield _size(_shift(np.maximum.accumulate(smooth[::-1])[::-1], 3))
    outside = depth[1:] == 0
    smooth[outside] = 0
    highest = _size(np.maximum.accumulate(smooth))
    yield _shift(highest, -3)
    yield _shift(_widen(highest, 41), -4)
    yield _size(_shift(np.cumsum(smooth, axis=0) / (depth[1:] + 1), -3))
    barrier, toll = _flood(np.where(outside, 0, strength))
    for route in _size(barrier), _size(toll):
        yield from (_shift(route, rows) for rows in (-3, 2, 10))
        yield _shift(np.minimum.accumulate(route[::-1])[::-1], 3)
        yield _shift(ndimage.minimum_filter1d(route, 11, axis=0), 8)
    typical = _size(np.median(barrier[-1]))
    yield np.broadcast_to(typical, depth.shape)


@kernel
def _flood(strength: Singles) -> tuple[Singles, Singles]:
    """Over paths down and sideways from the top: the least highest edge, and least sum of edges."""
    barrier, toll = strength.copy(), strength.copy()
    height, width = strength.shape
    for i in range(1, height):
        for j in range(width):
            barrier[i, j] = max(strength[i, j], barrier[i - 1, j])
            toll[i, j] = strength[i, j] + toll[i - 1, j]
        for first, end, step in ((1, width, 1), (width - 2, -1, -1)):
            for j in range(first, end, step):
                barrier[i, j] = min(barrier[i, j], max(strength[i, j], barrier[i, j - step]))
                toll[i, j] = min(toll[i, j], strength[i, j] + toll[i, j - step] + _FAINT / 4)
    return barrier, toll


class _Bands:
    """Means over the rows from `near` to `far` away from each boundary."""

    def __init__(self, plane: Singles) -> None:
        padded = np.pad(plane, ((_REACH + 1, _REACH), (0, 0)), "edge")
        self._sums, self._count = np.cumsum(padded, axis=0), len(plane) + 1

    def below(self, near: int, far: int) -> Singles:
        ends = self._sums[_REACH + far :][: self._count]
        return (ends - self._sums[_REACH + near :][: self._count]) / np.float32(far - near)

    def above(self, near: int, far: int) -> Singles:
        return self.below(-far, -near)


def _gradients(channels: Singles) -> tuple[Singles, Singles]:
    """The size of the gradient, and of its sideways part."""
    padded = np.pad(channels, ((0, 0), (1, 1), (1, 1)), "edge")
    down, across = padded[:, 2:] - padded[:, :-2], padded[:, :, 2:] - padded[:, :, :-2]
    down = ((down[:, :, 2:] + down[:, :, :-2] + 2 * down[:, :, 1:-1]) ** 2).sum(axis=0)
    across = ((across[:, 2:] + across[:, :-2] + 2 * across[:, 1:-1]) ** 2).sum(axis=0)
    return np.sqrt(down + across) / 4, np.sqrt(across) / 4


def _extend(scene: Scene, planes: Singles) -> Singles:
    """Replace the fill by the nearest picture in its column."""
    height, width = planes.shape[-2:]
    rows = np.arange(height)[:, None].clip(scene.top, scene.bottom - 1).clip(0, height - 1)
    flat: Singles = planes.reshape(*planes.shape[:-2], -1)
    return np.asarray(flat.take(rows * width + np.arange(width), axis=-1))


def _shift(plane: Singles, rows: int) -> Singles:
    return plane.take(np.arange(len(plane) + 1) + rows, axis=0, mode="clip")


def _widen(plane: Singles, columns: int) -> Singles:
    widened: Singles = ndimage.uniform_filter1d(plane, columns, mode="nearest")
    return widened


def _size(values: Singles) -> Singles:
    return np.log(np.abs(values) * np.float32(1 / _FAINT) + 1)


def _signed(values: Singles) -> Singles:
    return np.copysign(_size(values), values)
