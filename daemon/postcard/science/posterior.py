"""Every frame's content, given that of a few."""

import numpy as np

from postcard.science.covariance import Covariance, Floats, Indices
from postcard.science.solver.matrices import column_squares, inverse_root

_BLOCK_ENTRIES = 1 << 17


def posterior(
    covariance: Covariance, observed: Indices, residuals: Floats
) -> tuple[Floats, Floats]:
    """Mean and variance of the signal at all frames, given noisy `residuals` at the `observed`.

    With K the signal and C = K + noise: mean = K·O C_OO⁻¹ r, variance = K_ii − K_iO C_OO⁻¹ K_Oi.
    """
    mean, variance = np.zeros(len(covariance)), covariance.signal_variance()
    if not len(observed):
        return mean, variance
    whiten = inverse_root(covariance.dense(observed))
    white_residuals = whiten @ residuals
    step = max(256, _BLOCK_ENTRIES // len(observed))
    for start in range(0, len(covariance), step):
        rows = np.arange(start, min(start + step, len(covariance)))
        white = whiten @ covariance.signal(observed, rows)
        mean[rows] = white_residuals @ white
        variance[rows] -= column_squares(white)
    return mean, np.maximum(variance, 0)
