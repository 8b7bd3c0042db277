"""The covariance of the frames' content."""

import numpy as np

from postcard.science.attributes import Attributes
from postcard.science.covariance import Covariance, Factor, Term
from postcard.science.model import LEVELS_PER_UNIT, Model
from postcard.science.route import route


def covariance(model: Model, attributes: Attributes) -> Covariance:
    path = route(attributes, model.spacing_m)
    described = np.isfinite(attributes.descriptor).all(axis=1)
    place = Factor("exponential", path.place_m / (path.extent_m / 6 or 1))
    look = Factor("gaussian", np.nan_to_num(attributes.descriptor) / (2 * LEVELS_PER_UNIT))
    terms = (
        Term(np.full(len(attributes), 0.4), (place,)),
        Term(0.6 * described, (look,)),
        Term(0.6 * described, (look, place)),
    )
    return Covariance(terms, 0.1 / np.nan_to_num(attributes.quality, nan=1).clip(0.01) ** 2)
