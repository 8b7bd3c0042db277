"""The one entry to selection: from a model and the frames' attributes to the picks."""

from postcard.science.attributes import Attributes
from postcard.science.model import Model
from postcard.science.prior import covariance
from postcard.science.request import Request, Selection
from postcard.science.selection import select


def choose(model: Model, attributes: Attributes, request: Request) -> Selection:
    if not len(attributes):
        return Selection((), 0.0)
    return select(covariance(model, attributes), request)
