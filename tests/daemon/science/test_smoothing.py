import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postcard.science.smoothing import fit_smoothing, smooth


def kernel(position, length):
    return np.exp(-(((position[:, None] - position) / length) ** 2) / 2)


@given(st.integers(1, 80), st.floats(0.01, 500), st.floats(0.01, 10))
def test_smoothing_is_the_dense_gaussian_process(frames, length, noise):
    rng = np.random.default_rng(frames)
    position, values = 1e6 + rng.integers(0, 100, frames), rng.normal(3, 1, frames)
    values[1::5] = np.nan
    seen, signal = np.isfinite(values), kernel(position, length)
    centre = values[seen].mean()
    own = signal[seen][:, seen] + noise * np.eye(seen.sum())
    expected = centre + signal[:, seen] @ np.linalg.solve(own, values[seen] - centre)
    assert np.allclose(smooth(position, values, length, noise), expected, atol=1e-4)


def test_evidence_finds_the_length_and_noise():
    rng, position = np.random.default_rng(0), 2.0 * np.arange(250)
    root = np.linalg.cholesky(kernel(position, 12) + 0.2 * np.eye(250))
    length, noise = fit_smoothing([(position, 5 * root @ rng.normal(size=250)) for _ in range(3)])
    assert length == pytest.approx(12, rel=0.2) and noise == pytest.approx(0.2, rel=0.5)


def test_series_that_say_nothing():
    assert np.isnan(smooth(np.arange(3.0), np.full(3, np.nan), 1, 0.1)).all()
    assert min(fit_smoothing([(np.arange(5.0), np.ones(5)), (np.zeros(1), np.ones(1))])) > 0
