"""The model file: a header, then the model as MessagePack. docs/model.md gives the layout."""

import functools
import hashlib
import struct
from importlib import resources
from pathlib import Path

import msgspec

from postcard.durable import write_durably
from postcard.errors import InputError
from postcard.science.model import Model, decode_model, encode_model

BUILT_IN = "built-in"
SHIPPED = (BUILT_IN, "mars-navcam")
FORMAT_VERSION = 1
MAX_MODEL_BYTES = 16_000_000
MAGIC = b"POSTCARD MODEL"
_HEADER = struct.Struct(f">{len(MAGIC)}sH32s")


def model_to_bytes(model: Model) -> bytes:
    body = encode_model(model)
    return _HEADER.pack(MAGIC, FORMAT_VERSION, hashlib.sha256(body).digest()) + body


def model_from_bytes(data: bytes, origin: str = "the model file") -> Model:
    """Check and decode a model. `origin` names it in errors."""
    if not data.startswith(MAGIC) or not _HEADER.size < len(data) <= MAX_MODEL_BYTES:
        raise InputError(f"{origin} is not a Postcard model; make one with postcard train")
    _, version, digest = _HEADER.unpack_from(data)
    if version > FORMAT_VERSION:
        raise InputError(
            f"{origin} has format version {version}, and this Postcard reads up to "
            f"{FORMAT_VERSION}; upgrade Postcard, or train the model again with this one"
        )
    body = data[_HEADER.size :]
    if hashlib.sha256(body).digest() != digest:
        raise InputError(f"{origin} is cut short or damaged; copy it again")
    try:
        return decode_model(body)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{origin} is not a valid model ({error}); train it again") from error


def save_model(model: Model, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_durably(path, model_to_bytes(model))


def load_model(name_or_path: str | Path | None = None) -> Model:
    """A shipped model by name, or a model file. None is the built-in model."""
    name = BUILT_IN if name_or_path is None else str(name_or_path)
    if name in SHIPPED:
        return _shipped(name)
    if not Path(name).is_file():
        raise InputError(
            f"there is no model file {name}; give one made by postcard train, "
            f"or one of {', '.join(SHIPPED)}"
        )
    with Path(name).open("rb") as file:
        return model_from_bytes(file.read(MAX_MODEL_BYTES + 1), name)


@functools.cache
def _shipped(name: str) -> Model:
    file = resources.files(__package__) / f"{name}.model"
    return model_from_bytes(file.read_bytes(), str(file))
