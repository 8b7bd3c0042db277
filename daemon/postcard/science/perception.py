"""What one frame shows: its textons, its filter responses, and whether it is any good."""

from dataclasses import dataclass

import msgspec
import numpy as np
import PIL.Image
import scipy.fft
from numpy.typing import NDArray

from postcard.imaging import Pixels
from postcard.science.texture.bank import WEBER_CONTRAST, mr8_bank
from postcard.science.view import View


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`quantiles` are the levels, from 0 to 1, at which each response is reported."""

    log_intensity: bool = False
    quantiles: tuple[float, ...] = ()


PAPER = Recipe()
DEFAULT = Recipe(log_intensity=True, quantiles=(0.1, 0.25, 0.5, 0.75, 0.9))


@dataclass(frozen=True)
class Measurement:
    histogram: NDArray[np.float64]
    quantiles: NDArray[np.float64]
    quality: float
    signature: NDArray[np.float64]


_SPECTRA = {}


def _responses(grey, recipe, view, mask):
    picture = PIL.Image.fromarray(np.nan_to_num(grey.astype(np.float32), posinf=0, neginf=0))
    if view.max_side_px and max(grey.shape) > view.max_side_px:
        size = [max(1, round(n * view.max_side_px / max(grey.shape))) for n in picture.size]
        picture = picture.resize(size, PIL.Image.Resampling.BOX)
    width, height = picture.size
    left, top, right, bottom = view.roi
    crop = np.s_[
        int(top * height) : int(np.ceil(bottom * height)),
        int(left * width) : int(np.ceil(right * width)),
    ]
    image = np.asarray(picture)[crop]
    if recipe.log_intensity:
        image = 4 * np.log(image.clip(0) + 0.05 * abs(image.mean()) + 1e-20)
    image = (image - image.mean()) / (1 if recipe.log_intensity else image.std() or 1)
    padded = np.pad(image, 24, "symmetric")
    shape = tuple(scipy.fft.next_fast_len(n, True) for n in padded.shape)
    if shape not in _SPECTRA:
        _SPECTRA[shape] = scipy.fft.rfft2(mr8_bank().astype(np.float32), shape)
    full = scipy.fft.irfft2(_SPECTRA[shape] * scipy.fft.rfft2(padded, shape), shape)
    full = full[:, 48 : padded.shape[0], 48 : padded.shape[1]].reshape(38, -1)
    responses = np.vstack([np.abs(full[:36]).reshape(6, 6, -1).max(axis=1), full[36:]]).T
    length = np.linalg.norm(responses, axis=1, keepdims=True) + 1e-12
    responses = responses * (np.log1p(length / WEBER_CONTRAST) / length)
    if mask is not None:
        usable = np.asarray(PIL.Image.fromarray(mask).resize(picture.size))[crop].ravel()
        responses = responses[usable] if usable.any() else responses
    return responses, image


def sample_responses(grey: Pixels, recipe, view, count, seed, mask=None):
    responses, _ = _responses(grey, recipe, view, mask)
    return responses[np.random.default_rng(seed).integers(len(responses), size=count)]


class Perceiver:
    def __init__(self, recipe, textons, view, mask=None):
        self._recipe, self._textons, self._view, self._mask = recipe, textons, view, mask

    def measure(self, grey: Pixels) -> Measurement:
        responses, image = _responses(grey, self._recipe, self._view, self._mask)
        scores = responses @ self._textons.T - (self._textons**2).sum(axis=1) / 2
        counts = np.bincount(scores.argmax(axis=1), minlength=len(self._textons))
        quantiles = np.quantile(responses[::7], self._recipe.quantiles, axis=0).T
        layout = np.asarray(PIL.Image.fromarray(image).resize((2, 2), PIL.Image.Resampling.BOX))
        return Measurement(
            counts / counts.sum(), quantiles, float(image.any()), layout.ravel().astype(float)
        )
