import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from postcard.errors import InputError
from postcard.localisation.horizon_table import UNITS_PER_DEG, build_table, table_from_heights
from postcard.localisation.site import BODIES, Site
from postcard.localisation.terrain import Lattice
from postcard.localisation.voids import make_terrain
from tests.daemon.localisation.hills import AZIMUTH_DEG, CELL_M, hill_table, hills, slow_horizon

MIDDLE = Lattice.around(0, 0, 60, CELL_M)


def middle_of(heights, **options):
    return table_from_heights(heights, CELL_M, area=MIDDLE, **options).angles[2, 2]


@settings(max_examples=12)
@given(st.integers(0, 50), st.integers(0, 50))
def test_the_sweep_agrees_with_marching_each_ray(row, column):
    table = hill_table()
    x_m, y_m = (axis[row, column] for axis in table.lattice.centres())
    miss_deg = np.abs(table.angles[row, column] / UNITS_PER_DEG - slow_horizon(hills(), x_m, y_m))
    assert np.median(miss_deg) < 0.1 and np.quantile(miss_deg, 0.9) < 0.5


@pytest.mark.parametrize("grade", [0.02, 0.7, 1.0, 5.0])
def test_every_cell_of_an_oblong_area_sees_a_ramp_at_its_own_angle(grade):
    rows, columns = np.indices((61, 61)) * CELL_M
    heights = grade * (0.6 * columns - 0.8 * rows)
    area = Lattice(-95, 50, CELL_M, 4, 7)
    table = table_from_heights(heights, CELL_M, area=area, site=Site(radius_m=1e12), mast_m=0)
    azimuth = np.radians(np.arange(360))
    ramp_deg = np.degrees(np.arctan(grade * (0.6 * np.sin(azimuth) + 0.8 * np.cos(azimuth))))
    assert np.abs((table.angles & ~1) / UNITS_PER_DEG - ramp_deg).max() <= 0.012


@settings(max_examples=12)
@given(st.floats(-900, 900), st.floats(-900, 900))
def test_striding_rays_agree_with_marching_in_small_steps(x_m, y_m):
    terrain = hill_table().terrain
    eye_m = terrain.height_m([x_m], [y_m])[0] + 2
    found = terrain.horizon(x_m, y_m, eye_m, AZIMUTH_DEG, 60)
    miss_deg = np.abs(found.elevation_deg - slow_horizon(hills(), x_m, y_m))
    assert np.median(miss_deg) < 0.02 and np.quantile(miss_deg, 0.95) < 0.15


@pytest.mark.parametrize("body", BODIES)
def test_a_plain_dips_by_the_bodys_curvature_and_the_mast(body):
    radius_m = BODIES[body][0]
    angles = middle_of(np.zeros((901, 901)), site=Site(radius_m=radius_m), mast_m=10)
    dip_deg = np.degrees(np.sqrt(2 * 10 / radius_m))
    assert np.abs((angles & ~1) / UNITS_PER_DEG + dip_deg).max() <= 0.011


def test_a_tower_beyond_the_search_area_stands_at_its_bearing():
    heights = np.zeros((201, 201))
    heights[100 - 61 : 100 - 58, 100 + 59 : 100 + 62] = 250
    angles = middle_of(heights) / UNITS_PER_DEG
    assert abs(angles.argmax() - 45) <= 1 and angles.max() == pytest.approx(5.65, abs=0.1)


def test_unknown_terrain_leaves_a_low_horizon_open_but_not_a_high_one():
    heights = np.zeros((201, 201))
    heights[:40] = 500
    heights[130:] = np.nan
    table = table_from_heights(heights, CELL_M, area=Lattice(0, 0, 1500, 2, 1))
    assert table.known.ravel().tolist() == [True, False]
    assert (table.angles[0, 0, [0, 180]] & 1).tolist() == [0, 1]
    seen = table.terrain.horizon(0, 0, 2, np.array([0.0, 180.0]), 60)
    assert seen.is_open.tolist() == [False, True]


def test_a_small_void_is_bridged_with_a_doubt_and_a_large_one_stays_unknown():
    heights = hills().astype(np.float32)
    heights[97:104, 97:104] = heights[20:70, 20:70] = np.nan
    grid = Lattice.around(0, 0, 3000, CELL_M), heights
    terrain = make_terrain(Site(), grid, grid, CELL_M)
    x_m, y_m = np.array([0.0, -1650, 900]), np.array([0.0, 1650, 0])
    bridged_m, unknown_m, _ = terrain.height_m(x_m, y_m)
    assert bridged_m == pytest.approx(
        hills()[100, 100], abs=terrain.doubt_m(x_m, y_m)[0] / 4
    ) and np.isnan(unknown_m)
    assert (terrain.doubt_m(x_m, y_m)[[0, 2]] > 0).tolist() == [True, False]


@pytest.mark.parametrize(
    "lattice, azimuths", [(Lattice(0, 0, 1, 2000, 2000), 360), (MIDDLE, 100), (MIDDLE, 0)]
)
def test_a_table_past_the_limits_is_refused(lattice, azimuths):
    with pytest.raises(InputError, match="choose"):
        build_table(hill_table().terrain, lattice, azimuths=azimuths)


def test_a_map_of_voids_is_refused():
    with pytest.raises(InputError, match="no heights"):
        table_from_heights(np.full((9, 9), np.nan), CELL_M)


@given(st.floats(-90, 90), st.floats(-179, 179), st.floats(-5e4, 5e4), st.floats(-5e4, 5e4))
def test_local_metres_and_degrees_are_inverses(lat, lon, x_m, y_m):
    site = Site(lat, lon)
    assert site.to_local(*site.to_geographic(x_m, y_m)) == pytest.approx((x_m, y_m), abs=1e-3)


def test_local_metres_are_true_on_the_ellipsoid():
    assert Site(45, 8).to_local(45.01, 8) == pytest.approx((0, 1111.32), abs=0.02)
    assert Site(45, 8).to_local(45, 8.01)[0] == pytest.approx(788.47, abs=0.02)
    assert Site(-90, 0).north_deg(1000, 0) == pytest.approx(90)
