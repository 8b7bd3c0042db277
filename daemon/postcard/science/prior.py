"""The mean and covariance of a label's latent value, before any label is seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from postcard.science.attributes import Attributes
from postcard.science.covariance import Covariance, Factor, Floats, Term
from postcard.science.model import LEVELS_PER_UNIT, Content, Input, Kernel, Model, Part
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
_UNTRAINED_PARTS = (
    Part(3.0, ()),
    Part(0.6, ("place",)),
    Part(1.4, ("texture",)),
    Part(0.3, ("texture", "place")),
)
_BORROWED_PARTS = (Part(3.0, ("slope",)), Part(0.5, ("texture", "score")))
_UNTRAINED_NOISE = 0.1
_UNTRAINED_PLACES = 5
_UNTRAINED_TEXTURE_LENGTH = 1.4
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
    described = np.isfinite(attributes.descriptor).all(axis=1)
    quality = np.where(np.isnan(attributes.quality), 1, attributes.quality)
    trust = described * (quality / GOOD_QUALITY).clip(0, 1)
    descriptor = attributes.descriptor
    if not described.all():
        descriptor = np.where(described[:, None], descriptor, 0)
    texture = descriptor[:, model.columns_of("texture")] / LEVELS_PER_UNIT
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


def untrained_covariance(model: Model, given: Inputs) -> Covariance:
    """For content that nobody trained for, with lengths set by this traverse's own spread.

    Whatever it is, it probably varies with what the model does know, one way or the other.
    """
    lengths: dict[Input, float] = {
        "place": given.route.extent_m / _UNTRAINED_PLACES,
        "texture": _UNTRAINED_TEXTURE_LENGTH * texture_spread(given),
        "score": 0.7,
    }
    means = [
        mean_basis(given, content.readout) @ content.weights
        for content in model.contents
        if any(content.weights)
    ]
    parts = _UNTRAINED_PARTS + (_BORROWED_PARTS if means else ())
    scores = np.tanh(_BORROWED_GAIN * np.reshape(means, (len(means), len(given.trust))).T)
    return covariance(
        Kernel(parts, lengths, _UNTRAINED_NOISE), given, scores / max(len(means), 1) ** 0.5
    )


def texture_spread(given: Inputs) -> float:
    """The root mean square distance of the trusted frames' textures from their mean."""
    weights = given.trust / max(given.trust.sum(), 1e-9)
    variance = weights @ given.texture**2 - (weights @ given.texture) ** 2
    return float(np.sqrt(variance.sum().clip(0) + _LEAST_TEXTURE_SPREAD**2 * len(variance)))
