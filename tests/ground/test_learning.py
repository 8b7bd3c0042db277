import numpy as np
import pytest

from postcard.errors import InputError
from postcard.models.files import SHIPPED, load_model
from postcard.science.reconstruction import reconstruct
from postcard_ground.learning import budget_curve, cross_validate, retrain
from tests.surveys import outcrops, survey

ROCK, ROWS = outcrops(), np.arange(2, 100, 4)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_retrained_model_knows_a_new_label_and_keeps_its_descriptor(name):
    model, truth = load_model(name), 1 - ROCK
    retrained = retrain(model, survey(model, ROCK), {"label_dust": (ROWS, truth[ROWS])})
    assert retrained.labels == (*model.labels, "label_dust") and retrained.id != model.id
    assert retrained.projection is model.projection
    elsewhere = reconstruct(retrained, survey(model, ROCK[::-1], seed=1), "label_dust", [], [])
    assert np.abs(elsewhere.mean - truth[::-1]).mean() < 0.1


def test_retraining_needs_two_labels():
    with pytest.raises(InputError, match="label some more"):
        retrain(load_model(), survey(load_model(), ROCK), {"label": (ROWS[:1], ROCK[:1])})


def test_cross_validation_scores_labels_that_were_not_shown():
    model, noise = load_model(), np.random.default_rng(0).random(len(ROWS))
    labels = {"label": (ROWS, ROCK[ROWS]), "label_noise": (ROWS, noise)}
    real, unreal = cross_validate(model, survey(model, ROCK), labels)
    assert real.retrained_error < 0.1 and min(unreal.flying_error, unreal.retrained_error) > 0.2


def test_the_budget_curve_uses_only_labelled_frames():
    model = load_model("mars-navcam")
    values = np.where(np.isin(np.arange(100), ROWS), ROCK, np.nan)
    points = budget_curve(model, survey(model, ROCK), "label", values)
    assert [point.frames for point in points] == [1, 2, 3, 4, 6, 8, 12, 16, 24]
    assert all(point.size_bytes == 9000 * point.frames for point in points)
    assert points[3].error < points[3].periodic_error / 2
