import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.problems import (
    columns_problem,
    dense_greedy,
    determinant_formula,
    enumerated_optimum,
    mixed_problem,
    own_columns,
)
from postcard.science import selection
from postcard.science.covariance import Covariance, Term
from postcard.science.request import Quota, Request
from postcard.science.selection import select
from postcard.science.solver import banded
from postcard.science.solver.low_rank import LowRankPrecision, low_rank_precision
from postcard.science.solver.steps import Steps

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
seeds = st.integers(0, 10_000)


def counted(frames, picks, **limits):
    return Request(picks, np.ones(frames, np.int64), **limits)


def indices(result):
    return [pick.index for pick in result.picks]


def summary(result):
    picks = [(pick.index, pick.gain_nats, pick.stands_for.tolist()) for pick in result.picks]
    return picks, result.information_nats, result.cut_off


@pytest.fixture
def small_limits(monkeypatch):
    """Send small problems down the paths of large ones."""
    monkeypatch.setattr(selection, "DENSE_FRAMES", 16)


def random_request(rng, frames):
    costs = rng.integers(0, 40, frames)
    camera = rng.integers(0, 3, frames)
    quotas = tuple(
        Quota(camera == at, int(rng.integers(3)), [None, int(rng.integers(150))][rng.integers(2)])
        for at in range(rng.integers(3))
    )
    return Request(
        budget=int(rng.random() ** 2 * 1.1 * costs.sum()),
        costs=costs,
        known=rng.random(frames) < 0.1,
        allowed=rng.random(frames) < 0.9,
        forced=rng.random(frames) < 0.04,
        priority=rng.integers(-1, rng.integers(0, 3), frames),
        quotas=quotas,
    )


def assert_within_limits(request, result):
    costs, picks = request.costs, indices(result)
    picked = np.isin(np.arange(len(costs)), picks)
    free = request.allowed & ~request.known
    room = request.budget - costs[picked].sum()
    assert len(set(picks)) == len(picks) and free[picked].all() and room >= 0
    assert (
        costs[free & request.forced & ~picked] > room + costs[picked & ~request.forced].sum()
    ).all()
    fits = free & ~picked & (costs <= room)
    for quota in request.quotas:
        if quota.max_cost is not None:
            spent = costs[picked & quota.members].sum()
            assert (
                spent <= quota.max_cost or not costs[picked & quota.members & ~request.forced].any()
            )
            fits &= ~quota.members | (spent + costs <= quota.max_cost)
    assert not fits.any()
    ranks = [(request.forced[pick], request.priority[pick]) for pick in picks]
    assert ranks == sorted(ranks, reverse=True)
    if not request.quotas:
        for frame in np.flatnonzero(free & ~picked):
            lower = picked & ~request.forced & (request.priority < request.priority[frame])
            assert costs[frame] > room + costs[lower].sum()


@given(seeds, st.integers(3, 70), st.integers(1, 9), st.sampled_from([0, 0.2]))
def test_information_is_the_determinant_formula_and_no_swap_improves_it(seed, frames, picks, share):
    rng = np.random.default_rng(seed)
    covariance = (mixed_problem, columns_problem)[seed % 2](frames, seed)
    known = rng.random(frames) < share
    result = select(covariance, counted(frames, picks, known=known))
    matrix, chosen = covariance.dense(), indices(result)
    assert len(chosen) == min(picks, (~known).sum()) and not known[chosen].any() and result.exact
    for first in range(len(chosen) + 1):
        gained = sum(pick.gain_nats for pick in result.picks[:first])
        assert gained == pytest.approx(determinant_formula(matrix, chosen[:first], known), abs=1e-8)
    assert result.information_nats == pytest.approx(gained, abs=1e-8)
    for out, other in itertools.product(chosen, set(np.flatnonzero(~known)) - set(chosen)):
        swapped = [other if pick == out else pick for pick in chosen]
        assert determinant_formula(matrix, swapped, known) <= result.information_nats + 1e-7


