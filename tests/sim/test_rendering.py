import numpy as np
import pytest
from scipy import ndimage

from postcard_sim import camera, canvas, panorama, surface
from postcard_sim.drive import Drive
from postcard_sim.maps import RoverMap, rover_map
from postcard_sim.shadow import CELL_M, CELLS, rover_shadow
from postcard_sim.world import MAST_HEIGHT_M, SKYLIGHT_SHARE, World


@pytest.fixture(scope="module")
def world():
    drive = Drive(shadows=True)
    return World(drive, rover_map(drive))


def test_canvas_agrees_with_casting_each_ray(world):
    depth_m = np.linspace(2, 2.9, 11)
    fan = np.array([-0.5, 0.5])
    knots = np.ones((11, 6, 2))
    knots[:, 0] = -1
    knots[:, 1] = depth_m[:, None] / surface.TEXEL_M
    knots[:, 2] = depth_m[:, None] * fan / surface.TEXEL_M
    painted = canvas.paint(knots, depth_m, (*fan, -0.5, 0), world.tiles, np.ones((0, 0), "f4"))

    tile = world.tiles[-1, : surface.SIDE**2].reshape(surface.SIDE, surface.SIDE, 4)
    ahead_m = np.arange(90) / 100 + 2
    slopes = -0.5 + 0.5 * (np.arange(canvas.ROWS * 50) + 0.5) / (canvas.ROWS * 50)
    for column in range(3, canvas.COLUMNS, 47):
        right_m = ahead_m * ((column + 0.5) / canvas.COLUMNS - 0.5)
        texel = np.array([ahead_m, right_m]) / surface.TEXEL_M - 0.5
        relief, sun, sky, basalt = (
            ndimage.map_coordinates(tile[..., k], texel, float, order=1, mode="grid-wrap")
            for k in range(4)
        )
        hits = (relief * surface.HEIGHT_STEP_M - 1) / ahead_m >= slopes[:, None]
        for layer, ground, empty in (
            (painted.radiance, sun + SKYLIGHT_SHARE * sky, canvas.SKY_RADIANCE),
            (painted.basalt, basalt, 0),
        ):
            rays = np.where(hits.any(axis=1), ground[hits.argmax(axis=1)] / 255, empty)
            expected = rays.reshape(-1, 50).mean(axis=1)
            assert np.abs(layer[: canvas.ROWS, column] - expected).max() < 0.03


def test_projection_agrees_with_scipy():
    random = np.random.default_rng(0)
    radiance = random.random((canvas.ROWS, canvas.COLUMNS), np.float32)
    skyline = np.full(canvas.COLUMNS, 100, np.float32)
    basalt = np.zeros_like(radiance)
    basalt[:100] = 0.25
    homography = np.array([[1, 0.1, 5], [0.05, -1, 260], [0, 0.0003, 1]], np.float32)
    picture, share = camera._project(canvas.Canvas(radiance, basalt, skyline), homography)
    row, column = np.indices(picture.shape)
    x, y, scale = np.tensordot(homography, [column, row, np.ones_like(row)], 1)
    expected = ndimage.map_coordinates(radiance, [y / scale - 0.5, x / scale - 0.5], order=1)
    assert np.abs(picture - expected).max() < 1e-3
    assert share == pytest.approx(0.25)


def test_the_field_of_view_is_60_degrees():
    left, right = (camera._rays(0, 0) @ [[-0.5, 319.5], [119.5, 119.5], [1, 1]]).T
    assert left @ right / (left @ left) == pytest.approx(np.cos(np.radians(60)))
    assert np.degrees(np.arctan2(left[1], left[2])) == pytest.approx(camera.PITCH_DEG)


def test_tiles_hold_their_share_of_rock(world):
    covers = world.tiles[:, : surface.SIDE**2, surface.BASALT].mean(axis=1) / 255
    assert covers == pytest.approx(surface.COVERS, abs=0.07)


def test_a_wall_casts_a_shadow_as_long_as_the_sun_is_low():
    relief_m = np.zeros((4, surface.SIDE), np.float32)
    relief_m[:, 100] = 20 * surface.TEXEL_M
    sunlight, _ = surface._light(relief_m, np.arctan(0.5))
    assert (sunlight[:, 102:138] == 0).all()
    assert (sunlight[:, 141:] > 0.4).all() and (sunlight[:, :99] > 0.4).all()


def test_the_rovers_shadow_falls_away_from_the_sun():
    sunlit = rover_shadow(180 + 30, 30)
    reach = MAST_HEIGHT_M / np.tan(np.radians(30)) / CELL_M
    row, right = round(reach * np.cos(np.radians(30))), round(reach / 2)
    assert sunlit[row, CELLS // 2 + right] < 0.1
    assert sunlit[row, CELLS // 2 - right] == 1


def test_the_shadow_darkens_the_foreground_only_with_the_sun_behind(world):
    x_m, y_m = np.random.default_rng(0).uniform(-300, 300, (2, 500))
    sand = world.rockiness(x_m, y_m, np.zeros(1)).argmin()

    def foreground(heading_deg):
        random = np.random.default_rng(0)
        pixels, _ = camera.render_frame(world, x_m[sand], y_m[sand], heading_deg, random)
        return np.median(pixels[220:, 130:190]) / np.median(pixels[110:130])

    assert foreground(world.sun_azimuth_deg + 180) < 0.75
    assert foreground(world.sun_azimuth_deg + 90) > 0.9


def test_a_peak_appears_at_its_bearing_and_height(world):
    row, column = np.indices((121, 121)) * 30.0
    heights_m = 300 * np.exp(-((row - 600) ** 2 + (column - 2700) ** 2) / (2 * 60**2))
    peaked = World(Drive(map_error_m=0), RoverMap(heights_m.astype("f4"), 30, 60, 60))
    peaked.tiles = world.tiles
    pixels, skyline = panorama.render_panorama(peaked, 0, 0, 100, np.random.default_rng(0))
    top = skyline.argmin()
    bearing_deg = 100 + (top + 0.5 - panorama.WIDTH / 2) * panorama.PIXEL_DEG
    elevation_deg = (panorama.HORIZON_ROW - skyline[top]) * panorama.PIXEL_DEG
    assert bearing_deg == pytest.approx(np.degrees(np.arctan2(900, 1200)), abs=0.13)
    assert elevation_deg == pytest.approx(np.degrees(np.arctan2(298, 1500)), abs=0.08)
    edge = int(skyline[top])
    assert pixels[edge - 3 : edge, top].mean() > pixels[edge + 1 : edge + 4, top].mean() + 5
