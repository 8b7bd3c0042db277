import numpy as np
import pytest

from benchmarks.problems import mixed_problem
from postcard.science.posterior import posterior


@pytest.mark.parametrize("labels", [0, 1, 7, 600])
def test_the_posterior_is_the_textbook_one(labels):
    rng = np.random.default_rng(labels)
    covariance = mixed_problem(700)
    observed, residuals = rng.permutation(700)[:labels], rng.normal(size=labels)
    whole = covariance.dense()
    signal = whole - np.diag(covariance.noise)
    weights = np.linalg.solve(whole[observed][:, observed], signal[observed])
    mean, variance = posterior(covariance, observed, residuals)
    assert np.allclose(mean, residuals @ weights)
    assert np.allclose(variance, signal.diagonal() - (weights * signal[observed]).sum(axis=0))
