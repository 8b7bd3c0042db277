import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from postcard.science.censoring import moments, scale_of, sites
from postcard.science.mixture import Mixture
from postcard.science.model import Scale

SHARE = Scale(0.5, 0.5, -1, 1, 0.1)
MEAN = np.array([0.3, -0.2, 0.5])
COVARIANCE = np.array([[1.5, 0.9, 0.5], [0.9, 1.2, 0.6], [0.5, 0.6, 2.0]])


def test_labels_between_the_bounds_are_plain_observations():
    latent = np.array([0.2, -0.5, 0.7])
    found = sites(MEAN, COVARIANCE, latent, SHARE)
    assert np.array_equal(found.values, latent) and not found.variances.any()
    assert found.log_evidence == pytest.approx(multivariate_normal(MEAN, COVARIANCE).logpdf(latent))


def test_stand_ins_give_the_posterior_and_evidence_of_rejection_sampling():
    draws = np.random.default_rng(0).multivariate_normal(MEAN, COVARIANCE, 600_000)
    kept = draws[(draws[:, 0] > 0.9) & (draws[:, 1] < -0.9) & (draws[:, 2] > 0.9)]
    found = sites(MEAN, COVARIANCE, np.array([1.0, -1, 0.95]), SHARE)
    gains = np.linalg.solve(COVARIANCE + np.diag(found.variances), COVARIANCE)
    assert MEAN + (found.values - MEAN) @ gains == pytest.approx(kept.mean(axis=0), abs=0.08)
    assert found.log_evidence == pytest.approx(math.log(len(kept) / len(draws)), abs=0.15)


def test_several_priors_at_once_are_each_solved_alone():
    latent, contrasts = np.array([1.0, 0.3, -1]), (1, 0.01, 9)
    together = sites(np.array([MEAN] * 3), np.multiply.outer(contrasts, COVARIANCE), latent, SHARE)
    alone = [sites(MEAN, each * COVARIANCE, latent, SHARE).log_evidence for each in contrasts]
    assert together.log_evidence == pytest.approx(alone, abs=0.05)


@given(st.floats(-4, 4), st.floats(0.05, 3), st.sampled_from([-1, -math.inf]))
def test_moments_are_those_of_a_clipped_sample(mean, sd, low):
    latent = mean + sd * np.random.default_rng(0).normal(size=50_000)
    label = latent.clip(low, 1)
    found = moments(np.array([mean]), np.array([sd**2]), Scale(0, 1, low, 1))
    expected = label.mean(), label.var(), np.cov(latent, label)[0, 1] / latent.var()
    assert np.r_[found.mean, found.variance, found.slope] == pytest.approx(
        expected, abs=0.03, rel=0.03
    )


@pytest.mark.parametrize(
    ("values", "bounds"),
    [
        ([0.2, 0.3], (0, 1)),
        ([0, 0], (0, 1)),
        ([-1, 1, 1], (-1, 1)),
        ([0, 40, 100], (0, 100)),
        ([0, 3, 250], (0, math.inf)),
        ([1, 1, 3, 5, 5], (1, 5)),
        ([1.1, 1.1, 1.3, 1.7, 1.7], (1.1, 1.7)),
        ([-30, 12.5, 7], (-math.inf, math.inf)),
        ([7], (-math.inf, math.inf)),
    ],
)
def test_the_bounds_that_labels_suggest(values, bounds):
    scale = scale_of(np.array(values, float))
    assert [scale.centre + scale.unit * at for at in (scale.low, scale.high)] == pytest.approx(
        bounds
    )
    assert scale.bounded == math.isfinite(bounds[1] - bounds[0])


@given(st.integers(0, 1000), st.integers(1, 3), st.booleans())
def test_a_mixture_gives_the_median_and_interval_of_its_samples(seed, laws, bounded):
    random, scale = np.random.default_rng(seed), SHARE if bounded else Scale(0, 1)
    weights, means = random.dirichlet(np.full(laws, 3)), random.normal(0, 1.2, (laws, 6))
    sds, which = random.uniform(0.3, 1.5, (laws, 6)), random.choice(laws, 20_000, p=weights)
    labels = random.normal(means[which], sds[which]).clip(scale.low, scale.high)
    mixture = Mixture(weights, means, sds, scale)
    misses, half = np.abs(labels - mixture.median), mixture.half_width()
    assert ((labels < mixture.median - 1e-3).mean(axis=0) < 0.52).all()
    assert ((labels > mixture.median + 1e-3).mean(axis=0) < 0.52).all()
    assert ((misses <= half).mean(axis=0) > 0.89).all()
    assert ((misses <= half - 0.04).mean(axis=0) < 0.91).all()
    assert np.array_equal(mixture.holds(labels[0]), misses[0] <= half)
