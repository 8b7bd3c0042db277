import numpy as np
import pytest
import rasterio
from rasterio.transform import from_origin
from rasterio.warp import transform

from postcard.errors import InputError
from postcard.localisation.site import BODIES
from postcard_drivers.maps.elevation import read_terrain

EAST_GRADE, NORTH_GRADE = 0.05, 0.2
MOON, MARS = "+R=1737400", "+R=3396190"


def write_ramp(path, crs, lat, lon, cell, body="+ellps=WGS84", side=81, unit_m=1, **profile):
    """A plane through 1000 m at the place, which rises to true north and less to the east."""
    (x,), (y,) = transform(f"+proj=longlat {body}", crs, [lon], [lat])
    west, north = x - cell * side / 2, y + cell * side / 2
    rows, columns = np.indices((side, side)).reshape(2, -1) + 0.5
    local = f"+proj=aeqd +lat_0={lat} +lon_0={lon} {body}"
    east_m, north_m = np.array(transform(crs, local, west + cell * columns, north - cell * rows))
    heights = (1000 + EAST_GRADE * east_m + NORTH_GRADE * north_m).reshape(side, side) / unit_m
    profile = {"crs": crs, "transform": from_origin(west, north, cell, cell)} | profile
    with rasterio.open(
        path, "w", width=side, height=side, count=1, dtype="float32", **profile
    ) as out:
        out.write(heights.astype(np.float32), 1)
        if unit_m != 1:
            out.units = ["ft"]
    return path


def assert_ramp(terrain, within_m=0.3):
    heights_m = terrain.height_m([0, 500, 0], [0, 0, 500])
    expected_m = 1000, 1000 + 500 * EAST_GRADE, 1000 + 500 * NORTH_GRADE
    assert heights_m == pytest.approx(expected_m, abs=within_m)


@pytest.mark.parametrize(
    "name, crs, lat, lon, cell, body",
    [
        ("degrees.tif", "EPSG:4326", 60.2, 8.5, 1 / 1200, "+ellps=WGS84"),
        ("albers.tif", "EPSG:5070", 37.4, -119.2, 30, "+ellps=GRS80"),
        ("utm.asc", "EPSG:32719", -24.0, -69.9, 30, "+ellps=WGS84"),
        ("polar.tif", f"+proj=stere +lat_0=-90 {MOON}", -84.0, 59.0, 30, MOON),
        ("gale.tif", f"+proj=eqc +lon_0=180 {MARS}", -4.6, 222.0, 20, MARS),
    ],
)
def test_any_grid_is_turned_to_true_north(tmp_path, name, crs, lat, lon, cell, body):
    path = write_ramp(tmp_path / name, crs, lat, lon - 360 * (lon > 180), cell, body)
    terrain = read_terrain(path, lat, lon, 600)
    assert_ramp(terrain)
    assert terrain.site.radius_m == (float(body[3:]) if "R=" in body else BODIES["earth"][0])
    assert np.isnan(terrain.height_m([0], [9000]))


@pytest.mark.parametrize("grid_lon, asked_lon", [(222.0, 222.0), (222.0, -138.0), (-138.0, 222.0)])
def test_longitudes_may_run_to_360(tmp_path, grid_lon, asked_lon):
    placed = from_origin(grid_lon - 0.0405, 5.0405, 0.001, 0.001)
    path = write_ramp(
        tmp_path / "a.tif", f"+proj=longlat {MARS}", 5, -138, 0.001, MARS, transform=placed
    )
    assert_ramp(read_terrain(path, 5, asked_lon, 600))


def test_feet_become_metres(tmp_path):
    path = write_ramp(tmp_path / "feet.tif", "EPSG:32611", 37, -117, 30, unit_m=0.3048)
    assert_ramp(read_terrain(path, 37, -117, 600))


def test_a_grid_without_its_prj_needs_a_crs_only_if_it_is_in_metres(tmp_path):
    metres = write_ramp(tmp_path / "m.asc", "EPSG:32611", 37, -117, 30)
    degrees = write_ramp(tmp_path / "d.asc", "EPSG:4326", 37, -117, 0.001)
    for side_file in [*tmp_path.glob("*.prj"), *tmp_path.glob("*.xml")]:
        side_file.unlink()
    with pytest.raises(InputError, match=r"m\.asc.*--crs"):
        read_terrain(metres, 37, -117, 600)
    assert_ramp(read_terrain(metres, 37, -117, 600, crs="EPSG:32611"))
    assert_ramp(read_terrain(degrees, 37, -117, 600))


def test_an_srtm_tile_is_placed_by_its_name_and_its_voids_are_unknown(tmp_path):
    counts = np.repeat(np.arange(1201, dtype=">i2")[:, None], 1201, axis=1)
    counts[550:650, 900:1000] = -32768
    counts.tofile(tmp_path / "S34W071.hgt")
    terrain = read_terrain(tmp_path / "S34W071.hgt", -33.5, -70.5, 1000)
    void = terrain.site.to_local(-33.5, -71 + 950 / 1200)
    here_m, void_m = terrain.height_m([0, void[0]], [0, void[1]])
    assert here_m == pytest.approx(600, abs=0.05) and np.isnan(void_m)


def test_mistakes_are_named(tmp_path):
    path = write_ramp(tmp_path / "dem.tif", "EPSG:4326", 46, 8, 0.001)
    with pytest.raises(InputError, match=r"dem\.tif.*46\.0000,8\.0000.*latitude first"):
        read_terrain(path, 8, 46, 600)
    with pytest.raises(InputError, match="100km"):
        read_terrain(path, 46, 8, 1e6)
    for damaged in path.read_bytes()[:3000], b"heights", b"":
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"dem\.tif: cannot be read"):
            read_terrain(path, 46, 8, 600)


@pytest.mark.parametrize(
    "name, lat, lon, low_m, high_m",
    [
        ("gothenburg_hgt/N57E011.hgt", 57.3, 11.5, 0, 0),
        ("mars_gale_ctx/dem.tif", -4.63, 137.38, -4520, -4400),
        ("moon_south_polar_1m/dem.tif", -83.89, 59.17, 1006, 1090),
    ],
)
def test_real_maps(data, name, lat, lon, low_m, high_m):
    assert low_m <= read_terrain(data / "dems" / name, lat, lon, 300).height_m([0], [0]) <= high_m
