import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postcard.localisation.bounded_ratio import BoundedRatio

seeds = st.integers(0, 9999)


def family(seed, shape=(5,)):
    random = np.random.default_rng(seed)
    lower = random.random(shape) ** 3 + 1e-3
    return BoundedRatio(lower, lower * (1 + random.exponential(0.5, shape))), random


def corners(bounds):
    """Every extreme member of the family, normalised."""
    pairs = zip(bounds.lower.ravel(), bounds.upper.ravel(), strict=True)
    members = np.array(list(itertools.product(*pairs)))
    return members / members.sum(axis=1, keepdims=True)


def extremes(values):
    return pytest.approx((values.min(), values.max()))


@given(seeds)
def test_probabilities_and_expectations_are_the_extremes_over_the_family(seed):
    bounds, random = family(seed)
    members, event, values = corners(bounds), random.random(5) < 0.5, random.normal(size=5)
    assert bounds.probability(event) == extremes(members @ event)
    assert bounds.expectation(values) == extremes(members @ values)
    assert np.allclose(bounds.probabilities(), [members.min(axis=0), members.max(axis=0)])


@given(seeds)
def test_a_decision_is_robust_exactly_when_every_member_takes_it(seed):
    bounds, random = family(seed)
    members, utilities = corners(bounds), random.normal(size=(3, 5))
    modes, actions = set(members.argmax(axis=1)), set((members @ utilities.T).argmax(axis=1))
    assert set(np.flatnonzero(bounds.contenders())) == modes
    assert bounds.robust_maximum() == (modes.pop() if len(modes) == 1 else None)
    assert bounds.robust_action(utilities) == (actions.pop() if len(actions) == 1 else None)


@given(seeds)
def test_bayes_rule_and_marginals_bound_every_members_posterior(seed):
    prior, likelihood = family(seed, (2, 2))[0], family(seed + 1, (2, 2))[0]
    joint = (corners(prior)[:, None] * corners(likelihood)).reshape(-1, 2, 2)
    first_row = joint[:, 0].sum(axis=1) / joint.sum(axis=(1, 2))
    marginal = prior.update(likelihood).marginal(1)
    assert marginal.probability(np.array([True, False])) == extremes(first_row)


def test_a_long_product_does_not_underflow():
    belief = BoundedRatio(np.ones(2), np.ones(2))
    for _ in range(400):
        belief = belief.update(BoundedRatio(np.array([2e-9, 1e-9]), np.array([2e-9, 1.5e-9])))
    assert belief.robust_maximum() == 0


@pytest.mark.parametrize("lower, upper", [([2], [1]), ([-1], [1]), ([0], [0]), ([1], [1, 1])])
def test_impossible_measures_are_refused(lower, upper):
    with pytest.raises(ValueError, match="lower ≤ upper"):
        BoundedRatio(np.array(lower, float), np.array(upper, float))
