"""Whether a frame is worth looking at, judged without regard to its bit depth or scaling."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from postcard.imaging import Pixels
from postcard.jit import kernel
from postcard.science.texture.blocks import LANES, ROWS, load, store
from postcard.science.texture.planes import Values
from postcard.science.texture.region import Cutout, Mask

_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_LAGS_PX = (1, 2, 8)
_DETAIL_SIDE_PX = 512
"""Lags grow with frames larger than this, since few lenses are sharp to the pixel."""
_BANDS = 16
_PATCH_PX = 16  # a whole number of blocks on every processor, so that all of them agree

_SHADOW_SHARE_OF_LIT = 0.4
_ROUNDING_NOISE_STEPS = 0.4
_MOST_SENSOR_NOISE = 0.025  # as a share of the lit ground's brightness


@dataclass(frozen=True)
class Condition:
    """Five factors, each from 0 (ruinous) to 1 (fine)."""

    exposed: float = 0.0
    unclipped: float = 0.0
    lit: float = 0.0
    structured: float = 0.0
    sharp: float = 0.0

    @property
    def quality(self) -> float:
        return self.exposed * self.unclipped * self.lit * self.structured * self.sharp


def assess(grey: Pixels, cutout: Cutout) -> Condition:
    """`cutout` was taken from the frame `grey`."""
    ordered, region = cutout.ordered, cutout.region
    darkest, brightest = float(ordered[0]), float(ordered[-1])
    lit = float(ordered[len(ordered) * 85 // 100]) - cutout.black
    if not (lit > 0 and brightest > darkest):
        return Condition()
    step = _grey_step(grey[region.crop]) * region.side_px / max(grey.shape)
    limits = cutout.black + _SHADOW_SHARE_OF_LIT * lit, brightest - 0.03 * (brightest - darkest)
    shadowed, unclipped = ordered.searchsorted(np.array(limits, np.float32)) / len(ordered)
    structured, sharp = _detail(cutout, lit, step)
    return Condition(
        exposed=_ramp(lit / step, 4, 12),
        unclipped=_ramp(unclipped, 0.35, 0.9),
        lit=1 - 0.7 * _ramp(shadowed, 0.15, 0.7),
        structured=structured,
        sharp=sharp,
    )


def _detail(cutout: Cutout, lit: float, step: float) -> tuple[float, float]:
    """Noise varies as much between neighbours as over the frame; blur leaves only the far lag.

    Both tests are ratios, so smooth sand passes as well as bedrock.
    """
    unit = 2 ** max(0, round(math.log2(cutout.region.side_px / _DETAIL_SIDE_PX)))
    if min(cutout.image.shape) < 2 * _LAGS_PX[-1] * unit + _PATCH_PX:  # too small to tell
        return 1.0, 1.0
    finest, near, far = _roughness(cutout, unit, lit).tolist()
    if not sum(near) * sum(far) > 0:
        return 0.0, 0.0
    noise = max(_ROUNDING_NOISE_STEPS * step, min(*finest, _MOST_SENSOR_NOISE * lit))
    # The smoothest direction counts, because motion blurs only one.
    detail = math.sqrt(max(min(near) ** 2 - noise**2, 0))
    return (
        _ramp(cutout.deviation * len(near) / sum(near), 1.05, 1.25),
        _ramp(detail * len(far) / sum(far), 0.15, 0.28),
    )


def _ramp(value: float, bad: float, good: float) -> float:
    return min(max(float(value - bad) / (good - bad), 0.0), 1.0)


def _grey_step(pixels: Pixels) -> float:
    """The least difference between two values: 1 for bytes, and 257 once they are widened."""
    sample = pixels[:: len(pixels) // 24 + 1, :: pixels.shape[1] // 24 + 1]
    return _least_gap(np.sort(sample.astype(np.float32), axis=None))


@kernel
def _least_gap(ordered: Values) -> float:
    least = math.inf
    for n in range(1, len(ordered)):
        if 0 < ordered[n] - ordered[n - 1] < least:
            least = ordered[n] - ordered[n - 1]
    return least


def _roughness(cutout: Cutout, unit: int, lit: float) -> NDArray[np.float64]:
    """(lags, directions): the RMS of image(p + lag) + image(p − lag) − 2 image(p), over √6.

    White noise thus gives its own deviation.
    """
    squares, pixels = _squared_bends(cutout.image, cutout.region.usable, unit, lit)
    return np.asarray(lit * np.sqrt(squares.sum(axis=(2, 3), dtype=float) / (6 * max(pixels, 1))))


@kernel
def _squared_bends(image: Values, usable: Mask, unit: int, lit: float) -> tuple[Values, int]:
    """Blocks of sums of squares, by lag and direction, in units of `lit`; and the pixels summed."""
    height, width = image.shape
    reach = _LAGS_PX[-1] * unit
    squares = np.zeros((len(_LAGS_PX), len(_DIRECTIONS), ROWS, LANES), np.float32)
    pixels = 0
    for y in range(reach, height - reach - ROWS + 1, max(ROWS, height // _BANDS)):
        for left in range(reach, width - reach - _PATCH_PX + 1, _PATCH_PX * unit):
            if not usable[y + ROWS // 2, left + _PATCH_PX // 2]:
                continue
            pixels += ROWS * _PATCH_PX
            for x in range(left, left + _PATCH_PX, LANES):
                centre = load(image, (y, x))
                for i, lag in enumerate(_LAGS_PX):
                    for j, (down, along) in enumerate(_DIRECTIONS):
                        dy, dx = down * lag * unit, along * lag * unit
                        ahead, behind = load(image, (y + dy, x + dx)), load(image, (y - dy, x - dx))
                        bend = (ahead - centre + behind - centre) * (1 / lit)
                        store(squares, (i, j, 0, 0), load(squares, (i, j, 0, 0)) + bend * bend)
    return squares, pixels
