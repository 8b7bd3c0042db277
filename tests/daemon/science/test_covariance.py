import numpy as np
import pytest
from scipy.spatial.distance import cdist

from benchmarks.problems import mixed_problem, own_columns

KERNELS = {
    "gaussian": lambda points: np.exp(-cdist(points, points, "sqeuclidean") / 2),
    "exponential": lambda points: np.exp(-cdist(points, points)),
    "linear": lambda points: points @ points.T,
}


def by_definition(covariance):
    return sum(
        np.outer(term.amplitude, term.amplitude)
        * np.prod([KERNELS[factor.kind](factor.points) for factor in term.factors], axis=0)
        for term in covariance.terms
    )


@pytest.mark.parametrize("laps", [1, 3])
def test_every_view_of_a_covariance_matches_its_definition(laps):
    covariance = mixed_problem(200, laps=laps)
    signal = by_definition(covariance)
    rows, columns = np.array([5, 199, 5, 0]), np.arange(200)[::-3]
    assert np.allclose(covariance.dense(), signal + np.diag(covariance.noise), atol=1e-12, rtol=0)
    assert np.allclose(covariance.signal(rows, columns), signal[rows][:, columns])
    assert np.allclose(covariance.signal(rows), signal[rows])
    assert np.allclose(covariance.signal_variance(), signal.diagonal())
    assert np.allclose(covariance.take(columns).dense(), covariance.dense(columns))
    assert covariance.signal(rows[:0], columns).shape == (0, len(columns))
    assert covariance.signal(rows, columns[:0]).shape == (4, 0)


def test_points_far_from_the_origin_keep_their_digits():
    points = np.random.default_rng(0).normal(size=(60, 4))
    points[:30, 0] += 1e6
    points[:, 1] += 1e6
    covariance = own_columns(points, 0.1)
    assert np.allclose(covariance.signal(np.arange(60)), by_definition(covariance), 0, 1e-9)
