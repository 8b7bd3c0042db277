from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postcard.models.files import SHIPPED, load_model
from postcard.science.choice import choose, objective
from postcard.science.prior import inputs
from postcard.science.request import Request
from tests.surveys import outcrops, picked, survey


@pytest.fixture(params=SHIPPED)
def model(request):
    return load_model(request.param)


def count_of(attributes, count):
    return Request(count, np.ones(len(attributes), np.int64))


def test_a_trained_model_sends_the_frames_that_it_is_unsure_of():
    model, rock = load_model("mars-navcam"), outcrops()
    sent = rock[picked(model, survey(model, rock), 4)]
    assert ((sent > 0) & (sent < 1)).sum() >= 3


def test_without_training_each_kind_of_ground_is_sent():
    model, rock = load_model(), outcrops()
    sent = rock[picked(model, survey(model, rock), 3)]
    assert sent.min() < 0.2 and sent.max() > 0.8


def test_information_is_the_determinant_formula_whatever_the_claims(model):
    attributes = survey(model, outcrops(40))
    attributes.descriptor[7, 1:6] = 120
    selection = choose(model, attributes, count_of(attributes, 6))
    sent = np.isin(np.arange(40), [pick.index for pick in selection.picks])
    dense = objective(model, inputs(model, attributes)).covariance.dense()
    logs = [np.linalg.slogdet(dense[each][:, each])[1] for each in (sent, ~sent, sent | ~sent)]
    assert sent[7]
    assert selection.information_nats == pytest.approx((logs[0] + logs[1] - logs[2]) / 2)


def test_each_frame_is_stood_for_by_one_pick(model):
    attributes = survey(model, outcrops())
    picks = choose(model, attributes, count_of(attributes, 5)).picks
    assert sorted(np.hstack([pick.stands_for for pick in picks])) == list(range(100))
    assert all(pick.index in pick.stands_for for pick in picks)


def test_a_strange_patch_is_sent_once_and_marked(model):
    attributes = survey(model, np.zeros(80))
    attributes.descriptor[40:42, 2:5] += 70
    picks = choose(model, attributes, count_of(attributes, 6)).picks
    (novel,) = [pick.index for pick in picks if pick.novel]
    assert novel in (40, 41)
    later = replace(count_of(attributes, 6), known=np.arange(80) == novel)
    assert not any(pick.novel for pick in choose(model, attributes, later).picks)


def test_poor_frames_wait_however_strange_or_cheap_but_go_if_everything_fits(model):
    attributes, poor = survey(model, outcrops(60)), np.arange(60) % 5 == 0
    attributes.quality[poor], attributes.size_bytes[poor] = 0.1, 300
    attributes.descriptor[poor, :4] = -110
    for budget, expected in ((100_000, 0), (10**7, 12)):
        picks = choose(model, attributes, Request(budget, attributes.size_bytes)).picks
        assert poor[[pick.index for pick in picks]].sum() == expected


@pytest.mark.parametrize("clue", ["distance_m", "time_s", "copies"])
def test_no_stop_is_sent_twice_while_another_is_unsent(model, clue):
    stop = np.arange(120) // 4
    columns = {"distance_m": 30.0 * stop if clue == "distance_m" else np.full(120, np.nan)}
    if clue == "time_s":
        columns["time_s"] = 90_000.0 * stop + 30 * np.arange(120)
    attributes = survey(model, outcrops(30)[stop], **columns)
    if clue == "copies":
        attributes.descriptor[:] = attributes.descriptor[4 * stop]
    first = picked(model, attributes, 8)
    second = picked(model, attributes, 4, known=np.isin(np.arange(120), first))
    assert len(set(stop[np.r_[first, second]])) == 12


def test_two_cameras_at_one_stop_are_not_repeats(model):
    frames = np.arange(12)
    attributes = survey(model, np.zeros(12), camera=frames % 2, distance_m=30.0 * (frames // 4))
    assert len({(row // 4, row % 2) for row in picked(model, attributes, 6)}) == 6


def test_ground_seen_on_the_way_out_counts_as_seen_on_the_way_back(model):
    x_m = 30.0 * np.r_[np.arange(30), np.arange(29, -1, -1) + 0.3, -np.arange(1, 31)]
    attributes = survey(model, np.full(90, 0.5), x_m=x_m, y_m=np.zeros(90))
    known = (np.arange(90) < 30) & (np.arange(90) % 2 == 0)
    assert (picked(model, attributes, 3, known=known) >= 60).all()


def test_frames_with_no_descriptor_are_spaced_evenly(model):
    attributes = survey(model, np.zeros(100))
    attributes.descriptor[:] = attributes.quality[:] = np.nan
    gaps = np.diff(picked(model, attributes, 5))
    assert gaps.min() >= 15 and gaps.max() <= 25


@given(st.integers(0, 10_000), st.sampled_from(SHIPPED))
def test_any_attributes_give_the_count_asked_for_and_the_same_again(seed, name):
    random, model = np.random.default_rng(seed), load_model(name)
    frames, count = random.integers(1, 30), random.integers(1, 12)
    attributes = survey(model, random.random(frames).round(), seed, time_s=random.random(frames))
    for column in (attributes.descriptor, attributes.distance_m, attributes.time_s):
        column[random.random(frames) < random.choice([0, 0.3, 1])] = random.choice([0, np.nan])
    attributes.quality[:] = random.choice([0, 0.3, 1, np.nan], frames)
    sent = picked(model, attributes, count)
    assert len(set(sent)) == min(count, frames)
    assert np.array_equal(sent, picked(model, attributes, count))
