"""Perception by its definition, in float64: the oracle for the kernels' tests and trial."""

import numpy as np
from scipy.cluster.vq import vq
from scipy.signal import fftconvolve

from postcard.science.texture.bank import mr8_bank


def exact_responses(image, log_intensity):
    """(pixels, 8) for every pixel of the image."""
    image = image.astype(np.float64)
    image = 4 * np.log(image + 0.05 * image.mean()) if log_intensity else image / image.std()
    padded = np.pad(image, 24, "symmetric")
    filtered = fftconvolve(padded[None], mr8_bank(), "valid", axes=(1, 2)).reshape(38, -1)
    responses = np.vstack([np.abs(filtered[:36]).reshape(6, 6, -1).max(axis=1), filtered[36:]]).T
    length = np.linalg.norm(responses, axis=1, keepdims=True)
    return responses * np.log1p(length / 0.03) / length


def agreement(perceiver, textons, grey, exact):
    """The share of pixels given the texton nearest to `exact`, and the histograms' L1 distance."""
    labels = vq(exact, textons.astype(np.float64))[0]
    histogram = np.bincount(labels, minlength=len(textons)) / len(labels)
    same = np.mean(perceiver.texton_map(grey).ravel() == labels)
    return same, np.abs(perceiver.measure(grey).histogram - histogram).sum()
