import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postcard.errors import InputError
from postcard_sim.drive import Drive
from postcard_sim.route import odometry, true_track


@given(
    seed=st.integers(0, 999),
    route=st.sampled_from(["line", "loop"]),
    heading_deg=st.floats(-360, 360),
    spacing_m=st.floats(0.5, 3),
)
def test_the_rover_moves_one_spacing_along_its_heading(seed, route, heading_deg, spacing_m):
    track = true_track(Drive(seed=seed, route=route, heading_deg=heading_deg, spacing_m=spacing_m))
    ahead = spacing_m * np.exp(1j * np.radians(track.heading_deg[:-1]))
    assert (track.x_m[0], track.y_m[0]) == (0, 0)
    assert np.abs(np.diff(track.y_m + 1j * track.x_m) - ahead).max() < 0.04 * spacing_m
    assert 250 - spacing_m - 1e-6 < track.distance_m[-1] < 250 + 1e-6


def test_each_lap_of_a_loop_covers_the_same_ground():
    track = true_track(Drive(route="loop", laps=2, length_m=400))
    assert np.allclose(track.x_m[:101], track.x_m[100:])
    assert np.allclose(track.y_m[:101], track.y_m[100:])


def test_waypoints_set_the_route_and_its_length():
    track = true_track(Drive(waypoints_m=((10, 0), (10, 0), (10, -6))))
    assert track.x_m.tolist() == [0, 2, 4, 6, 8, 10, 10, 10, 10]
    assert track.y_m.tolist() == [0, 0, 0, 0, 0, 0, -2, -4, -6]
    assert track.heading_deg.tolist() == [90] * 5 + [180] * 4


def test_slip_overstates_distance_and_odometry_drifts():
    drive = Drive(route="loop", length_m=2000, slip=0.05)
    truth = true_track(drive)
    reckoned = odometry(drive, truth)
    assert reckoned.distance_m[-1] == pytest.approx(2100, abs=30)
    assert 20 < np.hypot(reckoned.x_m - truth.x_m, reckoned.y_m - truth.y_m).max() < 100


def test_a_drive_of_one_frame_has_odometry():
    drive = Drive(length_m=1, slip=0.05)
    assert odometry(drive, true_track(drive)).distance_m.tolist() == [0]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"spacing_m": 0}, "spacing_m"),
        ({"slip": 5}, "slip"),
        ({"length_m": float("nan")}, "length_m"),
        ({"length_m": 1e6, "spacing_m": 0.1}, "frames"),
        ({"laps": 2}, "laps"),
        ({"waypoints_m": ((0, 0),)}, "nowhere"),
        ({"waypoints_m": ((1, 1),), "route": "loop"}, "keep one"),
    ],
)
def test_impossible_drives_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        true_track(Drive(**settings))
