"""The recipes of `postcard train`: configurations of the same code."""

import math
from dataclasses import dataclass

import numpy as np

from postcard.errors import InputError
from postcard.science import perception
from postcard.science.censoring import scale_of
from postcard.science.covariance import Floats
from postcard.science.model import Content, Input, Kernel, Part, Scale

_USUALLY_BETWEEN = 0.25
"""The share of labels between their bounds for which the starting values were chosen."""


@dataclass(frozen=True)
class Recipe:
    """A `supervised` recipe learns a score and a mean for each label, and respects its bounds."""

    perception: perception.Recipe
    textons: int
    components: int
    supervised: bool
    parts: tuple[tuple[Input, ...], ...]
    least_noise: float

    def scale(self, values: Floats) -> Scale:
        scale = scale_of(values)
        return scale if self.supervised else Scale(scale.centre, scale.unit)

    def start(
        self, label: str, values: Floats, readout: tuple[float, ...], spacing_m: float
    ) -> Content:
        """Where the search for a label's hyperparameters begins."""
        scale = self.scale(values)
        usual: dict[Input, float] = {
            "place": 6 * spacing_m,
            "path": 10 * spacing_m,
            "texture": math.sqrt(self.components),
            "score": 0.5,
        }
        lengths = {
            name: at for name, at in usual.items() if any(name in part for part in self.parts)
        }
        if not self.supervised:
            parts = tuple(Part(1.0, inputs) for inputs in self.parts)
            return Content(label, scale, readout, (0, 0, 0, 0), Kernel(parts, lengths, 0.1))
        # The more labels lie on a bound, the farther beyond it their latent values must range.
        between = float(np.mean(scale.side(scale.latent(values)) == 0))
        reach = math.sqrt(_USUALLY_BETWEEN / max(between, 0.01))
        trends = reach * min((1 - between) / (1 - _USUALLY_BETWEEN), 1)
        variance, weights = 0.35 * reach**2, (0, max(reach, 1), 1.2 * trends, 0.5 * trends)
        parts = tuple(Part(variance, inputs) for inputs in self.parts)
        return Content(label, scale, readout, weights, Kernel(parts, lengths, variance / 2))


RECIPES = {
    "default": Recipe(
        perception.DEFAULT,
        textons=64,
        components=7,
        supervised=True,
        parts=((), ("slope",), ("place",), ("texture",), ("texture", "place"), ("score", "place")),
        least_noise=0.001,
    ),
    "paper": Recipe(
        perception.PAPER,
        textons=32,
        components=1,
        supervised=False,
        parts=(("path", "texture"),),
        # On labels of ±1 the evidence would drive the noise to zero, and the estimate would ring.
        least_noise=0.05,
    ),
}


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise InputError(f"there is no recipe {name!r}; choose {' or '.join(RECIPES)}")
    return RECIPES[name]
