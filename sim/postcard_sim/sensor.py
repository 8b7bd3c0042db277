"""From radiance to eight bits: automatic exposure, noise and a gamma of 2."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from postcard_sim.splines import Singles

_MEAN_LEVEL = 0.24
_EXPOSURE_SD = 0.08
_FULL_WELL_E = 4000
_READ_NOISE_E = 8
_NORMAL_QUANTILES = ndtri((np.arange(256, dtype=np.float32) + 0.5) / 256)


def expose(radiance: Singles, random: np.random.Generator) -> NDArray[np.uint8]:
    """Meter the whole picture, imperfectly, so that brightness alone tells little of the ground."""
    gain = _MEAN_LEVEL * _FULL_WELL_E * random.lognormal(0, _EXPOSURE_SD) / float(radiance.mean())
    electrons = radiance.clip(0) * gain
    draws = np.frombuffer(random.bytes(radiance.size), np.uint8).reshape(radiance.shape)
    noise = _NORMAL_QUANTILES.take(draws)
    electrons += noise * np.sqrt(electrons + _READ_NOISE_E**2)
    level = np.sqrt(electrons.clip(0, _FULL_WELL_E)) * (255 / _FULL_WELL_E**0.5)
    pixels: NDArray[np.uint8] = (level + 0.5).astype(np.uint8)
    return pixels
