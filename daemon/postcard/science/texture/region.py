"""The pixels that a view takes from a frame: cropped, shrunk, with the gaps painted over."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from postcard.imaging import Pixels
from postcard.jit import kernel
from postcard.science.texture.planes import Values
from postcard.science.view import View

Mask = NDArray[np.bool_]
Indices = NDArray[np.int64]

SPREAD_POINTS = 2048

_NO_DATA = 1e30  # archives mark missing floats with values near the largest there is
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Region:
    """Where a view lies in frames of one size.

    `usable` has the shape of the region at working resolution. `points` are flat indices of
    usable pixels, evenly spread. `side_px` is the whole frame's longer side at that resolution.
    """

    crop: tuple[slice, slice]
    side_px: int
    usable: Mask
    points: Indices
    masked: bool = False

    def without(self, unusable: Mask) -> "Region":
        usable = self.usable & ~unusable
        candidates = np.flatnonzero(usable)
        points = candidates[_spread(len(candidates))]
        return replace(self, usable=usable, points=points, masked=len(candidates) < usable.size)


@dataclass(frozen=True)
class Cutout:
    """A frame's region as a new image, less any missing pixels.

    `ordered` are the values at the region's points, sorted.
    """

    image: Values
    region: Region
    ordered: Values
    mean: float
    deviation: float

    @property
    def black(self) -> float:
        """Zero, unless the values run below it and so cannot be brightnesses."""
        return min(float(self.ordered[len(self.ordered) // 100]), 0.0)


def crop_of(shape: tuple[int, ...], view: View) -> tuple[slice, slice]:
    left, top, right, bottom = view.roi
    return _span(top, bottom, shape[0]), _span(left, right, shape[1])


def region_of(shape: tuple[int, ...], view: View, mask: Mask | None) -> Region:
    crop = crop_of(shape, view)
    side_px = min(max(shape), view.max_side_px or max(shape))
    size = [max(1, round((span.stop - span.start) * side_px / max(shape))) for span in crop]
    region = Region(crop, side_px, np.ones(size, np.bool_), _spread(math.prod(size)))
    if mask is None:
        return region
    nearest = (
        (2 * np.arange(span.start, span.stop) + 1) * mask_side // (2 * side)
        for span, mask_side, side in zip(crop, mask.shape, shape, strict=True)
    )
    hidden = mask[np.ix_(*nearest)] == 0
    return region.without(_resized(hidden.view(np.uint8), size) > 0)


def cut_out(grey: Pixels, region: Region) -> Cutout:
    """Unusable pixels are painted with their surroundings, so they leave no trace in any filter.

    Where none is usable, the result is a black image.
    """
    image = _resized(grey[region.crop], list(region.usable.shape))
    if grey.dtype.kind == "f":
        present = np.abs(image) < _NO_DATA
        region = region if present.all() else region.without(~present)
    if not len(region.points):
        image[:] = 0
        region = Region(region.crop, region.side_px, ~region.usable, _spread(image.size))
    if region.masked:
        _paint_over(image, region.usable)
    values = image.ravel()
    return Cutout(image, region, np.sort(values.take(region.points)), *_moments(values))


def _span(start: float, stop: float, size: int) -> slice:
    """The pixels that the fractions touch, of which there is at least one."""
    first = min(math.floor(start * size + 1e-9), size - 1)
    return slice(first, max(math.ceil(stop * size - 1e-9), first + 1))


def _spread(total: int) -> Indices:
    """One index in each of equal shares of `total`, placed so that they form no pattern."""
    steps = np.arange(min(total, SPREAD_POINTS))
    return np.asarray((steps + steps * _GOLDEN % 1) * total / max(len(steps), 1), np.int64)


def _resized(pixels: NDArray[Any], size: list[int]) -> Values:
    if list(pixels.shape) == size:
        return pixels.astype(np.float32, order="C")
    native = pixels.dtype if pixels.dtype in (np.uint8, np.uint16) else np.float32
    source = np.ascontiguousarray(pixels, native).view()
    source.flags.writeable = False  # one signature, whether or not the caller's array is writable
    image = np.empty(size, np.float32)
    _shrink(source, image)
    return image


@kernel
def _shrink(source: NDArray[Any], target: Values) -> None:
    """Each target pixel is the mean of the area that it covers."""
    (height, width), (rows, columns) = source.shape, target.shape
    line = np.empty(width, np.float32)
    for row in range(rows):
        line[:] = 0
        start, stop = row * height, (row + 1) * height
        for y in range(start // rows, (stop - 1) // rows + 1):
            share = np.float32((min(stop, (y + 1) * rows) - max(start, y * rows)) / height)
            for x in range(width):
                line[x] += share * np.float32(source[y, x])
        x = 0
        for column in range(columns):
            total, start, stop = 0.0, column * width, (column + 1) * width
            while start < stop:
                end = min(stop, (x + 1) * columns)
                total += line[x] * (end - start)
                x += end == (x + 1) * columns
                start = end
            target[row, column] = total / width


@kernel
def _moments(values: Values) -> tuple[float, float]:
    """The mean and the deviation, which is exactly 0 for a constant."""
    first, total, squares = np.float64(values[0]), 0.0, 0.0
    for n in range(len(values)):
        difference = np.float64(values[n]) - first
        total, squares = total + difference, squares + difference * difference
    mean = total / len(values)
    return first + mean, math.sqrt(max(squares / len(values) - mean * mean, 0.0))


def _paint_over(image: Values, known: Mask) -> None:
    """Give each unknown pixel the value of the smallest square around it that knows one."""
    shape = [(side + 1) // 2 for side in image.shape]
    means, any_known = np.empty(shape, np.float32), np.empty(shape, np.bool_)
    _known_means(image, known, means, any_known)
    if not any_known.all():
        _paint_over(means, any_known)
    _fill_from(means, image, known)


@kernel
def _known_means(image: Values, known: Mask, means: Values, any_known: Mask) -> None:
    last_y, last_x = image.shape[0] - 1, image.shape[1] - 1
    for row in range(means.shape[0]):
        for column in range(means.shape[1]):
            total, count = np.float32(0), 0
            for corner in range(4):
                y, x = min(2 * row + corner // 2, last_y), min(2 * column + corner % 2, last_x)
                if known[y, x]:
                    total, count = total + image[y, x], count + 1
            means[row, column] = total / np.float32(count)
            any_known[row, column] = count > 0


@kernel
def _fill_from(means: Values, image: Values, known: Mask) -> None:
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            if not known[y, x]:
                image[y, x] = means[y >> 1, x >> 1]
