"""The mean and covariance of a label's latent value, before any label is seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec.structs import replace

from postcard.science.attributes import Attributes
from postcard.science.censoring import moments
from postcard.science.covariance import Covariance, Factor, Floats, Term
from postcard.science.model import LEVELS_PER_UNIT, Content, Input, Kernel, Model, Part, Scale
from postcard.science.route import Route, route
from postcard.science.smoothing import smooth

KINDS: Mapping[Input, Literal["gaussian", "exponential", "linear"]] = {
    "place": "exponential",
    "path": "gaussian",
    "texture": "gaussian",
    "score": "gaussian",
    "slope": "linear",
}
GOOD_QUALITY = 0.5
"""A frame below this quality has a descriptor that is trusted only in proportion."""

_TREND_STEPS = (2, 20)
_LEAST_TEXTURE_SPREAD = 0.1
# Kernels for content that nobody trained for. A place's length is a share of the route's extent,
# and a texture's a multiple of the traverse's own spread.
_BY_LOOK = Kernel(
    (
        Part(2.5, ()),
        Part(0.6, ("place",)),
        Part(1.4, ("texture",)),
        Part(0.3, ("texture", "place")),
    ),
    {"place": 0.2, "texture": 1.4},
    0.1,
)
_BY_PLACE = Kernel(
    (Part(2.0, ("place",)), Part(0.1, ("texture",))), {"place": 0.5, "texture": 1.4}, 0.05
)
_PATCHY = Kernel(
    (
        Part(1.5, ()),
        Part(1.0, ("place",)),
        Part(7.0, ("texture",)),
        Part(1.2, ("texture", "place")),
    ),
    {"place": 0.04, "texture": 1.6},
    0.15,
)
_FOLLOWING = Kernel(
    (Part(1.5, ("slope",)), Part(0.1, ("place",)), Part(0.15, ("texture",))),
    {"place": 0.1, "texture": 1.4},
    0.05,
)
_BORROWED = Part(3.0, ("slope",))
_BORROWED_GAIN = 0.7


@dataclass(frozen=True)
class Prior:
    mean: Floats
    covariance: Covariance


@dataclass(frozen=True)
class Inputs:
    """What a kernel can depend on, a row per frame.

    The place is on the map where there is one; the path is the distance along the route. The
    score and its slope come with each label. `trust` is 0 for a frame with no descriptor.
    """

    route: Route
    descriptor: Floats
    texture: Floats
    trust: Floats
    quality: Floats
    spacing_m: float


def inputs(model: Model, attributes: Attributes) -> Inputs:
    path = route(attributes, model.spacing_m)
    described = attributes.described
    quality = np.where(np.isnan(attributes.quality), 1, attributes.quality)
    trust = described * (quality / GOOD_QUALITY).clip(0, 1)
    descriptor = attributes.descriptor
    if not described.all():
        descriptor = np.where(described[:, None], descriptor, 0)
    kinds = ("texture", "score") if model.projection.scores_are_texture else ("texture",)
    texture = descriptor[:, model.columns_of(*kinds)] / LEVELS_PER_UNIT
    if model.smoothing and trust.any():
        values = np.where(trust > trust.max() / 2, texture[:, 0], np.nan)
        texture[:, 0] = smooth(
            path.along_m, values, model.smoothing.length_m, model.smoothing.noise
        )
        trust = np.ones(len(trust))
    return Inputs(path, descriptor, texture, trust, quality, model.spacing_m)


def mean_basis(given: Inputs, readout: tuple[float, ...]) -> Floats:
    """(frames, 4): 1, the score, and its two trends. A doubtful score leans on its neighbours."""
    score = given.descriptor @ np.array(readout)
    near, far = (
        given.route.trend(score, given.trust, steps * given.spacing_m) for steps in _TREND_STEPS
    )
    return np.array([np.ones(len(score)), near + given.trust * (score - near), near, far]).T


def covariance(kernel: Kernel, given: Inputs, scores: Floats) -> Covariance:
    """`scores` is (frames, any). What an untrusted descriptor cannot explain becomes noise."""
    points: dict[Input, Floats] = {
        "place": given.route.place_m,
        "path": given.route.along_m[:, None],
        "texture": given.texture,
        "score": scores,
    }
    factors = {name: Factor(KINDS[name], points[name] / at) for name, at in kernel.lengths.items()}
    factors["slope"] = Factor(KINDS["slope"], scores)
    terms, noise = [], kernel.noise / (given.quality / GOOD_QUALITY).clip(0.1, 1) ** 2
    for part in kernel.parts:
        share = given.trust if "texture" in part.inputs else np.ones(len(noise))
        terms.append(Term(part.variance**0.5 * share, tuple(factors[name] for name in part.inputs)))
        noise = noise + part.variance * (1 - share**2)
    return Covariance(tuple(terms), noise)


def trained_prior(content: Content, given: Inputs) -> Prior:
    basis = mean_basis(given, content.readout)
    return Prior(basis @ content.weights, covariance(content.kernel, given, basis[:, 1:2]))


def expected_share(prior: Prior, scale: Scale) -> Floats:
    """From 0 to 1, for a label with two bounds."""
    variance = prior.covariance.signal_variance() + prior.covariance.noise
    return (moments(prior.mean, variance, scale).mean + 1) / 2


def untrained_covariance(model: Model, given: Inputs) -> Covariance:
    """For content that varies mostly with look, and so with what the model knows, either way."""
    scores = _trained_scores(model, given)
    kernel = _BY_LOOK if scores is None else replace(_BY_LOOK, parts=(*_BY_LOOK.parts, _BORROWED))
    return _fitted_to_traverse(kernel, given, scores)


def following_covariance(model: Model, given: Inputs) -> Covariance | None:
    """For content that is mostly a trained label in other units. None if there is no such label."""
    scores = _trained_scores(model, given)
    return None if scores is None else _fitted_to_traverse(_FOLLOWING, given, scores)


def smooth_covariance(given: Inputs) -> Covariance:
    """For content that drifts along the route, whatever the ground looks like."""
    return _fitted_to_traverse(_BY_PLACE, given)


def patchy_covariance(given: Inputs) -> Covariance:
    """For content that comes in small patches with a look of their own."""
    return _fitted_to_traverse(_PATCHY, given)


def _trained_scores(model: Model, given: Inputs) -> Floats | None:
    means = [
        mean_basis(given, content.readout) @ content.weights
        for content in model.contents
        if any(content.weights)
    ]
    return np.tanh(_BORROWED_GAIN * np.transpose(means)) / len(means) ** 0.5 if means else None


def _fitted_to_traverse(kernel: Kernel, given: Inputs, scores: Floats | None = None) -> Covariance:
    units = {"place": given.route.extent_m, "texture": texture_spread(given)}
    lengths = {name: length * units[name] for name, length in kernel.lengths.items()}
    scores = np.empty((len(given.trust), 0)) if scores is None else scores
    return covariance(replace(kernel, lengths=lengths), given, scores)


def texture_spread(given: Inputs) -> float:
    """The root mean square distance of the trusted frames' textures from their mean."""
    weights = given.trust / max(given.trust.sum(), 1e-9)
    variance = weights @ given.texture**2 - (weights @ given.texture) ** 2
    return float(np.sqrt(variance.sum().clip(0) + _LEAST_TEXTURE_SPREAD**2 * len(variance)))
