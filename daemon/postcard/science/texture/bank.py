"""The MR8 filter bank of Varma and Zisserman (IJCV 62, 2005), by its definition.

38 filters give 8 responses: edges at three scales, bars at three scales (each the largest
magnitude over six orientations), a Gaussian, and a Laplacian of Gaussian.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

RADIUS_PX = 24
SCALES_PX = (1, 2, 4)
ORIENTATIONS = 6
ELONGATION = 3
ROUND_SCALE_PX = 10
RESPONSES = 8
WEBER_CONTRAST = 0.03
"""A response vector of length L is rescaled to length log(1 + L / WEBER_CONTRAST)."""


@cache
def mr8_bank() -> NDArray[np.float64]:
    """(38, 49, 49): edges and bars by scale, then orientation; then the two round filters.

    Each has a sum of 0 and an absolute sum of 1.
    """
    y, x = np.mgrid[-RADIUS_PX : RADIUS_PX + 1, -RADIUS_PX : RADIUS_PX + 1]
    edges, bars = [], []
    for scale in SCALES_PX:
        for angle in np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS:
            along = (x * np.cos(angle) + y * np.sin(angle)) / (ELONGATION * scale)
            across = (y * np.cos(angle) - x * np.sin(angle)) / scale
            envelope = np.exp(-(along**2 + across**2) / 2)
            edges.append(-across * envelope)
            bars.append((across**2 - 1) * envelope)
    spread = (x**2 + y**2) / ROUND_SCALE_PX**2
    gaussian = np.exp(-spread / 2)
    bank = np.array([*edges, *bars, gaussian, (spread - 2) * gaussian])
    bank -= bank.mean(axis=(1, 2), keepdims=True)
    bank /= np.abs(bank).sum(axis=(1, 2), keepdims=True)
    return bank