@pytest.mark.parametrize("largest_cost", [1, 30])
def test_results_reach_the_enumerated_optimum(largest_cost):
    shares = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        covariance = (mixed_problem, columns_problem)[seed % 2](13, seed)
        costs = rng.integers(1, largest_cost + 1, 13)
        request = Request(int(rng.integers(2, 5) * costs.mean()), costs)
        best = enumerated_optimum(covariance.dense(), request)
        shares.append(select(covariance, request).information_nats / best)
    assert np.mean(shares) >= 0.99 and max(shares) <= 1 + 1e-9


def test_figure_3_position_alone_gives_even_spacing():
    for picks in (3, 4, 6):
        covariance = own_columns(np.arange(120.0)[:, None] / (120 / picks), 0.1)
        chosen = np.sort(indices(select(covariance, counted(120, picks))))
        gaps = np.diff(chosen)
        assert gaps.max() <= 1.2 * gaps.min() and abs(chosen.mean() - 59.5) <= 1
        assert chosen[0] < gaps.min()


def test_figure_5_a_faithful_descriptor_puts_a_sample_on_each_side_of_a_step():
    position = np.arange(100.0)
    beyond = position >= 93
    blind = own_columns(position[:, None] / 35, 0.1)
    seeing = own_columns(np.column_stack([position / 35, 4.0 * beyond]), 0.1)
    assert beyond[indices(select(blind, counted(100, 2)))].sum() == 0
    assert beyond[indices(select(seeing, counted(100, 2)))].sum() == 1


@pytest.mark.parametrize(("scatter", "length"), [(0.3, 1.0), (0.02, 0.5)], ids=["4", "5"])
def test_figures_4_and_5_a_descriptor_moves_a_sample_across_the_change(scatter, length):
    position = np.arange(100.0)
    changed = (position >= 65) & (position < 80)
    descriptor = 2.0 * changed + np.random.default_rng(0).normal(0, scatter, 100)
    blind = own_columns(position[:, None] / 60, 0.1)
    seeing = own_columns(np.column_stack([position / 60, descriptor / length]), 0.1)
    assert not changed[indices(select(blind, counted(100, 3)))].any()
    assert changed[indices(select(seeing, counted(100, 3)))].sum() == 1


@pytest.mark.parametrize("picks", [35, 59, 60, 10**30])
def test_a_generous_budget_is_used(picks):
    result = select(mixed_problem(60), counted(60, picks))
    assert len(result.picks) == min(picks, 60)
    assert (result.information_nats == 0) == (picks >= 60)


def test_ties_go_to_the_earlier_frame():
    for points in (np.zeros((50, 1)), 100 * np.arange(50.0)[:, None]):
        assert indices(select(own_columns(points, 0.1), counted(50, 3))) == [0, 1, 2]


def test_a_noisy_frame_is_no_bargain():
    covariance = columns_problem(60)
    poor = np.arange(60) % 3 == 0
    covariance = replace(covariance, noise=np.where(poor, 100.0, 0.1))
    assert not poor[indices(select(covariance, Request(40, np.where(poor, 2, 10))))].any()


def test_only_the_ratio_of_signal_to_noise_matters():
    covariance = mixed_problem(80)
    scale = np.random.default_rng(0).uniform(0.01, 100, 80)
    terms = tuple(Term(term.amplitude * scale, term.factors) for term in covariance.terms)
    scaled = Covariance(terms, covariance.noise * scale**2)
    assert indices(select(scaled, counted(80, 6))) == indices(select(covariance, counted(80, 6)))


def test_novelty_buys_a_place_but_no_information():
    points = np.arange(60.0)[:, None] / 10
    points[17] = 1000
    covariance = own_columns(points, 0.1)
    assert 17 not in indices(select(covariance, counted(60, 3)))
    result = select(covariance, counted(60, 3), 2.0 * (np.arange(60) == 17))
    assert [pick.index for pick in result.picks if pick.novel] == [17]
    expected = determinant_formula(covariance.dense(), indices(result))
    assert result.information_nats == pytest.approx(expected)


def test_each_pick_stands_for_its_own_cluster():
    cluster = np.arange(30) % 3
    result = select(own_columns(50.0 * cluster[:, None], 0.1), counted(30, 2))
    for pick in result.picks:
        assert pick.stands_for.tolist() == np.flatnonzero(cluster == cluster[pick.index]).tolist()


