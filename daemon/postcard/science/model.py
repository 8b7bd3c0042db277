"""Everything that is learned on the ground and flown. Importing this needs no numba or scipy."""

import functools
import hashlib
from typing import Any

import msgspec
import numpy as np

from postcard.science.view import View

LEVELS_PER_UNIT = 24
"""A descriptor column is a standardised value times this, rounded to one signed byte."""


class Model(msgspec.Struct, frozen=True, dict=True, eq=False):
    name: str
    view: View
    textons: np.ndarray
    centre: np.ndarray
    axes: np.ndarray
    labels: tuple[str, ...] = ()
    spacing_m: float = 1.0

    @functools.cached_property
    def id(self) -> str:
        """A hash of the content. It starts with a letter, so no spreadsheet reads a number."""
        digest = hashlib.sha256(encode_model(self)).hexdigest()
        return "abcd"[int(digest[0], 16) % 4] + digest[1:8]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"texture_{at + 1}" for at in range(self.axes.shape[1]))


def encode_model(model: Model) -> bytes:
    return msgspec.msgpack.encode(model, enc_hook=_encode_array)


def decode_model(data: bytes) -> Model:
    return msgspec.msgpack.decode(data, type=Model, dec_hook=_decode_array)


def _encode_array(array: Any) -> tuple[tuple[int, ...], bytes]:
    return array.shape, array.astype("<f4").tobytes()


def _decode_array(_: type, encoded: Any) -> Any:
    shape, data = encoded
    return np.frombuffer(data, "<f4").reshape(shape)
