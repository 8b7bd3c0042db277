"""Every frame's content, given that of a few."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from postcard.science.covariance import Covariance, Floats, Indices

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
    own = covariance.signal(observed, observed) + np.diag(covariance.noise[observed])
    whiten = solve_triangular(cholesky(own, lower=True), np.eye(len(observed)), lower=True)
    white_residuals = whiten @ residuals
    step = max(256, _BLOCK_ENTRIES // len(observed))
    for start in range(0, len(covariance), step):
        rows = np.arange(start, min(start + step, len(covariance)))
        white = whiten @ covariance.signal(observed, rows)
        mean[rows] = white_residuals @ white
        variance[rows] -= np.einsum("ij,ij->j", white, white)
    return mean, np.maximum(variance, 0)
