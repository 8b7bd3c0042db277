from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from postcard.localisation.pruning import PrunedSearch
from postcard.localisation.pyramid import LEVELS, build_pyramid
from postcard.localisation.sighting import Attitude
from postcard.localisation.templates import CHUNK, PEAK_COUNT, levelled, make_templates
from tests.daemon.localisation.hills import hill_table, view

ROWS, COLUMNS = 13, 35  # neither is a power of two, and the second spans two top blocks


@cache
def small_pyramid(likelihood):
    """With some open horizons, and some cells that are not searched."""
    random = np.random.default_rng(0)
    angles = hill_table().angles[20 : 20 + ROWS, :COLUMNS]
    angles = angles | (random.random(angles.shape) < 0.1)
    return build_pyramid(angles, random.random((ROWS, COLUMNS)) < 0.9, likelihood)


def test_a_cells_features_are_its_horizon_and_slope_all_the_way_round():
    table = hill_table()
    angles = table.angles[:2, :3]
    features = build_pyramid(angles, table.known[:2, :3], "skyline").features[:6]
    slopes = (np.roll(angles, -1, 2) - np.roll(angles, 1, 2)) & ~1
    plain = np.stack([angles, slopes], axis=-1).reshape(6, -1)
    assert np.array_equal(features, np.hstack([plain, plain[:, :CHUNK]]))


@pytest.mark.parametrize("level", range(1, LEVELS))
def test_a_block_holds_the_extremes_of_its_searched_cells_and_headings(level):
    (features, levels, counts), side = small_pyramid("skyline"), 2**level
    searched = counts[: ROWS * COLUMNS].reshape(ROWS, COLUMNS)[:side, :side] > 0
    cells = features[: ROWS * COLUMNS, :-CHUNK].reshape(ROWS, COLUMNS, -1)[:side, :side][searched]
    turned = np.vstack([np.roll(cells, -2 * turn, 1) for turn in range(side)])
    first, offset = levels[level, 2:]
    assert counts[first] == len(cells)
    for row, plain in (first, turned.min(0)), (first + offset, turned.max(0) | (turned & 1).max(0)):
        assert np.array_equal(features[row], np.hstack([plain, plain[:CHUNK]]))


def test_templates_hold_the_levelled_skyline_with_leeway_for_tilt():
    sighting = view(0, 0, (10, 1, 1), 40, Attitude(None, 1, 1, tilt_sd_deg=0.5))
    whole, _ = make_templates(sighting, 360, "skyline")
    line_deg = np.roll(levelled(sighting, *whole.tilts_deg[0], 360)[0], -whole.start)
    seen = np.count_nonzero(np.isfinite(line_deg))
    assert np.abs(whole.low[0, ::2][:seen] - 100 * (line_deg[:seen] - 0.5)).max() <= 0.501
    assert np.abs(whole.high[0, ::2][:seen] - 100 * (line_deg[:seen] + 0.5)).max() <= 0.501
    slope = 100 * (line_deg[2:seen] - line_deg[: seen - 2])
    assert np.abs(whole.low[0, 3::2][: seen - 2] - slope).max() <= 0.501
    assert np.count_nonzero(whole.weight) == 2 * seen - 2


def test_the_cost_at_peaks_is_a_small_part_of_the_whole():
    whole, peaks = make_templates(view(210, -330, attitude=Attitude(None, 0, 0)), 360, "skyline")
    assert 0 < np.count_nonzero(peaks.weight[0]) <= 2 * PEAK_COUNT
    assert (peaks.weight <= whole.weight).all()


def every_cost(pyramid, templates, headings):
    """(tilts, headings, cells), and infinite where a cell is not searched."""
    cells = pyramid.features[: ROWS * COLUMNS, :-CHUNK].astype(np.int32)
    low, high, cap, weight = (part[:, None].astype(np.int32) for part in templates[2:])
    costs = []
    for heading in headings:
        chart = cells.take(
            2 * (heading + templates.start) + np.arange(low.shape[2]), 1, mode="wrap"
        )
        above = np.minimum(low - chart, np.where(chart & 1, cap // 4, cap))
        costs.append((weight * np.maximum(above, np.minimum(chart - high, cap)).clip(0)).sum(2))
    return np.where(pyramid.counts[: len(cells)] > 0, np.stack(costs, axis=1), np.inf)


def problem(seed, span_deg, likelihood="skyline", budget=10**6):
    random = np.random.default_rng(seed)
    angles = random.uniform(0, 360), *random.normal(0, 1, 2)
    attitude = Attitude(None, *angles[1:], tilt_sd_deg=random.choice([0.5, 2]))
    sighting = view(*random.uniform([-750, -200], [250, 150]), angles, span_deg, attitude)
    whole, peaks = make_templates(sighting, 360, likelihood)
    first = int(angles[0] - 20) % 360
    pyramid, headings = small_pyramid(likelihood), range(first, first + 41)
    search = PrunedSearch(pyramid, whole, peaks, headings, budget)
    return search, every_cost(pyramid, whole, headings)


@settings(max_examples=16)
@given(st.integers(0, 999), st.sampled_from([40, 360]), st.sampled_from(["skyline", "peaks"]))
def test_all_within_the_margin_of_the_exhaustive_optimum_is_found(seed, span_deg, likelihood):
    search, costs = problem(seed, span_deg, likelihood)
    margin = 1 + costs.min() // 2
    assert search.advance(margin, 10**6)
    assert search.best_cost == costs.min() and search.size == np.isfinite(costs).sum()
    found = search.computed(margin - 1)
    assert found.cost.tolist() == np.sort(costs[costs < costs.min() + margin]).tolist()


@settings(max_examples=10)
@given(st.integers(0, 999), st.sampled_from([0, 300, 3000]))
def test_the_bounds_hold_the_exact_posterior_whenever_the_search_stops(seed, evaluations):
    search, costs = problem(seed, 60)
    search.advance(1e6, evaluations)
    temperature = np.median(costs) / 8
    exact = np.exp((costs.min() - costs) / temperature).sum(axis=(0, 1)).reshape(ROWS, COLUMNS)
    low, high = search.posterior(temperature).probabilities()
    assert (low <= exact / exact.sum() + 1e-9).all() and (exact / exact.sum() <= high + 1e-9).all()


def test_the_bounds_close_when_everything_is_computed():
    search, _ = problem(0, 40)
    search.advance(4e6, 10**6)
    posterior = search.posterior(5000)
    assert search.exhausted and posterior.lower == pytest.approx(posterior.upper)


def test_a_search_out_of_work_still_dives_to_a_real_hypothesis():
    search, costs = problem(1, 60, budget=1)
    assert not search.advance(0, 100)
    search.dive()
    assert search.best_cost in costs


def test_a_panorama_needs_a_hundredth_of_the_evaluations():
    table = hill_table()
    templates = make_templates(view(210, -330, attitude=Attitude(None, 0, 0)), 360, "skyline")
    pyramid = build_pyramid(table.angles, table.known, "skyline")
    search = PrunedSearch(pyramid, *templates, range(360), 10**6)
    assert search.advance(0, 10**6) and search.work.sum() < search.size / 100
