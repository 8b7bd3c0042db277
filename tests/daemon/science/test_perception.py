from concurrent.futures import ThreadPoolExecutor
from tracemalloc import get_traced_memory, start, stop

import msgspec
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from scipy.cluster.vq import kmeans2

from benchmarks.exact_perception import agreement, exact_responses
from benchmarks.library_pipeline import FftPipeline, Filter2dPipeline
from postcard.errors import InputError
from postcard.science.perception import DEFAULT, PAPER, Perceiver, Recipe, sample_responses
from postcard.science.view import View

RECIPES = pytest.mark.parametrize("recipe", [PAPER, DEFAULT], ids=["paper", "default"])


def ground(seed=0, shape=(240, 320), contrast=0.2):
    """Texture at every scale, as real ground has."""
    random = np.random.default_rng(seed)
    field = sum(ndimage.gaussian_filter(random.normal(size=shape), s) * s for s in (0.6, 1.5, 4, 9))
    return as_bytes(90 * np.exp(contrast * field / field.std()))


def as_bytes(image):
    return np.rint(image).clip(0, 255).astype(np.uint8)


def fit(recipe, frames, count=32):
    samples = np.vstack([sample_responses(grey, recipe, View(), 1500, 0) for grey in frames])
    return kmeans2(samples, count, minit="points", seed=0)[0]


def read(folder, step):
    paths = sorted((folder / "frames").iterdir())[::step]
    return [np.asarray(PIL.Image.open(path).convert("L")) for path in paths]


def distance(first, second):
    return np.abs(first.histogram - second.histogram).sum()


@pytest.fixture(scope="module")
def textons():
    return fit(DEFAULT, [ground(1), ground(2, contrast=0.4)])


@pytest.fixture(scope="module")
def measure(textons):
    return Perceiver(DEFAULT, textons, View()).measure


