"""The paper's perception as it is best written with libraries: the peer of our kernels.

    pipeline = FftPipeline(textons)
    histogram = pipeline.histogram(grey)

Both pipelines see the same pixels as `Perceiver(PAPER, textons, View())`: the foreground half.
"""

from functools import cache

import numpy as np
import scipy.fft

from postcard.science.texture.bank import ORIENTATIONS, RADIUS_PX, WEBER_CONTRAST, mr8_bank

BANK = mr8_bank().astype(np.float32)
BORDER = 2 * RADIUS_PX
TILE_PX = 512 - BORDER
"""Overlap-save tiles keep the transforms in cache, which is faster than one large transform."""


def foreground(grey):
    """The lower half, standardised, with a mirrored border."""
    image = grey[len(grey) // 2 :].astype(np.float32)
    image -= image.mean()
    image /= image.std() or 1
    return np.pad(image, RADIUS_PX, "symmetric")


def maximum_responses(filtered, shape):
    """(8, pixels), contrast-normalised, from the 38 filtered images in turn."""
    responses = np.zeros((8, *shape), np.float32)
    for index, image in enumerate(filtered):
        if index < 6 * ORIENTATIONS:
            largest = responses[index // ORIENTATIONS]
            np.maximum(largest, np.abs(image), out=largest)
        else:
            responses[index - len(BANK)] = image
    responses = responses.reshape(8, -1)
    length = np.sqrt(np.einsum("ij,ij->j", responses, responses)) + np.float32(1e-12)
    responses *= np.log1p(length / np.float32(WEBER_CONTRAST)) / length
    return responses


@cache
def spectra(shape):
    return scipy.fft.rfft2(BANK, shape)


def fft_responses(padded):
    shape = tuple(scipy.fft.next_fast_len(n, real=True) for n in padded.shape)
    spectrum = scipy.fft.rfft2(padded, shape)
    height, width = padded.shape

    def filtered(filter_spectrum):
        rows = scipy.fft.ifft(spectrum * filter_spectrum, axis=0, overwrite_x=True)[BORDER:height]
        return scipy.fft.irfft(rows, shape[1], overwrite_x=True)[:, BORDER:width]

    return maximum_responses(map(filtered, spectra(shape)), (height - BORDER, width - BORDER))


class FftPipeline:
    """float32 FFT with cached filter spectra, then assignment by matrix product."""

    def __init__(self, textons=None):
        self.textons = textons

    def tiles(self, grey):
        padded = foreground(grey)
        for top in range(0, padded.shape[0] - BORDER, TILE_PX):
            for left in range(0, padded.shape[1] - BORDER, TILE_PX):
                tile = padded[top : top + TILE_PX + BORDER, left : left + TILE_PX + BORDER]
                yield fft_responses(tile)

    def responses(self, grey):
        """(pixels, 8), for k-means. This needs no textons."""
        return np.hstack(list(self.tiles(grey))).T

    def histogram(self, grey):
        counts = np.zeros(len(self.textons))
        offsets = (self.textons**2).sum(axis=1) / 2
        for responses in self.tiles(grey):
            for start in range(0, responses.shape[1], 4096):
                scores = responses[:, start : start + 4096].T @ self.textons.T
                scores -= offsets
                counts += np.bincount(scores.argmax(axis=1), minlength=len(counts))
        return counts / counts.sum()


class Filter2dPipeline(FftPipeline):
    """The same with `cv2.filter2D`."""

    def tiles(self, grey):
        import cv2

        image = foreground(grey)[RADIUS_PX:-RADIUS_PX, RADIUS_PX:-RADIUS_PX].copy()
        filtered = (cv2.filter2D(image, -1, each, borderType=cv2.BORDER_REFLECT) for each in BANK)
        yield maximum_responses(filtered, image.shape)
