"""VICAR files: a label of KEY=value items, then records of pixels."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from postcard.errors import InputError

MAGIC = b"LBLSIZE"
_ITEM = re.compile(r"\b(\w{1,64})\s*=\s*('(?:[^']|'')*'|\([^()]*\)|\S+)")
_TYPES = {"BYTE": "u1", "HALF": "i2", "WORD": "i2", "FULL": "i4", "LONG": "i4"}
_TYPES |= {"REAL": "f4", "DOUB": "f8"}
_AXES = {"BSQ": ("NB", "NL", "NS"), "BIL": ("NL", "NB", "NS"), "BIP": ("NL", "NS", "NB")}


def read_vicar(data: bytes) -> tuple[NDArray[Any], dict[str, str]]:
    """The (lines, samples, bands) array, and the label; a property's items are also NAME.KEY."""
    try:
        label = _items(data)
        if label.get("COMPRESS", "NONE") != "NONE":
            raise InputError("a compressed VICAR file; expand it with VICAR's own tools")
        samples, end = _samples(data, {"NB": "1", "NBB": "0", "NLB": "0", **label})
        if label.get("EOL") == "1" and data.startswith(MAGIC, end):
            label = _items(data[end:]) | label
        return samples, label
    except InputError:
        raise
    except (LookupError, ValueError, TypeError, OverflowError) as error:
        raise InputError(f"its VICAR label is cut short or not an image's (at {error})") from error


def _items(data: bytes) -> dict[str, str]:
    size = int(data[len(MAGIC) : 40].replace(b"=", b" ").split()[0].partition(b"\0")[0])
    label: dict[str, str] = {}
    group = ""
    for key, text in _ITEM.findall(data[:size].partition(b"\0")[0].decode("latin-1")):
        value = text.strip("'")
        group = value if key in ("PROPERTY", "TASK") else group
        label.setdefault(key, value)
        label.setdefault(f"{group}.{key}", value)
    return label


def _samples(data: bytes, label: dict[str, str]) -> tuple[NDArray[Any], int]:
    kind = _TYPES[label["FORMAT"]]
    order = label.get("REALFMT", "VAX") if kind[0] == "f" else label.get("INTFMT", "LOW")
    dtype = np.dtype((">" if order in ("HIGH", "IEEE") else "<") + kind)
    axes = _AXES[label.get("ORG", "BSQ")]
    outer, middle, inner = (int(label[axis]) for axis in axes)
    record, prefix = int(label["RECSIZE"]), int(label["NBB"])
    start = int(label["LBLSIZE"]) + int(label["NLB"]) * record
    # Writers disagree on whether a record of interleaved bands is one pixel or a whole line.
    whole_lines = axes[2] == "NB" and record >= prefix + middle * inner * dtype.itemsize
    steps = (record, inner * dtype.itemsize) if whole_lines else (middle * record, record)
    end = start + outer * steps[0]
    if end > len(data):
        raise InputError(f"cut short: its label needs {end} bytes, and it has {len(data)}")
    if min(outer, middle, inner, record) < 1:
        raise ValueError("an empty axis")
    shape = (outer, middle, inner)
    samples: NDArray[Any] = np.ndarray(shape, dtype, data, start + prefix, (*steps, dtype.itemsize))
    if order == "VAX":
        samples = _from_vax(samples)
    return samples.transpose([axes.index(axis) for axis in ("NL", "NS", "NB")]), end


def _from_vax(samples: NDArray[Any]) -> NDArray[np.float32]:
    """A VAX float's first two words are an IEEE single's, swapped, and four times as large."""
    words = np.ascontiguousarray(samples).view("<u2").reshape(*samples.shape, -1).astype(np.uint32)
    return (words[..., 0] << 16 | words[..., 1]).view(np.float32) / np.float32(4)
