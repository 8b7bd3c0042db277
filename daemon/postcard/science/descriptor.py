"""From a frame's pixels to the few bytes that describe it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from postcard.imaging import Pixels
from postcard.science.model import LEVELS_PER_UNIT, Model
from postcard.science.perception import DEFAULT, Perceiver
from postcard.science.request import Mask
from postcard.science.view import View


@dataclass(frozen=True)
class Description:
    """`descriptor` has a byte for each of the model's columns; `quality` is 0 to 1 in hundredths."""

    descriptor: NDArray[np.int8]
    quality: float


class Describer:
    """Describes frames under one model, through its own view unless another is given."""

    def __init__(self, model: Model, view: View | None = None, mask: Mask | None = None) -> None:
        self._model = model
        self._perceiver = Perceiver(DEFAULT, model.textons.copy(), view or model.view, mask)

    def describe(self, grey: Pixels) -> Description:
        measurement = self._perceiver.measure(grey)
        values = (np.sqrt(measurement.histogram) - self._model.centre) @ self._model.axes
        levels = np.rint(values * LEVELS_PER_UNIT).clip(-127, 127).astype(np.int8)
        return Description(levels, round(float(measurement.quality), 2))
