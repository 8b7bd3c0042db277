import numpy as np
import pytest
from msgspec.structs import replace

from postcard.models.files import load_model
from postcard.science.model import Content, Kernel, Part, Scale
from postcard.science.prior import inputs, trained_prior
from postcard_ground.modelling.evidence import Series, fit_content
from postcard_ground.modelling.recipes import RECIPES
from postcard_ground.modelling.regression import fit_head, folds, principal_axes, ridge_fit
from tests.surveys import outcrops, survey

MODEL = replace(load_model("mars-navcam"), spacing_m=30)
NO_READOUT = (0.0,) * len(MODEL.columns)


def content(variance, length_m, noise, scale):
    kernel = Kernel((Part(variance, ("place",)),), {"place": length_m}, noise)
    return Content("label", scale, NO_READOUT, (0, 0, 0, 0), kernel)


@pytest.mark.parametrize("scale", [Scale(0, 1), Scale(0, 1, -1, 1, 0.01)], ids=["open", "bounded"])
def test_evidence_finds_the_kernel_that_drew_the_labels(scale):
    given, random = inputs(MODEL, survey(MODEL, np.zeros(100))), np.random.default_rng(0)
    root = np.linalg.cholesky(trained_prior(content(2, 400, 0.3, scale), given).covariance.dense())
    draws = (root @ random.normal(size=(100, 10))).clip(scale.low, scale.high).T
    series = [Series(given, np.arange(100), values) for values in draws]
    fitted = fit_content(content(0.8, 120, 0.1, scale), series, 0.001)
    kernel = fitted.kernel
    found = kernel.parts[0].variance, kernel.lengths["place"], kernel.noise, fitted.spread
    assert found == pytest.approx((2, 400, 0.3, 1), rel=0.35)


def test_the_papers_noise_stays_on_its_floor_for_labels_of_plus_and_minus_one():
    recipe, rock = RECIPES["paper"], outcrops().round()
    labels = 2 * rock - 1
    series = Series(inputs(MODEL, survey(MODEL, rock)), np.arange(100), labels)
    fitted = fit_content(
        recipe.start("label", labels, NO_READOUT, 30), [series], recipe.least_noise
    )
    assert fitted.kernel.noise == pytest.approx(recipe.least_noise) and not any(fitted.weights)


@pytest.mark.parametrize("rows", [5, 50])
def test_ridge_regression_is_least_squares_with_a_penalty(rows):
    random = np.random.default_rng(0)
    basis, targets = random.normal(2, 1, (rows, 10)), random.normal(size=rows)
    stacked = np.block([[np.ones((rows, 1)), basis], [np.zeros((10, 1)), 2 * np.eye(10)]])
    expected = np.linalg.lstsq(stacked, np.r_[targets, np.zeros(10)], rcond=None)[0]
    assert np.r_[ridge_fit(basis, targets, 4)] == pytest.approx(expected)


def test_folds_are_traverses_or_else_stretches():
    assert folds([2, 0, 1, 2]).tolist() == [0, 0, 1, 2, 2]
    assert folds([10]).tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


def test_scores_overshoot_bounds_and_held_out_ones_have_not_seen_their_labels():
    embedding = np.random.default_rng(0).normal(0, 0.5, (120, 4))
    values, fold, scale = (3 * embedding[:, 0]).clip(-1, 1), folds([120]), Scale(0, 1, -1, 1, 0.1)
    scores = fit_head("label", embedding[::2], embedding, values, scale, fold)[1]
    assert np.abs(scores.clip(-1, 1) - values).mean() < 0.1 and np.abs(scores).max() > 1.8
    values[0] += 0.01 if values[0] < 0 else -0.01
    again = fit_head("label", embedding[::2], embedding, values, scale, fold)[1]
    assert np.array_equal(again[fold == 0], scores[fold == 0]) and (again != scores).any()


def test_the_first_texture_column_is_what_lasts_rather_than_what_flickers():
    random, terrain = np.random.default_rng(0), np.sin(np.arange(300) / 15)
    features = random.normal(0, 0.05, (300, 70))
    features[:, 0] += terrain
    features[:, 1] += random.normal(0, 1.2, 300)
    projection = principal_axes(features, 70, 7, True, 0)
    assert abs(np.corrcoef(features @ projection.axes[:, 0], terrain)[0, 1]) > 0.95