def test_minimum_counts_leave_room_for_each_other():
    camera = np.arange(40) % 2
    costs = np.where(np.arange(40) < 4, 10, 25)
    quotas = (Quota(camera == 0, min_count=2), Quota(camera == 1, min_count=2))
    request = Request(40, costs, priority=costs, quotas=quotas)
    assert sorted(indices(select(mixed_problem(40), request))) == [0, 1, 2, 3]


@given(seeds, st.integers(1, 60))
def test_any_request_is_met_within_its_limits(seed, frames):
    request = random_request(np.random.default_rng(seed), frames)
    assert_within_limits(request, select(mixed_problem(frames, seed), request))


@pytest.mark.parametrize("seed", range(8))
def test_large_requests_are_met_and_an_interruption_replays(seed, small_limits, monkeypatch):
    monkeypatch.setattr(selection, "_STRETCH_PICKS", (600, 30)[seed % 2])
    frames = 300 if seed % 3 else 40
    covariance = (mixed_problem, columns_problem)[seed // 2 % 2](frames, seed)
    request = random_request(np.random.default_rng(seed), frames)
    asked = []
    whole = select(covariance, replace(request, interrupted=lambda: bool(asked.append(1))))
    assert whole.cut_off is None
    assert_within_limits(request, whole)
    for step in {0, 2, len(asked) // 3, len(asked) - 1} & set(range(len(asked))):
        answers = iter([False] * step + [True])
        cut = select(covariance, replace(request, interrupted=answers.__next__))
        assert cut.cut_off == step
        assert_within_limits(request, cut)
        assert summary(select(covariance, replace(request, cut_off=step))) == summary(cut)


def test_a_plan_made_with_no_time_at_all_is_still_good():
    covariance = mixed_problem(900)
    hurried = select(covariance, counted(900, 10, interrupted=lambda: True))
    best = select(covariance, counted(900, 10)).information_nats
    assert not hurried.exact
    assert determinant_formula(covariance.dense(), indices(hurried)) >= 0.9 * best


def test_search_stops_when_the_bound_is_met():
    asked = []
    request = counted(30, 1, interrupted=lambda: bool(asked.append(1)))
    select(mixed_problem(30), request)
    assert len(asked) == 3  # before the matrices, the pick, and the look at the bound


@pytest.mark.parametrize("make", [mixed_problem, columns_problem])
@pytest.mark.parametrize("laps", [1, 5])
def test_the_approximation_keeps_the_information(make, laps, small_limits):
    covariance = make(1200, laps=laps)
    known = np.arange(1200) % 200 == 0
    result = select(covariance, counted(1200, 20, known=known))
    true = determinant_formula(covariance.dense(), indices(result), known)
    assert result.exact == (make is columns_problem)
    assert result.information_nats == pytest.approx(true, rel=1e-7 if result.exact else 0.02)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "DENSE_FRAMES", 2048)
        assert true >= 0.99 * select(covariance, counted(1200, 20, known=known)).information_nats


@pytest.mark.parametrize(
    ("spread", "form"),
    [
        ([1, 60, 0.5, 0.1], banded.BandedPrecision),
        ([1.5, 0.3], LowRankPrecision),
        ([3, 3, 3], banded.CheckedPrecision),
    ],
)
@pytest.mark.parametrize("picks", [5, 60])
def test_each_exact_form_gives_the_formula_and_leaves_no_swap(
    spread, form, picks, small_limits, monkeypatch
):
    monkeypatch.setattr(selection, "_NARROW_BAND", 100)
    covariance = own_columns(np.random.default_rng(0).normal(0, spread, (700, len(spread))), 0.01)
    assert type(selection._best_precision(covariance, Steps(None, None))) is form
    result = select(covariance, counted(700, picks))
    matrix, chosen = covariance.dense(), indices(result)
    assert result.exact
    assert result.information_nats == pytest.approx(determinant_formula(matrix, chosen), rel=1e-7)
    pair, others = np.array([matrix, np.linalg.inv(matrix)]), np.delete(np.arange(700), chosen)
    for out in chosen[:5]:
        sets = np.array([[*(set(chosen) - {out}), other] for other in others])
        nats = np.linalg.slogdet(pair[:, sets[:, :, None], sets[:, None]])[1].sum(axis=0) / 2
        assert nats.max() <= result.information_nats + 1e-5
    for step in (2, 9, 30):
        assert len(select(covariance, counted(700, picks, cut_off=step)).picks) == picks


def banded_precision(covariance):
    band, steps = banded.narrowest_band(covariance), Steps(None, None)
    return banded.BandedPrecision(list(banded.factorise(covariance, band, steps)), band, steps)


@pytest.mark.parametrize(
    "make", [banded_precision, lambda given: low_rank_precision(given, 700, Steps(None, None))]
)
def test_an_exact_precision_is_the_inverse(make):
    covariance = columns_problem(700)
    precision = make(covariance)
    inverse, frames = np.linalg.inv(covariance.dense()), np.array([699, 3, 350, 351, 64])
    assert np.allclose(precision.diagonal, inverse.diagonal())
    assert np.allclose(precision.rows(frames), inverse[frames], atol=1e-5)
    assert np.allclose(precision.among(frames), inverse[frames][:, frames], atol=1e-5)


@pytest.mark.parametrize("make", [mixed_problem, columns_problem])
def test_the_inverse_by_panels_gives_the_formula_in_any_order_of_frames(make):
    covariance = make(600).take(np.random.default_rng(0).permutation(600))
    precision = selection._dense_precision(covariance, Steps(None, None))
    assert np.allclose(precision.rows(np.arange(600)), np.linalg.inv(covariance.dense()))
    known = np.arange(600) % 100 == 0
    result = select(covariance, counted(600, 12, known=known))
    expected = determinant_formula(covariance.dense(), indices(result), known)
    assert result.exact and result.information_nats == pytest.approx(expected, rel=1e-8)
    for step in (3, 11, 15):
        assert len(select(covariance, counted(600, 12, cut_off=step)).picks) == 12


def test_rounding_does_not_grow_along_a_band_with_little_noise():
    precision = banded_precision(own_columns(np.arange(4000.0)[:, None] / 30, 1e-5))
    frames = np.arange(0, 4000, 400)
    assert np.allclose(precision.diagonal[frames], precision.among(frames).diagonal())


def test_the_estimate_alone_keeps_the_information_of_a_smooth_kernel(small_limits, monkeypatch):
    covariance = own_columns(np.random.default_rng(0).uniform(0, 6, (1200, 3)), 0.1)
    for limit in ("_NARROW_BAND", "_WIDE_BAND", "_ANY_BAND_FRAMES", "_FACTOR_ENTRIES"):
        monkeypatch.setattr(selection, limit, 0)
    result, greedy = select(covariance, counted(1200, 15)), dense_greedy(covariance, 15)
    assert not result.exact and greedy.appraise(indices(result)) >= 0.99 * greedy.nats


def test_swaps_do_no_worse_than_dense_greedy():
    covariance = columns_problem(500)
    assert (
        select(covariance, counted(500, 20)).information_nats >= dense_greedy(covariance, 20).nats
    )


def test_information_stays_exact_over_several_stretches(small_limits, monkeypatch):
    monkeypatch.setattr(selection, "_STRETCH_PICKS", 50)
    covariance, known = columns_problem(600), np.arange(600) % 50 == 0
    result = select(covariance, counted(600, 200, known=known))
    expected = determinant_formula(covariance.dense(), indices(result), known)
    assert result.exact and result.information_nats == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("dense_frames", [16, 2048])
def test_duplicates_with_the_least_noise(dense_frames, monkeypatch):
    monkeypatch.setattr(selection, "DENSE_FRAMES", dense_frames)
    covariance = own_columns(np.random.default_rng(0).integers(0, 90, (400, 1)) / 20, 1e-8)
    result = select(covariance, counted(400, 30))
    expected = determinant_formula(covariance.dense(), indices(result))
    assert result.information_nats == pytest.approx(expected, rel=1e-4)


def test_nothing_to_choose_and_bad_arguments():
    assert select(own_columns(np.zeros((0, 1)), 0.1), counted(0, 3)).picks == ()
    assert select(columns_problem(5), Request(3, np.full(5, 4))).picks == ()
    with pytest.raises(ValueError, match="one entry"):
        select(columns_problem(5), counted(4, 1))
    with pytest.raises(ValueError, match="finite"):
        select(own_columns(np.full((5, 1), np.nan), 0.1), counted(5, 1))
