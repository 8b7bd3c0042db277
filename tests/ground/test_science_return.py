"""The claims of docs/evaluation.md, on fewer draws."""

import json

import numpy as np
import pytest

from benchmarks.trials import science, spoilt
from postcard.models.files import SHIPPED, load_model
from postcard_drivers.describing import describe
from postcard_ground.evaluation import score
from postcard_ground.modelling.trials import INTERPOLATION, MEDIAN, OURS, PERIODIC


@pytest.fixture(scope="module")
def legs(data):
    return list(science.held_out())


@pytest.fixture(scope="module")
def scores(legs):
    return score(legs, "").labels


def test_rock_on_a_leg_that_was_left_out(scores):
    rock = scores["label"]
    assert rock.error(INTERPOLATION) == pytest.approx(0.208, abs=0.001)
    assert rock.error(OURS) < 0.07
    assert 0.85 < rock.intervals.coverage < 0.95
    assert rock.intervals.score < rock.intervals.constant_width_score


def test_our_frames_leave_a_fifth_less_error_than_periodic_ones(legs):
    ours, periodic = science.ours_and_periodic(legs, 10)
    assert ours < 0.8 * periodic


@pytest.mark.parametrize("label", ["label_sand", "label_soil"])
def test_labels_that_were_never_trained_on(scores, label):
    own = scores[label]
    assert not own.trained
    assert own.error(OURS) < min(0.85 * own.error(INTERPOLATION), own.error(MEDIAN))


@pytest.mark.parametrize("name", SHIPPED)
def test_no_spoilt_frame_is_sent_and_no_stop_twice(data, tmp_path, name):
    rows, model = spoilt.rows_of(science.folder("raw")), load_model(name)
    bad = spoilt.with_faults(rows, tmp_path / "spoilt", 0)
    sent = science.chosen(model, describe(tmp_path / "spoilt", model).attributes, 12).tolist()
    assert not bad.keys() & sent and len({spoilt.stop_of(rows[frame]) for frame in sent}) == 12


@pytest.mark.parametrize("name", SHIPPED)
def test_one_frame_of_bedrock_among_soil_is_sent_within_six(data, tmp_path, name):
    rows = [row for row in spoilt.rows_of(science.folder("b")) if float(row["label_soil"]) > 0.95]
    rows[30] |= {"file": spoilt.rows_of(science.folder("c"))[50]["file"]}
    model = load_model(name)
    attributes = describe(spoilt.write_traverse(rows, tmp_path), model).attributes
    assert 30 in science.chosen(model, attributes, 6)


def test_the_papers_experiment(postcard, tmp_path):
    arguments = "experiment", "--tests", 2, "--no-shadows", "--out", tmp_path, "--json"
    runs = json.loads(postcard(*arguments).stdout)
    assert runs.keys() == {"paper", "default"} and list(tmp_path.glob("paper/*.png"))
    methods = runs["paper"]["labels"]["label"]["methods"]
    ours, periodic = (np.mean(methods[name]["overall"]["errors"][:5]) for name in (OURS, PERIODIC))
    assert ours < periodic
