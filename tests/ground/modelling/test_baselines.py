import numpy as np
import pytest

from benchmarks.problems import mixed_problem
from postcard_ground.modelling import baselines
from postcard_ground.modelling.scores import pool
from postcard_ground.modelling.trials import OURS, Misses, Outcome

CLUSTERS = np.repeat([[0.0, 0], [9, 0], [0, 9]], 10, axis=0)
POINTS = CLUSTERS + np.random.default_rng(0).normal(0, 0.3, CLUSTERS.shape)


def test_periodic_frames_and_their_straight_lines():
    assert baselines.periodic(100, 4, 0.5).tolist() == [12, 37, 62, 87]
    errors = baselines.interpolation_errors(np.r_[np.arange(10.0), np.nan], 2)
    assert errors[[0, 4]] == pytest.approx([1.0, 0.6])


def test_maximum_entropy_is_greedy_on_the_determinant():
    covariance, among, picks = mixed_problem(30), np.arange(1, 30, 2), []
    dense = covariance.dense()
    for _ in range(5):
        free = [row for row in among if row not in picks]
        picks.append(
            max(free, key=lambda row: np.linalg.det(dense[np.ix_([*picks, row], [*picks, row])]))
        )
    assert baselines.maximum_entropy(covariance, among, 5).tolist() == picks


@pytest.mark.parametrize(
    "selector",
    [
        baselines.k_means,
        baselines.facility_location,
        lambda points, count: baselines.diversity_per_byte(points, np.ones(30), np.ones(30), count),
    ],
)
def test_each_selector_finds_the_clusters_and_copes_with_identical_frames(selector):
    assert sorted(selector(POINTS, 3) // 10) == [0, 1, 2]
    assert len(set(selector(0 * POINTS, 4))) == 4


def test_diversity_per_byte_favours_small_frames():
    sizes = np.where(np.arange(30) == 17, 1000, 9000)
    assert baselines.diversity_per_byte(POINTS, np.ones(30), sizes, 1).tolist() == [17]


def test_traverses_weigh_the_same_and_intervals_are_scored_by_the_book():
    errors = [("a", 0.1), ("a", 0.3), ("b", 0.6)]
    outcomes = [Outcome(name, "label", OURS, 2, 100, error) for name, error in errors]
    scores = pool(outcomes, [Misses("label", np.array([0.1, 0.3]), np.array([0.2, 0.2]))], True)
    assert scores.error(OURS) == pytest.approx(0.4)
    assert (scores.intervals.coverage, scores.intervals.score) == pytest.approx((0.5, 1.4))