@pytest.mark.parametrize(("recipe", "count"), [(PAPER, 32), (DEFAULT, 128)])
def test_kernels_agree_with_float64_convolution_on_real_frames(data, recipe, count):
    frames = read(data / "traverses/gale-raw", 60) + read(data / "traverses/gale-b", 40)
    frames += read(data / "traverses/drone-fields", 200)
    centres = fit(recipe, frames, count)
    perceiver = Perceiver(recipe, centres, View())
    results = [
        agreement(
            perceiver, centres, grey, exact_responses(grey[len(grey) // 2 :], recipe.log_intensity)
        )
        for grey in frames
    ]
    same, l1 = np.mean(results, axis=0)
    assert same >= 0.965
    assert l1 <= 0.015


@RECIPES
def test_kernels_agree_across_tile_seams_at_odd_sizes(recipe):
    grey = ground(shape=(281, 301))
    centres = fit(recipe, [grey])
    exact = exact_responses(grey[140:], recipe.log_intensity)
    same, l1 = agreement(Perceiver(recipe, centres, View()), centres, grey, exact)
    assert same >= 0.965
    assert l1 <= 0.01


@pytest.mark.parametrize("pipeline", [FftPipeline, Filter2dPipeline])
def test_the_benchmarks_peers_do_the_same_job(pipeline):
    if pipeline is Filter2dPipeline:
        pytest.importorskip("cv2")
    grey = ground(shape=(100, 500))
    centres = fit(PAPER, [grey])
    ours = Perceiver(PAPER, centres, View()).measure(grey).histogram
    assert np.abs(pipeline(centres).histogram(grey) - ours).sum() < 0.02


def test_quantiles_and_samples_are_of_the_exact_responses(measure):
    grey = ground()
    exact = np.quantile(exact_responses(grey[120:], True), DEFAULT.quantiles, axis=0)
    assert np.abs(measure(grey).quantiles - exact.T).max() < 0.08
    samples = sample_responses(grey, DEFAULT, View(), 20_001, seed=3)
    assert samples.shape == (20_001, 8)
    assert np.abs(np.quantile(samples, DEFAULT.quantiles, axis=0) - exact).max() < 0.04
    assert np.array_equal(samples, sample_responses(grey, DEFAULT, View(), 20_001, seed=3))


@RECIPES
@pytest.mark.parametrize("max_side_px", [None, 200])
def test_bit_depth_scaling_and_memory_layout_change_nothing(recipe, max_side_px, textons):
    measure = Perceiver(recipe, textons, View(max_side_px=max_side_px)).measure
    grey = ground()
    wide, real = grey.astype(np.uint16), grey.astype(np.float32)
    expected = measure(grey)
    for same in (wide * 16, wide * 257, wide.astype(">u2"), real / 255, real * 1e-12, real * 1e20):
        for arranged in (same, np.asfortranarray(same)):
            found = measure(arranged)
            assert distance(found, expected) < 0.002
            assert found.quality == pytest.approx(expected.quality, abs=0.01)
            assert np.allclose(found.signature, expected.signature, atol=1e-3)
            assert np.allclose(found.quantiles, expected.quantiles, atol=2e-3)


def test_exposure_changes_little(measure):
    grey = ground()
    assert distance(measure(as_bytes(grey * 0.4)), measure(grey)) < 0.03


def test_a_shadow_changes_textons_only_at_its_edge(textons):
    grey = ground()
    shadowed = as_bytes(grey * np.where(np.arange(320) < 120, 0.45, 1))
    perceiver = Perceiver(DEFAULT, textons, View())
    same = perceiver.texton_map(grey) == perceiver.texton_map(shadowed)
    assert same[:, :95].mean() > 0.9
    assert same[:, 145:].mean() > 0.97


@RECIPES
@pytest.mark.parametrize("max_side_px", [None, 150])
def test_what_is_masked_or_outside_the_view_has_no_influence(recipe, max_side_px, textons):
    mask = np.ones((24, 32), bool)
    mask[16:, 10:20] = False
    grey = ground()
    hardware = grey.copy()
    hardware[:120] = 255
    hardware[160:, 100:200] = 255 * (np.arange(100) // 7 % 2)
    view = View(max_side_px=max_side_px)
    perceiver = Perceiver(recipe, textons, view, mask)
    found, expected = perceiver.measure(hardware), perceiver.measure(grey)
    assert np.array_equal(found.histogram, expected.histogram)
    assert np.array_equal(found.quantiles, expected.quantiles)
    assert found.quality == expected.quality > 0.9
    samples = (sample_responses(each, recipe, view, 50, 0, mask) for each in (grey, hardware))
    assert np.array_equal(*samples)
    labels = perceiver.texton_map(grey)
    assert (labels < 0).mean() == pytest.approx(80 * 100 / (120 * 320), abs=0.015)
    assert np.allclose(
        np.bincount(labels[labels >= 0], minlength=32) / (labels >= 0).sum(), found.histogram
    )


def test_the_view_is_a_crop(textons):
    grey = ground()
    viewed = Perceiver(PAPER, textons, View((0.1, 0.25, 0.7, 0.75))).texton_map(grey)
    cropped = Perceiver(PAPER, textons, View((0, 0, 1, 1))).texton_map(grey[60:180, 32:224])
    assert np.array_equal(viewed, cropped)


def test_a_frame_twice_the_working_size_is_measured_as_the_small_one(textons, measure):
    grey = ground()
    large = Perceiver(DEFAULT, textons, View(max_side_px=320)).measure(
        grey.repeat(2, 0).repeat(2, 1)
    )
    assert distance(large, measure(grey)) < 0.002


@RECIPES
@given(
    grey=arrays(
        st.sampled_from([np.uint8, np.uint16, np.float32]),
        array_shapes(min_dims=2, max_dims=2, max_side=80),
    ),
    max_side_px=st.sampled_from([None, 16]),
)
@pytest.mark.filterwarnings("error")
def test_any_pixels_give_a_finite_measurement(recipe, textons, grey, max_side_px):
    before = grey.tobytes()
    found = Perceiver(recipe, textons, View(max_side_px=max_side_px)).measure(grey)
    assert found.histogram.sum() == pytest.approx(1)
    assert found.quantiles.shape == (8, len(recipe.quantiles))
    assert np.isfinite(found.quantiles).all()
    assert np.linalg.norm(found.signature) <= 1.001
    assert 0 <= found.quality <= 1
    assert grey.tobytes() == before


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (16, 16), (1, 700), (700, 1), (240, 320)])
@pytest.mark.parametrize("value", [0, 7, np.nan, np.inf])
def test_blank_frames_have_no_response_and_no_quality(measure, shape, value):
    found = measure(np.full(shape, value, np.float32))
    assert found.histogram.max() == 1
    assert not found.quantiles.any()
    assert not found.signature.any()
    assert found.quality == 0


def test_a_few_missing_pixels_or_values_below_zero_do_no_harm(measure):
    grey = ground().astype(np.float32)
    holed = np.where(np.random.default_rng(0).random(grey.shape) < 0.01, np.nan, grey)
    assert distance(measure(holed), measure(grey)) < 0.03
    assert measure(holed).quality > 0.95
    assert measure(grey - 100).quality > 0.4


def spoiled(grey):
    noise = np.random.default_rng(0).normal(size=grey.shape)
    return {
        "dark noise": 3 + 2 * noise,
        "bright noise": 128 + 30 * noise,
        "underexposed": grey * 0.02 + noise,
        "saturated": grey * (255 / np.quantile(grey[len(grey) // 2 :], 0.1)),
        "defocused": ndimage.gaussian_filter(grey * 1.0, 3),
        "smeared": ndimage.uniform_filter1d(grey * 1.0, 21),
        "wholly blurred": ndimage.gaussian_filter(grey * 1.0, 12),
    }


@pytest.mark.parametrize("contrast", [0.04, 0.3])
def test_quality_tells_ground_smooth_or_rough_from_spoiled_frames(measure, contrast):
    grey = ground(contrast=contrast)
    assert measure(grey).quality > 0.95
    for name, image in spoiled(grey).items():
        assert measure(as_bytes(image)).quality < 0.1, name


def test_quality_falls_as_shadow_grows(measure):
    shadows = (np.where(np.arange(320) < edge, 0.25, 1) for edge in (20, 120, 220))
    slight, some, heavy = (measure(as_bytes(ground() * shadow)).quality for shadow in shadows)
    assert slight > 0.95 > some > 0.5 > heavy > 0.2


@pytest.mark.parametrize("name", ["gale-b", "gale-d", "drone-fields"])
def test_quality_on_real_frames(data, measure, name):
    frames = read(data / "traverses" / name, 4)
    qualities = [measure(grey).quality for grey in frames]
    assert np.median(qualities) > 0.98
    assert min(qualities) > 0.4
    ruined = [
        [measure(as_bytes(image)).quality for image in spoiled(grey).values()]
        for grey in frames[::10]
    ]
    assert np.median(ruined, axis=0).max() < 0.1
    assert np.max(ruined) < 0.5


def test_signatures_tell_a_repeat_from_another_view(data, measure):
    frames = read(data / "traverses/gale-a", 3)
    first = np.array([measure(grey[:-1, :-2]).signature for grey in frames])
    again = np.array([measure(as_bytes(0.7 * grey[1:, 2:])).signature for grey in frames])
    distances = np.linalg.norm(first[:, None] - again, axis=2)
    assert np.median(np.diag(distances)) < 0.15
    assert (distances + np.eye(len(frames))).min() > 0.15


def test_threads_and_earlier_frames_do_not_change_a_measurement(measure):
    frames = [ground(seed, (96, 128)) for seed in range(4)] * 10
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(measure, frames))
    for grey, found in reversed(list(zip(frames, together, strict=True))):
        assert np.array_equal(measure(grey).histogram, found.histogram)


def test_a_large_frame_takes_a_few_bytes_a_pixel(measure):
    grey = np.tile(ground(), (10, 10))
    measure(ground())
    start()
    measure(grey)
    peak_bytes = get_traced_memory()[1]
    stop()
    assert peak_bytes < 4 * grey.size


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: View((0, 0.5, 1, 0.5)), "roi"),
        (lambda: View((0, 0, 320, 240)), "fractions"),
        (lambda: View(max_side_px=0), "max_side_px"),
        (lambda: Recipe(quantiles=(50,)), "from 0 to 1"),
        (lambda: Perceiver(PAPER, np.zeros((4, 7)), View()), "shape"),
        (lambda: Perceiver(PAPER, np.full((4, 8), np.nan), View()), "train"),
        (lambda: Perceiver(PAPER, np.eye(8), View(), np.array([[True], [False]])), "mask"),
        (lambda: Perceiver(PAPER, np.eye(8), View()).measure(np.zeros((4, 4, 3))), "grey"),
        (lambda: Perceiver(PAPER, np.eye(8), View()).measure(np.zeros((0, 4))), "grey"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_bad_view_in_a_file_is_a_validation_error():
    with pytest.raises(msgspec.ValidationError, match="roi"):
        msgspec.json.decode('{"roi": [1, 0, 0, 1]}', type=View)
