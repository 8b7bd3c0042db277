import math

import numpy as np
import pytest
from rasterio.warp import transform

from postcard.camera.odometry import Odometer, Track, east_north
from postcard.capture import Pose


def test_sound_odometry_passes_unchanged():
    odometer = Odometer()
    for pose in (Pose(5.0, 8e6, -3.0, 10.0), Pose(40.0, 8e6 + 30, 7.0, 350.0)):
        assert odometer.update(pose) == pose
    assert odometer.update(Pose(math.nan, 0, 0)) == pose


def test_a_loop_through_the_origin_is_no_reset():
    odometer = Odometer()
    for x_m, y_m in [(0, 0), (30, 0), (30, 40), (0, 0), (0, 7)]:
        pose = odometer.update(Pose(x_m=x_m, y_m=y_m))
    assert (pose, odometer.resets) == (Pose(127, 0, 7), 0)


@pytest.mark.parametrize("has_odometer", [True, False])
def test_the_route_goes_on_after_a_reset(has_odometer):
    """Twenty metres north; then ROS starts again, calling the way ahead east."""
    odometer = Odometer()
    for metres in range(21):
        odometer.update(Pose(metres if has_odometer else None, 0, metres, 0))
    for metres in range(6):
        pose = odometer.update(Pose(metres if has_odometer else None, metres, 0, 90))
    assert odometer.resets == 1
    assert (pose.distance_m, pose.x_m, pose.y_m, pose.heading_deg) == pytest.approx((25, 0, 25, 0))


def test_a_parked_receiver_drives_nowhere():
    odometer = Odometer()
    for east, north in np.random.default_rng(0).normal(0, 4e-6, (1000, 2)):
        odometer.fix(41 + north, -83 + east)
    assert odometer.pose.distance_m < 3


@pytest.mark.parametrize("origin", [(41.0, -83.3), (-70.0, 179.999)])
def test_metres_agree_with_proj(origin):
    lat, lon = origin[0] + 0.005, (origin[1] + 0.01 + 180) % 360 - 180
    local = f"+proj=aeqd +lat_0={origin[0]} +lon_0={origin[1]} +datum=WGS84"
    expected = np.ravel(transform("EPSG:4326", local, [lon], [lat]))
    np.testing.assert_allclose(east_north(lat, lon, origin), expected, atol=0.1)


def test_a_track_interpolates_and_does_not_guess():
    track = Track()
    assert track.at(0) == Pose()
    track.add(10, Pose(0, 0, 0, 359))
    track.add(14, Pose(8, 4, 0, 1))
    assert track.at(11) == Pose(2, 1, 0, 359)
    assert track.at(15).distance_m == 8
    assert track.at(17) == track.at(7) == Pose()
    track.add(1, Pose(9))
    assert track.at(1) == Pose(9)
