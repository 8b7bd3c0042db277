"""What one frame shows: its textons, its filter responses, and whether it is any good."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from postcard.errors import InputError
from postcard.imaging import Pixels
from postcard.science.quality import Condition, assess
from postcard.science.texture import textons as texton_kernels
from postcard.science.texture.bank import RESPONSES
from postcard.science.texture.planes import Values
from postcard.science.texture.region import Cutout, Mask, Region, crop_of, cut_out, region_of
from postcard.science.texture.sweep import Intensity, Samples, tiles
from postcard.science.view import View

LOG_FLOOR = 0.05
"""Added before the logarithm, as a share of the mean, so that noise in the dark stays small."""
LOG_GAIN = 4.0
"""Gives the logarithm of typical ground a deviation of 1, which Weber's contrast presumes."""

_LEAST_DEVIATION = 1e-30

# Half-cosines (down, along). An odd count along the row is blind to the lens's vignetting.
_SIGNATURE_WAVES = ((1, 1), (1, 3), (2, 1), (2, 3), (0, 5), (3, 1))
SIGNATURE_LENGTH = len(_SIGNATURE_WAVES)


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How pixels become responses, and at which levels from 0 to 1 these are reported.

    Without `log_intensity` each frame is scaled to unit deviation, as in the paper, so a shadow
    changes every response. With it, light is an offset, which the filters ignore.
    """

    log_intensity: bool = False
    quantiles: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if not all(0 <= level <= 1 for level in self.quantiles):
            raise InputError(f"quantiles {list(self.quantiles)} must lie from 0 to 1")


PAPER = Recipe()
DEFAULT = Recipe(log_intensity=True, quantiles=(0.1, 0.25, 0.5, 0.75, 0.9))


@dataclass(frozen=True)
class Measurement:
    """`histogram` (k,) sums to 1. `quantiles` (8, q) are of the normalised responses.

    `signature` (6,) is the layout of light and dark, of length 1, or 0 if the frame is blank.
    Repeats of a view lie close together; unrelated frames hardly ever within 0.15.
    """

    histogram: NDArray[np.float64]
    quantiles: NDArray[np.float64]
    signature: NDArray[np.float64]
    condition: Condition

    @property
    def quality(self) -> float:
        """From 0 (useless) to 1."""
        return self.condition.quality


class Perceiver:
    """Measures grey frames of any size and depth against (k, 8) textons.

    `mask` covers the whole frame at any resolution; True is usable. Masked and NaN pixels have
    no influence. A frame without a usable pixel is measured as a blank one.
    """

    def __init__(
        self, recipe: Recipe, textons: NDArray[Any], view: View, mask: Mask | None = None
    ) -> None:
        self._recipe, self._view, self._mask = recipe, view, _checked_mask(mask, view)
        self._table = texton_kernels.texton_table(np.asarray(textons))
        self._regions: dict[tuple[int, ...], Region] = {}

    def measure(self, grey: Pixels) -> Measurement:
        cutout = cut_out(grey, self._region(grey))
        region, condition = cutout.region, assess(grey, cutout)
        intensity = _intensity(cutout, self._recipe)
        counts = np.zeros((4, len(self._table)), np.int32)
        samples = Samples(region.points, cutout.image.shape[1]) if self._recipe.quantiles else None
        for tile in tiles(intensity):
            texton_kernels.count(tile.nearest(self._table), region.usable[tile.area], counts)
            if samples:
                samples.collect(tile)
        totals = counts.sum(axis=0)
        histogram = totals / totals.sum()
        return Measurement(histogram, self._quantiles(samples), _signature(intensity), condition)

    def texton_map(self, grey: Pixels) -> NDArray[np.int16]:
        """The texton of each pixel of the view, at working resolution; −1 where it is unusable."""
        cutout = cut_out(grey, self._region(grey))
        labels = np.empty(cutout.image.shape, np.int16)
        for tile in tiles(_intensity(cutout, self._recipe)):
            part = labels[tile.area]
            part[:] = tile.nearest(self._table)[: part.shape[0], : part.shape[1]]
        labels[~cutout.region.usable] = -1
        return labels

    def _region(self, grey: Pixels) -> Region:
        region = self._regions.get(_checked_shape(grey))
        if region is None:
            if len(self._regions) >= 4:  # a rover has a few cameras; a folder, any sizes at all
                self._regions.clear()
            region = self._regions[grey.shape] = region_of(grey.shape, self._view, self._mask)
        return region

    def _quantiles(self, samples: Samples | None) -> NDArray[np.float64]:
        if samples is None:
            return np.empty((RESPONSES, 0))
        ordered = np.sort(samples.normalised())
        ranks = [round(level * (ordered.shape[1] - 1)) for level in self._recipe.quantiles]
        return ordered[:, ranks].astype(np.float64)


def sample_responses(
    grey: Pixels, recipe: Recipe, view: View, count: int, seed: int, mask: Mask | None = None
) -> Values:
    """(count, 8) normalised responses at usable pixels, drawn with replacement, for k-means."""
    cutout = cut_out(grey, region_of(_checked_shape(grey), view, _checked_mask(mask, view)))
    usable = cutout.region.usable
    candidates = np.flatnonzero(usable) if cutout.region.masked else usable.size
    samples = Samples(np.random.default_rng(seed).choice(candidates, count), usable.shape[1])
    for tile in tiles(_intensity(cutout, recipe)):
        samples.collect(tile)
    return np.ascontiguousarray(samples.normalised().T)


def _checked_shape(grey: Pixels) -> tuple[int, ...]:
    if grey.ndim != 2 or not grey.size:
        raise InputError(f"pixels of shape {grey.shape} are not a grey image; see imaging.grey")
    return grey.shape


def _checked_mask(mask: Mask | None, view: View) -> Mask | None:
    if mask is None:
        return None
    if mask.ndim != 2 or not (mask.size and mask[crop_of(mask.shape, view)].any()):
        raise InputError(
            "the mask leaves nothing of the view; give a grey image that is white where usable"
        )
    return mask


def _intensity(cutout: Cutout, recipe: Recipe) -> Intensity:
    """May overwrite the cutout's image."""
    image = cutout.image
    if cutout.deviation < _LEAST_DEVIATION:
        return Intensity(image, cutout.mean, 0.0)
    if not recipe.log_intensity:
        return Intensity(image, cutout.mean, 1 / cutout.deviation)
    mean = max(cutout.mean - cutout.black, cutout.deviation / 100)
    image += np.float32(LOG_FLOOR * mean - cutout.black)
    np.maximum(image, np.float32(LOG_FLOOR * mean), out=image)
    return Intensity(np.log(image, out=image), math.log(mean), LOG_GAIN)


def _signature(intensity: Intensity) -> NDArray[np.float64]:
    rows = intensity.image[:: len(intensity.image) // 256 + 1]
    down, along = _signature_waves(*rows.shape)
    layout = ((down @ rows) * along).sum(axis=1, dtype=np.float64) * intensity.gain
    return np.asarray(layout / max(math.hypot(*layout), 1e-3))


@lru_cache(maxsize=4)
def _signature_waves(height: int, width: int) -> tuple[Values, Values]:
    down, along = (
        (np.cos(np.pi * np.outer(counts, np.arange(size) + 0.5) / size) / size).astype(np.float32)
        for counts, size in zip(np.transpose(_SIGNATURE_WAVES), (height, width), strict=True)
    )
    return down, along
