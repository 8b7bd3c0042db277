import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from postcard.errors import InputError
from postcard_sim.drive import Drive
from postcard_sim.maps import RoverMap, read_map, rover_map, write_map
from postcard_sim.splines import Noise, spline
from postcard_sim.world import World


@given(seed=st.integers(0, 999), rows=st.integers(4, 60), columns=st.integers(4, 60))
def test_spline_agrees_with_scipy(seed, rows, columns):
    random = np.random.default_rng(seed)
    lattice = random.standard_normal((rows, columns), np.float32)
    points = np.hstack(
        [random.uniform(-500, 500, (2, 50)), np.tile(np.arange(-130.0, 130), (2, 1))]
    )
    expected = ndimage.map_coordinates(lattice, points, mode="grid-wrap", prefilter=False)
    assert np.allclose(spline(lattice, *points), expected, atol=1e-5)


def test_noise_has_unit_variance():
    random = np.random.default_rng(0)
    assert Noise(random, 5)(*random.uniform(0, 1000, (2, 9999))).std() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("error_m", [0, 3])
def test_the_world_is_the_map_plus_its_error(error_m):
    drive = Drive(terrain="mountains", map_error_m=error_m)
    chart = rover_map(drive)
    row, column = np.indices(chart.heights_m.shape, float)
    x_m, y_m = (column - chart.start_column) * chart.cell_m, (chart.start_row - row) * chart.cell_m
    error = World(drive, chart).height_m(x_m, y_m) - chart.heights_m
    assert error.std() == pytest.approx(error_m, abs=0.3)
    assert np.ptp(chart.heights_m) > 500


@pytest.mark.parametrize("void", [np.nan, -32768, -9999, -3.4e38])
def test_voids_are_filled_from_their_neighbours(void):
    heights_m = np.full((9, 9), 100, np.float32)
    heights_m[4, 4] = void
    world = World(Drive(map_error_m=0), RoverMap(heights_m, 10, 4, 4))
    assert world.height_m(np.zeros(1), np.zeros(1)) == pytest.approx(100, abs=1)


def test_maps_are_read_as_written(tmp_path):
    heights_m = np.arange(30, dtype=np.float32).reshape(5, 6)
    write_map(tmp_path / "map.npz", RoverMap(heights_m, 7, 1.5, 2, 3.39e6))
    np.save(tmp_path / "map.npy", heights_m.astype(">i2"))
    full, bare = read_map(tmp_path / "map.npz"), read_map(tmp_path / "map.npy", 30)
    assert (full.cell_m, full.start_row, full.planet_radius_m) == (7, 1.5, 3.39e6)
    assert (bare.cell_m, bare.start_row, bare.start_column) == (30, 2, 3)
    assert (full.heights_m == heights_m).all() and (bare.heights_m == heights_m).all()


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"heights_m": np.ones((5, 5))}, "cell size"),
        ({"z": np.ones((5, 5))}, "heights_m"),
        ({"heights_m": np.ones(5), "cell_m": 1}, "shape"),
        ({"heights_m": np.ones((5, 5)), "cell_m": 1, "start_row": 9}, "off the map"),
        ({"version": 2}, "newer"),
    ],
)
def test_bad_maps_are_refused(tmp_path, arrays, cause):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(InputError, match=f"bad.npz.*{cause}"):
        read_map(tmp_path / "bad.npz")
