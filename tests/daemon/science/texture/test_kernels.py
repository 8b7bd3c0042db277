import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from postcard.science.texture import textons
from postcard.science.texture.bank import mr8_bank
from postcard.science.texture.planes import Area, Plane
from postcard.science.texture.region import cut_out, region_of
from postcard.science.texture.tile import MARGIN_PX, TileFilter
from postcard.science.view import View

WHOLE = (0, 0, 1, 1)


def test_the_bank_is_38_balanced_filters_of_49_by_49():
    bank = mr8_bank()
    assert bank.shape == (38, 49, 49)
    assert np.allclose(bank.sum(axis=(1, 2)), 0)
    assert np.allclose(np.abs(bank).sum(axis=(1, 2)), 1)
    assert np.allclose(bank[:18], -bank[:18, ::-1, ::-1])
    assert np.allclose(bank[18:], bank[18:, ::-1, ::-1])


@pytest.mark.parametrize("level", range(3))
def test_the_edges_are_gaussian_derivatives_three_times_as_long_as_wide(level):
    impulse = np.zeros((49, 49))
    impulse[24, 24] = 1
    sigmas = 2**level, 3 * 2**level
    edge = ndimage.gaussian_filter(impulse, sigmas, order=(1, 0), mode="constant", radius=24)
    assert np.allclose(mr8_bank()[6 * level], edge / np.abs(edge).sum())
    assert np.allclose(np.abs(mr8_bank()[6 * level + 3]), np.abs(mr8_bank()[6 * level].T))


def test_a_tile_has_the_responses_of_direct_convolution():
    bank = TileFilter(16, 48)
    noise = np.random.default_rng(0).normal(size=bank.window.shape)
    bank.window[:] = sum(ndimage.gaussian_filter(noise, s) * s for s in (0.7, 1.5, 3, 6))
    bank.run()
    seen = bank.window[MARGIN_PX - 24 : 24 - MARGIN_PX, MARGIN_PX - 24 : 24 - MARGIN_PX]
    patches = np.lib.stride_tricks.sliding_window_view(seen.astype(float), (49, 49))
    filtered = np.einsum("fij,yxij->fyx", mr8_bank(), patches)
    exact = np.vstack([np.abs(filtered[:36]).reshape(6, 6, 16, 48).max(axis=1), filtered[36:]])
    errors = np.linalg.norm(bank.responses - exact, axis=(1, 2))
    assert (errors < 0.025 * np.linalg.norm(exact, axis=(1, 2))).all()


@pytest.mark.parametrize("height", [16, 32, 48, 112, 128])
def test_every_tile_size_lays_out_within_its_planes_and_ignores_a_constant(height):
    for width in range(16, 257, 16):
        bank = TileFilter(height, width)
        bank.window[:] = 1
        bank.run()
        assert np.abs(bank.responses).max() < 2e-3


def test_a_plane_refuses_a_reach_beyond_its_memory():
    plane = Plane(Area(0, 0, 8, 16), border=2)
    assert plane.view(reach=(2, 2)).shape == (1, 8, 16)
    with pytest.raises(IndexError):
        plane.view(reach=(3, 0))
    with pytest.raises(IndexError):
        plane.view(Area(0, 0, 8, 500))


@given(seed=st.integers(0, 999), count=st.integers(1, 300), power=st.floats(-4, 3))
def test_normalisation_and_assignment_match_their_equations(seed, count, power):
    random = np.random.default_rng(seed)
    area = Area(0, 0, 7, 37)
    responses, labels = Plane(area, 8).view(), Plane(area).view()[0].view(np.int32)
    responses[:] = random.normal(size=responses.shape) * 10**power
    centres = random.normal(size=(count, 8)) * 2
    length = np.linalg.norm(responses.astype(float), axis=0)
    exact = responses * np.log1p(length / 0.03) / length

    textons.assign(responses, textons.texton_table(centres), labels)
    distances = np.linalg.norm(exact - centres[:, :, None, None], axis=1)
    chosen = np.take_along_axis(distances, labels[None], axis=0)[0]
    assert (chosen - distances.min(axis=0)).max() < 3e-3
    textons.normalise(responses)
    assert np.abs(responses - exact).max() < 1e-4


@given(
    height=st.integers(1, 60),
    width=st.integers(17, 60),
    side=st.integers(16, 40),
    dtype=st.sampled_from([np.uint8, np.float32]),
)
def test_shrinking_takes_the_mean_of_each_area(height, width, side, dtype):
    grey = np.random.default_rng(height).integers(256, size=(height, width)).astype(dtype)
    image = cut_out(grey, region_of(grey.shape, View(WHOLE, side), None)).image
    rows, columns = image.shape
    assert max(rows, columns) == min(side, max(height, width))
    finely = grey.repeat(rows, axis=0).repeat(columns, axis=1).astype(float)
    assert np.allclose(image, finely.reshape(rows, height, columns, width).mean(axis=(1, 3)))


def test_a_gap_is_painted_with_what_surrounds_it():
    grey = np.tile(np.where(np.arange(64) < 32, 10, 200), (64, 1)).astype(np.float32)
    holed = grey.copy()
    holed[20:37, 5:22] = np.nan
    holed[3:9, 50:] = -3.4e38
    cutout = cut_out(holed, region_of(grey.shape, View(WHOLE), None))
    assert np.array_equal(cutout.image, grey)
    assert np.array_equal(cutout.region.usable, holed == grey)
