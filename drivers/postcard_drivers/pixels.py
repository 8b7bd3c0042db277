"""The layouts in which cameras and archives keep pixels, turned into grey or RGB."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from postcard.errors import InputError
from postcard.imaging import Image, Pixels, narrow, pack


def from_samples(samples: NDArray[Any]) -> Image:
    """(height, width[, bands]) of any real type. Three bands are RGB; else the first is kept."""
    if not samples.size or samples.dtype.kind not in "biuf":
        raise InputError(f"{samples.shape} samples of {samples.dtype} are not a picture")
    if samples.ndim == 3 and samples.shape[2] != 3:
        samples = samples[..., 0]
    pixels = narrow(samples)
    if pixels.ndim == 2:
        return pack(pixels)
    if pixels.dtype.kind == "f":  # the bus has no colour in floating point
        with np.errstate(over="ignore", invalid="ignore"):
            return pack(pixels.mean(axis=2))
    return pack(np.stack([pixels[..., band] for band in range(3)], axis=2))


def demosaic(mosaic: Pixels, pattern: str) -> Pixels:
    """Interpolate, bilinearly, a Bayer mosaic whose first cell reads `pattern`, such as rggb."""
    height, width = mosaic.shape
    padded = np.pad(mosaic, 1, "reflect").astype(np.uint32)
    rgb = np.empty((height, width, 3), mosaic.dtype)
    for row, column in np.ndindex(2, 2):
        for band, colour in enumerate("rgb"):
            offsets = [
                (down, across)
                for down, across in np.ndindex(3, 3)
                if pattern[(row + down - 1) % 2 * 2 + (column + across - 1) % 2] == colour
            ]
            nearest = [
                padded[row + down : height + down : 2, column + across : width + across : 2]
                for down, across in ([(1, 1)] if (1, 1) in offsets else offsets)
            ]
            rgb[row::2, column::2, band] = sum(nearest, len(nearest) // 2) // len(nearest)
    return rgb


def from_yuv(luma: Pixels, blue: Pixels, red: Pixels) -> Pixels:
    """RGB by ITU-R BT.601 in studio range. The two chroma planes may be coarser than the luma."""

    def spread(chroma: Pixels) -> NDArray[np.float32]:
        for axis, size in enumerate(luma.shape):
            chroma = chroma.repeat(-(-size // chroma.shape[axis]), axis)
        return chroma[: luma.shape[0], : luma.shape[1]].astype(np.float32) - np.float32(128)

    y = (np.maximum(luma, 16).astype(np.float32) - 16) * 1.164 + 0.5
    u, v = spread(blue), spread(red)
    rgb = np.stack([y + 1.596 * v, y - 0.391 * u - 0.813 * v, y + 2.018 * u], axis=2)
    return rgb.clip(0, 255).astype(np.uint8)
