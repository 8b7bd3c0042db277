"""Made-up attributes whose truth is known, for tests of the model."""

from dataclasses import replace

import numpy as np

from postcard.science.attributes import Attributes
from postcard.science.choice import choose
from postcard.science.model import LEVELS_PER_SCORE
from postcard.science.request import Request


def blank_attributes(frames, **columns):
    """Nothing is known of these frames but the given columns."""
    unknown = np.full((5, frames), np.nan)
    attributes = Attributes(
        np.arange(frames),
        np.zeros(frames, np.int64),
        np.full(frames, 9000),
        *unknown,
        np.empty((frames, 0)),
        "",
    )
    return replace(attributes, **{name: np.asarray(value) for name, value in columns.items()})


def survey(model, rock, seed=0, **columns):
    """Frames 30 m apart whose look and scores follow `rock`, a share from 0 to 1, with noise."""
    random, frames = np.random.default_rng(seed), len(rock)
    descriptor = random.normal(0, 6, (frames, len(model.columns)))
    descriptor[:, model.columns_of("signature")] *= 3
    descriptor[:, 0] += 60 * (rock - 0.5)
    for column, share in zip(model.columns_of("score"), (rock, 1 - rock, 0 * rock), strict=False):
        descriptor[:, column] += LEVELS_PER_SCORE * 1.3 * (2 * share - 1)
    usual = {"distance_m": 30.0 * np.arange(frames), "quality": np.ones(frames)}
    attributes = blank_attributes(frames, descriptor=descriptor.round(), **usual | columns)
    return replace(attributes, model_id=model.id)


def outcrops(frames=100):
    """Soil, an outcrop with soft edges, soil, and a last outcrop."""
    along = np.linspace(0, 100, frames)
    return np.interp(along, [22, 28, 52, 58, 82, 88], [0, 1, 1, 0, 0, 1])


def picked(model, attributes, count, **request):
    selection = choose(model, attributes, Request(count, np.ones(len(attributes), int), **request))
    return np.array(sorted(pick.index for pick in selection.picks), np.int64)
