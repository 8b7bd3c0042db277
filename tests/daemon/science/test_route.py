import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postcard.science.route import measured_route, route
from tests.surveys import blank_attributes


@given(st.integers(1, 40), st.floats(0.1, 300))
def test_the_trend_is_the_weighted_mean_written_out(frames, length_m):
    random = np.random.default_rng(frames)
    along_m = random.choice([0.0, 5, 40], frames).cumsum()
    path = measured_route(blank_attributes(frames, distance_m=along_m), 1)
    values, weights = random.normal(size=frames), random.uniform(0.2, 1, frames)
    kernel = weights * np.exp(-np.abs(path.along_m[:, None] - path.along_m) / length_m)
    expected = kernel @ values / kernel.sum(axis=1)
    assert path.trend(values, weights, length_m) == pytest.approx(expected, abs=1e-4)


def test_frame_order_alone_is_spaced_as_in_training_and_counts_lost_frames():
    path = measured_route(blank_attributes(4, frame=[0, 1, 2, 5]), 30)
    assert path.along_m.tolist() == [0, 30, 60, 150] and not path.parked.any()


def test_gaps_and_resets_of_odometry_take_the_usual_step():
    distance_m = [0, 2, 4, np.nan, 8, 10, 0, 2, 4]
    assert measured_route(blank_attributes(9, distance_m=distance_m), 1).along_m[-1] == 16


def test_a_missing_map_position_lies_between_its_neighbours():
    x_m = 8e6 + np.array([0, 10, 20, np.nan, 40, 50, 60])
    path = measured_route(blank_attributes(7, x_m=x_m, y_m=np.zeros(7)), 1)
    assert path.place_m[:, 0].tolist() == [0, 10, 20, 30, 40, 50, 60]


def test_the_clock_shows_bursts_even_where_a_frame_has_no_time():
    time_s = (90_000.0 * np.arange(8)[:, None] + [0, 30, 60, 400]).ravel()
    time_s[5] = np.nan
    path = measured_route(blank_attributes(32, time_s=time_s), 30)
    assert path.guessed and path.parked.tolist() == [False, True, True, True] * 8


def test_a_steady_clock_shows_no_bursts():
    assert not measured_route(blank_attributes(50, time_s=2.0 * np.arange(50)), 30).parked.any()


@pytest.mark.parametrize(("step_m", "expected_m"), [(0.01, 15), (30, 30), (5000, 60)])
def test_a_very_different_spacing_is_brought_near_that_of_training(step_m, expected_m):
    attributes = blank_attributes(40, distance_m=step_m * np.arange(40.0))
    assert route(attributes, 30).spacing_m == pytest.approx(expected_m)
