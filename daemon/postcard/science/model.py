"""Everything that is learned on the ground and flown. Importing this needs no numba or scipy."""

import functools
import hashlib
import math
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from postcard.science.view import View

LEVELS_PER_UNIT = 24
"""A descriptor column is a standardised value times this, rounded to one signed byte."""
LEVELS_PER_SCORE = 60
"""The same for a score, whose label runs from about −1 to 1."""

Finite = Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]
Positive = Annotated[float, msgspec.Meta(ge=1e-30, le=1e30)]
Input = Literal["place", "path", "texture", "score", "slope"]


class Part(msgspec.Struct, frozen=True):
    """A variance times a kernel on each of the inputs. `prior.Inputs` says what they are."""

    variance: Positive
    inputs: tuple[Input, ...]


class Kernel(msgspec.Struct, frozen=True):
    """A sum of parts, and the variance that each frame has to itself."""

    parts: tuple[Part, ...]
    lengths: dict[Input, Positive]
    noise: Positive

    def __post_init__(self) -> None:
        if not {name for part in self.parts for name in part.inputs} <= {*self.lengths, "slope"}:
            raise ValueError("a kernel input has no length scale")


class Scale(msgspec.Struct, frozen=True):
    """label = centre + unit · clip(latent, low, high). An open end is infinite.

    A label within `margin` of a bound, in latent units, counts as on it.
    """

    centre: Finite
    unit: Positive
    low: float = -math.inf
    high: float = math.inf
    margin: Finite = 0.0

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise ValueError("a label's bounds are out of order")

    @property
    def bounded(self) -> bool:
        """True for a share of some whole, whose bounds are then −1 and 1."""
        return (self.low, self.high) == (-1, 1)

    def latent(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return (values - self.centre) / self.unit

    def edge(self, latent: NDArray[np.float64]) -> NDArray[np.float64]:
        """The latent values, moved out of the margins."""
        return latent.clip(self.low + self.margin, self.high - self.margin)

    def side(self, latent: NDArray[np.float64]) -> NDArray[np.float64]:
        """−1 at the lower bound, 1 at the upper, and 0 between."""
        return np.sign(latent - self.edge(latent))


class Content(msgspec.Struct, frozen=True):
    """One label, as a Gaussian process on its latent value.

    A frame's score is `readout` · descriptor. The mean is `weights` · (1, score, the score's
    near trend, its far trend). `spread` scales the intervals so that they hold what they claim.
    """

    label: str
    scale: Scale
    readout: tuple[Finite, ...]
    weights: tuple[Finite, Finite, Finite, Finite]
    kernel: Kernel
    spread: Positive = 1.0


class Head(msgspec.Struct, frozen=True, eq=False):
    """score = offset + Σ weights[j] · exp(−sharpness · |embedding − support[j]|²)."""

    label: str
    sharpness: Positive
    offset: Finite
    weights: np.ndarray


class Projection(msgspec.Struct, frozen=True, eq=False):
    """From a frame's measurement to its descriptor.

    embedding = (features − centre) @ axes. Its first values, times `texture_gains`, are the
    texture columns. The others, times `remainder_gains`, have a length whose logarithm is the
    remainder column: it is large for a frame unlike any in training. Where
    `scores_are_texture`, the heads only tell frames apart, and predict no label.
    """

    root_histogram: bool
    centre: np.ndarray
    axes: np.ndarray
    texture_gains: tuple[Finite, ...]
    signature_size: Annotated[int, msgspec.Meta(ge=0, le=6)]
    support: np.ndarray
    remainder_gains: tuple[Finite, ...] = ()
    heads: tuple[Head, ...] = ()
    scores_are_texture: bool = False

    def __post_init__(self) -> None:
        features, dimensions = self.axes.shape
        if not (
            self.centre.shape == (features,)
            and 0 < len(self.texture_gains) <= dimensions
            and len(self.texture_gains) + len(self.remainder_gains) <= dimensions
            and self.support.ndim == 2
            and self.support.shape[1] <= dimensions
            and all(head.weights.shape == self.support.shape[:1] for head in self.heads)
        ):
            raise ValueError("the projection's arrays do not fit each other")


class Smoothing(msgspec.Struct, frozen=True):
    """The Gaussian process that smooths texture along the traverse."""

    length_m: Positive
    noise: Positive


class Model(msgspec.Struct, frozen=True, dict=True, eq=False):
    """`spacing_m` is the usual step between training frames, which gives metres their meaning.

    A model that `explores` also chooses for novelty and for content that it was not trained on.
    """

    name: str
    credit: str
    recipe: dict[str, Any]
    view: View
    textons: np.ndarray
    projection: Projection
    spacing_m: Positive
    smoothing: Smoothing | None
    explores: bool
    contents: tuple[Content, ...] = ()

    def __post_init__(self) -> None:
        count, responses = self.textons.shape
        if responses != 8 or len(self.projection.centre) != count + 8 * len(
            self.recipe.get("quantiles", ())
        ):
            raise ValueError("the textons do not fit the projection")
        if any(len(content.readout) != len(self.columns) for content in self.contents):
            raise ValueError("a readout does not fit the descriptor")

    @functools.cached_property
    def id(self) -> str:
        """A hash of the content. It starts with a letter, so no spreadsheet reads a number."""
        as_loaded = decode_model(encode_model(self))  # in which a 1 has become 1.0
        digest = hashlib.sha256(encode_model(as_loaded)).hexdigest()
        return "abcd"[int(digest[0], 16) % 4] + digest[1:8]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(content.label for content in self.contents)

    @functools.cached_property
    def columns(self) -> tuple[str, ...]:
        projection = self.projection
        return (
            *(f"texture_{at + 1}" for at in range(len(projection.texture_gains))),
            *(["remainder"] if projection.remainder_gains else []),
            *("score" + head.label.removeprefix("label") for head in projection.heads),
            *(f"signature_{at + 1}" for at in range(projection.signature_size)),
        )

    def columns_of(self, *kinds: str) -> list[int]:
        """Where the texture, remainder, score or signature columns lie in a descriptor."""
        return [at for at, name in enumerate(self.columns) if name.startswith(kinds)]


def encode_model(model: Model) -> bytes:
    return msgspec.msgpack.encode(model, enc_hook=_encode_array)


def decode_model(data: bytes) -> Model:
    return msgspec.msgpack.decode(data, type=Model, dec_hook=_decode_array)


def _encode_array(array: Any) -> tuple[tuple[int, ...], bytes]:
    return array.shape, array.astype("<f4").tobytes()


def _decode_array(_: type, encoded: Any) -> Any:
    shape, data = encoded
    array = np.frombuffer(data, "<f4").reshape(shape).astype(np.float32)
    if not np.isfinite(array).all():
        raise ValueError("an array is not finite")
    return array
