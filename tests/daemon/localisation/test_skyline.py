import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from postcard.errors import InputError
from postcard.imaging import Image, decode, grey
from postcard.localisation import sky_features, skyline
from postcard.models.sky import find_skyline, network_from_bytes, network_to_bytes, shipped_network
from postcard_ground.sky_training import labelled_pictures, read_labelled
from postcard_sim.maps import rover_map
from postcard_sim.panorama import render_panorama
from postcard_sim.traverse import Drive
from postcard_sim.world import World


def landscape(height=160, width=240, sky=(150, 180, 220)):
    """Rough ground under a plain sky, with each pixel shared between them by area."""
    random = np.random.default_rng(0)
    along = np.arange(width) / width
    rows = height * (0.4 + 0.08 * np.sin(7 * along) + 0.03 * np.sin(41 * along))
    rough = ndimage.gaussian_filter(random.normal(0, 35, (height, width)), 1)
    ground = (90 + rough)[..., None] * [1.1, 1, 0.8]
    share = (rows - np.arange(height)[:, None]).clip(0, 1)[..., None]
    pixels = ground + share * (sky - ground) + random.normal(0, 0.5, ground.shape)
    return pixels.clip(0, 255).round().astype(np.uint8), rows


@pytest.mark.parametrize(
    "convert",
    [
        lambda pixels: pixels,
        grey,
        lambda pixels: grey(pixels).astype(np.uint16) * 16,
        lambda pixels: pixels.astype(np.float32) * 1e-5,
    ],
)
def test_any_depth_gives_the_edge_to_a_fraction_of_a_pixel(convert):
    pixels, rows = landscape()
    found = find_skyline(convert(pixels))
    assert np.abs(found.rows - rows).max() < 0.5
    assert np.abs(found.rows - rows).mean() < 0.1
    assert np.median(found.confidence) > 0.8


def test_a_reduced_picture_is_measured_in_its_own_pixels():
    pixels, rows = landscape(701, 803)
    error = np.abs(find_skyline(pixels).rows - rows)
    assert np.quantile(error, 0.95) < 0.5 and error.max() < 2


