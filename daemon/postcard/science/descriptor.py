"""From a frame's pixels to the few bytes that describe it."""

from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from postcard.imaging import Pixels
from postcard.science.model import LEVELS_PER_SCORE, LEVELS_PER_UNIT, Model, Projection
from postcard.science.perception import Measurement, Perceiver, Recipe
from postcard.science.request import Mask
from postcard.science.view import View

_UNITS_PER_DOUBLING = 2.0


@dataclass(frozen=True)
class Description:
    """`descriptor` has a byte for each of the model's columns. `quality` is in hundredths."""

    descriptor: NDArray[np.int8]
    quality: float


class Describer:
    """Describes frames under one model, through its own view unless another is given."""

    def __init__(self, model: Model, view: View | None = None, mask: Mask | None = None) -> None:
        self._projection = model.projection
        self._perceiver = Perceiver(
            msgspec.convert(model.recipe, Recipe), model.textons, view or model.view, mask
        )

    def describe(self, grey: Pixels) -> Description:
        return project(self._projection, self._perceiver.measure(grey))


def features(measurement: Measurement, root_histogram: bool) -> NDArray[np.float64]:
    """The histogram, then the quantiles. Square roots even out the noise of counts."""
    histogram = np.sqrt(measurement.histogram) if root_histogram else measurement.histogram
    return np.concatenate([histogram, measurement.quantiles.ravel()], dtype=np.float64)


def project(projection: Projection, measurement: Measurement) -> Description:
    embedding = (
        features(measurement, projection.root_histogram) - projection.centre
    ) @ projection.axes
    kept = len(projection.texture_gains)
    rest = embedding[kept:][: len(projection.remainder_gains)] * projection.remainder_gains
    remainder = _UNITS_PER_DOUBLING * np.log2(np.linalg.norm(rest) + 1e-9)
    squares = np.square(projection.support - embedding[: projection.support.shape[1]]).sum(axis=1)
    scores = [
        head.offset + head.weights @ np.exp(-head.sharpness * squares) for head in projection.heads
    ]
    levels = np.concatenate(
        [
            embedding[:kept] * projection.texture_gains * LEVELS_PER_UNIT,
            [remainder * LEVELS_PER_UNIT] if projection.remainder_gains else [],
            np.multiply(scores, LEVELS_PER_SCORE),
            measurement.signature[: projection.signature_size] * LEVELS_PER_UNIT,
        ]
    )
    return Description(to_bytes(levels), round(float(measurement.quality), 2))


def to_bytes(levels: NDArray[np.float64]) -> NDArray[np.int8]:
    rounded: NDArray[np.float64] = np.rint(np.nan_to_num(levels))
    return rounded.clip(-127, 127).astype(np.int8)
