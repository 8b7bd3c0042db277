"""From filter responses to textons: contrast normalisation, the nearest texton, and the counts."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from postcard.errors import InputError
from postcard.jit import kernel
from postcard.science.texture.bank import RESPONSES, WEBER_CONTRAST
from postcard.science.texture.blocks import (
    LANES,
    ROWS,
    dot,
    frexp,
    full,
    load,
    pack,
    smaller,
    sqrt,
    store,
)
from postcard.science.texture.planes import Values

Integers = NDArray[np.int32]

MAX_TEXTONS = 1024
MAX_LENGTH = 15
"""Of a normalised response vector. No image reaches it: it takes a contrast of 100,000."""

# Distances are computed in 16-bit fixed point, at twice the rate of floats.
_LEVELS_PER_UNIT = 2048.0
_LOG_2 = math.log(2)


def texton_table(textons: NDArray[Any]) -> Integers:
    """(k, 6), in fixed point: −t as four packed pairs, |t|²/2, and the texton's number."""
    if textons.shape[1:] != (RESPONSES,) or not 0 < len(textons) <= MAX_TEXTONS:
        raise InputError(
            f"textons have shape {textons.shape}; give 1 to {MAX_TEXTONS} rows of {RESPONSES}"
        )
    if not (np.linalg.norm(textons, axis=1) <= MAX_LENGTH).all():
        raise InputError("these textons are not filter responses; train the model again")
    levels = np.rint(textons * -_LEVELS_PER_UNIT).astype(np.int16, order="C")
    halved_squares = (levels.astype(np.int64) ** 2).sum(axis=1) // 2
    columns = [levels.view(np.int32), halved_squares, np.arange(len(textons))]
    return np.column_stack(columns).astype(np.int32)


@kernel(inline=True)
def _weber_gain(responses: Values, y: int, x: int) -> Any:
    """log(1 + L / WEBER_CONTRAST) / L for a block, with L the length of each response vector."""
    squares = full(1e-30)
    for channel in range(RESPONSES):
        response = load(responses, (channel, y, x))
        squares = squares + response * response
    length = sqrt(squares)
    mantissa, exponent = frexp(length * (1 / WEBER_CONTRAST) + 1.0)
    # log m = 2 artanh z. With z below 1/3, four terms leave an error of 1e-5.
    z = (mantissa - 1.0) / (mantissa + 1.0)
    zz = z * z
    series = ((zz * (2 / 7) + 2 / 5) * zz + 2 / 3) * zz + 2.0
    return (exponent * _LOG_2 + z * series) / length


@kernel
def normalise(responses: Values) -> None:
    """Weber's law, in place."""
    for y in range(0, responses.shape[1], ROWS):
        for x in range(0, responses.shape[2], LANES):
            gain = _weber_gain(responses, y, x)
            for channel in range(RESPONSES):
                store(responses, (channel, y, x), load(responses, (channel, y, x)) * gain)


@kernel
def assign(responses: Values, table: Integers, labels: Integers) -> None:
    """The texton nearest to each response once normalised: the least |t|²/2 − r·t.

    A score's lowest bits are replaced by its texton's number, so one minimum finds both.
    """
    for y in range(0, responses.shape[1], ROWS):
        for x in range(0, responses.shape[2], LANES):
            gain = _weber_gain(responses, y, x) * _LEVELS_PER_UNIT
            a = pack(load(responses, (0, y, x)) * gain, load(responses, (1, y, x)) * gain)
            b = pack(load(responses, (2, y, x)) * gain, load(responses, (3, y, x)) * gain)
            c = pack(load(responses, (4, y, x)) * gain, load(responses, (5, y, x)) * gain)
            d = pack(load(responses, (6, y, x)) * gain, load(responses, (7, y, x)) * gain)
            best = full(2**31 - 1)
            for k in range(len(table)):
                score = full(table[k, 4]) + dot(a, full(table[k, 0])) + dot(b, full(table[k, 1]))
                score = score + dot(c, full(table[k, 2])) + dot(d, full(table[k, 3]))
                best = smaller(best, score & -MAX_TEXTONS | table[k, 5])
            store(labels, (y, x), best & MAX_TEXTONS - 1)


@kernel
def count(labels: Integers, usable: NDArray[np.bool_], counts: Integers) -> None:
    """Add the usable labels to (4, k) counts. Neighbours often agree, so they take turns."""
    for y in range(usable.shape[0]):
        for x in range(usable.shape[1]):
            counts[x & 3, np.uint32(labels[y, x])] += usable[y, x]
