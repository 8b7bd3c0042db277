import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from postcard.errors import InputError
from postcard.models.files import SHIPPED, load_model
from postcard.science.model import Content, Kernel, Part, Scale
from postcard.science.reconstruction import MAX_LABELS, reconstruct, stand_ins, suggest
from tests.surveys import outcrops, survey

MARS, ROCK, SIX = load_model("mars-navcam"), outcrops(), np.arange(8, 100, 17)


def error(model, label, truth, rows=SIX):
    estimate = reconstruct(model, survey(model, ROCK), label, rows, truth[rows])
    return np.abs(estimate.mean - truth).mean()


def test_the_papers_model_follows_its_equations_4_to_6():
    kernel = Kernel((Part(1.3, ("path", "texture")),), {"path": 200, "texture": 4}, 0.1)
    content = Content("label", Scale(0, 1), (0.0,) * len(MARS.columns), (0, 0, 0, 0), kernel)
    model = replace(MARS, contents=(content,), explores=False, spacing_m=30)
    attributes, values = survey(model, ROCK), 2 * ROCK[SIX] - 1
    points = np.column_stack([attributes.distance_m / 200, attributes.descriptor[:, :7] / 24 / 4])
    signal = 1.3 * np.exp(-np.square(points[:, None] - points).sum(axis=2) / 2)
    gains = np.linalg.solve(signal[SIX][:, SIX] + 0.1 * np.eye(6), signal[SIX])
    estimate = reconstruct(model, attributes, "label", SIX, values)
    unsent = ~np.isin(np.arange(100), SIX)
    assert estimate.mean[unsent] == pytest.approx((values @ gains)[unsent])
    sd = np.sqrt(1.4 - (gains * signal[SIX]).sum(axis=0))
    assert estimate.sd[unsent] == pytest.approx(sd[unsent], abs=0.002)


def test_a_trained_label_needs_no_values_and_an_untrained_one_stays_empty():
    assert error(MARS, "label", ROCK, SIX[:0]) < 0.06
    assert np.isnan(error(MARS, "label_veins", ROCK, SIX[:0]))


@pytest.mark.parametrize("truth", [1 - ROCK, 0 * ROCK, 0.4 + 0 * ROCK], ids=str)
def test_six_labels_overrule_training(truth):
    assert error(MARS, "label", truth) < 0.06


@pytest.mark.parametrize("value", [0.87, 1.0])
def test_labels_that_agree_at_doubtful_frames_do_not_overrule_training(value):
    doubtful = np.array([25, 55, 85])
    estimate = reconstruct(MARS, survey(MARS, ROCK), "label", doubtful, np.full(3, value))
    assert np.abs(estimate.mean - ROCK).mean() < 0.1


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize("label", ["label", "label_new"])
def test_labels_in_any_units(name, label):
    assert error(load_model(name), label, 250 * ROCK - 4000 + np.cos(np.arange(100))) < 0.12 * 250


def test_the_built_in_model_has_no_opinion_on_which_way_a_label_runs():
    model = load_model()
    one, other = (
        reconstruct(model, survey(model, ROCK), "label", SIX, truth[SIX])
        for truth in (ROCK, 1 - ROCK)
    )
    assert one.mean == pytest.approx(1 - other.mean, abs=1e-3)


def test_a_new_share_that_was_seen_once_stays_where_the_ground_looks_like_it():
    attributes, veins = survey(MARS, ROCK), 1.0 * (np.abs(np.arange(100) - 8) < 4)
    attributes.descriptor[veins > 0, 3] += 70
    estimate = reconstruct(MARS, attributes, "label_veins", SIX, veins[SIX])
    assert np.abs(estimate.mean - veins).mean() < 0.03


def test_a_label_that_ignores_texture_follows_the_route():
    height_m = 1200 + 30 * np.sin(np.arange(100) / 25)
    assert error(MARS, "label_height", height_m, np.arange(3, 100, 12)) < 3


def test_a_poor_frame_leans_on_its_neighbours():
    attributes = survey(MARS, ROCK)
    attributes.descriptor[40], attributes.quality[40] = attributes.descriptor[5], 0
    assert reconstruct(MARS, attributes, "label", SIX, ROCK[SIX]).mean[40] > 0.9


def test_many_labels():
    rock, rows = outcrops(900), np.arange(0, 900, 3)
    estimate = reconstruct(MARS, survey(MARS, rock), "label", rows, 1 - rock[rows])
    assert np.abs(estimate.mean - (1 - rock)).mean() < 0.03


@given(
    st.lists(st.sampled_from([0, 1, -1, 0.5, 1e-9, 100, -3e12]), min_size=1, max_size=8),
    st.sampled_from(SHIPPED),
    st.sampled_from(["label", "label_new"]),
)
def test_any_labels_are_kept_and_give_finite_ordered_intervals_in_any_order(values, name, label):
    model, rows = load_model(name), 3 * np.arange(len(values))
    attributes = survey(model, outcrops(24))
    attributes.descriptor[3] = np.nan
    estimate = reconstruct(model, attributes, label, rows, values)
    assert estimate.mean[rows].tolist() == values
    assert np.isfinite(estimate.sd).all() and (estimate.sd > 0).all()
    assert ((estimate.low_90 <= estimate.mean) & (estimate.mean <= estimate.high_90)).all()
    backward = reconstruct(model, attributes, label, rows[::-1], values[::-1])
    assert np.array_equal(estimate.mean, backward.mean)


@pytest.mark.parametrize(
    ("rows", "values"),
    [([1, 1], [0, 1]), ([100], [0]), ([1], [np.nan]), (range(MAX_LABELS + 1), [0])],
)
def test_unusable_labels_are_refused(rows, values):
    with pytest.raises(InputError, match="labels"):
        reconstruct(MARS, survey(MARS, ROCK), "label", rows, values)


def test_the_suggestion_is_a_doubtful_good_frame():
    attributes, anywhere = survey(MARS, ROCK), np.ones(100, bool)
    first = suggest(MARS, attributes, "label", SIX, ROCK[SIX], anywhere)
    assert 0 < ROCK[first] < 1
    attributes.quality[first] = 0
    assert suggest(MARS, attributes, "label", SIX, ROCK[SIX], anywhere) != first
    assert suggest(MARS, attributes, "label", SIX, ROCK[SIX], np.arange(100) == 8) is None


def test_a_stand_in_is_alike_rather_than_merely_near():
    nearest = stand_ins(MARS, survey(MARS, ROCK), np.array([18, 48]))
    assert nearest[29] == 48 and nearest[5] == 18