def test_the_black_steps_around_a_mosaic_are_not_the_skyline():
    pixels, rows = landscape()
    pixels[np.arange(160)[:, None] < 8 + np.arange(240) % 80 // 4] = 0
    pixels[:, :10] = pixels[-12:] = 0
    found = find_skyline(pixels)
    assert np.isnan(found.rows[:10]).all() and not found.confidence[:10].any()
    assert np.abs(found.rows - rows)[12:].max() < 1


@pytest.mark.parametrize("sky", [(0, 0, 0), (5, 5, 5), (20, 30, 70)])
def test_a_dark_sky_is_sky(sky):
    pixels, rows = landscape(sky=sky)
    found = find_skyline(grey(pixels))
    assert np.quantile(np.abs(found.rows - rows), 0.95) < 0.5
    assert np.median(found.confidence) > 0.8


@pytest.mark.parametrize("sky, ground", [(255, 0), (0, 140), (200, 80)])
def test_a_rendering_in_two_tones_is_traced(sky, ground):
    rows = landscape()[1].round()
    found = find_skyline(np.where(np.arange(160)[:, None] < rows, sky, ground).astype(np.uint8))
    assert np.abs(found.rows - rows).max() <= 1 and found.confidence.mean() > 0.6


def test_black_fill_around_bare_ground_is_not_sky():
    pixels = landscape(400)[0][240:]
    pixels[np.arange(160)[:, None] < 8 + np.arange(240) % 80 // 4] = pixels[-12:] = 0
    found = find_skyline(pixels)
    assert np.isnan(found.rows).mean() > 0.8 and found.confidence.mean() < 0.1


@pytest.mark.parametrize(
    "pixels",
    [
        landscape(400)[0][240:],
        landscape(400)[0][:100],
        np.zeros((50, 60), np.uint8),
        np.full((50, 60), 255, np.uint8),
        np.full((50, 60), np.nan, np.float32),
    ],
    ids=["ground", "sky", "black", "white", "nan"],
)
def test_there_is_no_skyline_without_both_sky_and_ground(pixels):
    found = find_skyline(pixels)
    assert np.isnan(found.rows).all() and not found.confidence.any()


@given(
    arrays(
        st.sampled_from([np.uint8, np.uint16, np.float32]),
        st.builds(
            lambda height, width, colour: (height, width, 3)[: 2 + colour],
            st.integers(8, 30),
            st.integers(8, 30),
            st.booleans(),
        ),
    )
)
def test_any_picture_gives_rows_inside_it(pixels):
    found = find_skyline(pixels)
    assert found.rows.shape == found.confidence.shape == (pixels.shape[1],)
    assert not ((found.rows < 0) | (found.rows > len(pixels))).any()
    assert ((found.confidence >= 0) & (found.confidence <= 1)).all()


@pytest.mark.parametrize("shape", [(4, 100), (100,), (20, 20, 2)])
def test_what_is_no_picture_is_refused(shape):
    with pytest.raises(InputError, match="grey or RGB"):
        find_skyline(np.zeros(shape, np.uint8))


@given(st.integers(0, 999))
def test_posterior_agrees_with_enumerating_every_path(seed):
    likelihood = np.random.default_rng(seed).random((4, 5)) ** 4
    paths = np.indices((5,) * 4).reshape(4, -1)
    weights = np.take_along_axis(likelihood, paths, 1).prod(axis=0)
    weights *= (0.3 ** np.abs(np.diff(paths, axis=0)) + 0.01).prod(axis=0)
    expected = [np.bincount(rows, weights) / weights.sum() for rows in paths]
    assert np.allclose(skyline._posterior(likelihood, 0.3, 0.01), expected)


@given(st.integers(0, 999))
def test_flood_agrees_with_trying_every_way_in(seed):
    strength = np.random.default_rng(seed).random((5, 6), np.float32)
    barrier, toll = strength.copy(), strength.copy()
    for row, column in np.ndindex(4, 6):
        ways = [strength[row + 1, min(k, column) : max(k, column) + 1] for k in range(6)]
        barrier[row + 1, column] = min(max(barrier[row, k], ways[k].max()) for k in range(6))
        toll[row + 1, column] = min(
            toll[row, k] + ways[k].sum() + abs(k - column) * sky_features._FAINT / 4
            for k in range(6)
        )
    assert np.allclose(sky_features._flood(strength), [barrier, toll])


def test_a_network_is_read_as_written():
    for layer, again in zip(
        shipped_network(), network_from_bytes(network_to_bytes(shipped_network())), strict=True
    ):
        assert (layer == again).all()


def test_a_simulated_panorama_is_traced_to_a_fraction_of_a_pixel():
    drive = Drive(seed=7, terrain="mountains")
    world = World(drive, rover_map(drive))
    pixels, rows = render_panorama(world, 0, 0, 0, np.random.default_rng(0))
    error = np.abs(find_skyline(pixels).rows - rows)
    assert np.median(error) < 0.25 and np.mean(error < 1) > 0.95


@pytest.mark.parametrize("folder", ["photos/alps", "skylines/mars"])
def test_real_pictures_agree_with_their_masks(data, folder):
    """The network was fitted on Mars's pictures but not on these of the Alps."""
    pictures = labelled_pictures(data / folder)
    right = []
    for pixels, rows in map(read_labelled, pictures[:: len(pictures) // 5]):
        right += list(np.abs(find_skyline(pixels).rows - rows)[rows > 0] <= 5)
    assert np.mean(right) > 0.9


def test_real_frames_of_ground_have_little_skyline(data):
    frames = sorted((data / "traverses" / "gale-a" / "frames").iterdir())[::12]
    halves = [np.array_split(decode(Image(frame.read_bytes())), 2)[1] for frame in frames]
    found = [find_skyline(half) for half in halves]
    assert np.mean([np.isnan(each.rows).mean() for each in found]) > 0.8
    assert np.mean([each.confidence.mean() for each in found]) < 0.1
