"""Binary layouts read off a structure's annotations, for the codec and the XTCE alike.

Numbers are big-endian and as wide as their bounds need. Text and bytes follow their length.
"""

import struct
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import inspect

from postcard.link.packets import Malformed

U16 = Annotated[int, msgspec.Meta(ge=0, le=2**16 - 1)]
U32 = Annotated[int, msgspec.Meta(ge=0, le=2**32 - 1)]
U63 = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]

S = TypeVar("S", bound=msgspec.Struct)


@dataclass(frozen=True)
class Field:
    """`code` is the struct code of the value or, for text and bytes, of their length."""

    name: str
    kind: Literal["integer", "float", "flag", "choice", "text", "bytes"]
    code: str
    choices: tuple[tuple[int, Any], ...] = ()

    @property
    def bits(self) -> int:
        return 8 * struct.calcsize(f">{self.code}")


def _integer_code(low: int, high: int) -> str:
    code = next(code for code in "BHIQ" if high - low < 256 ** struct.calcsize(f">{code}"))
    return code.lower() if low < 0 else code


def _field(name: str, info: inspect.Type) -> Field:
    match info:
        case inspect.IntType(ge=int(low), le=int(high)):
            return Field(name, "integer", _integer_code(low, high))
        case inspect.FloatType():
            return Field(name, "float", "d")
        case inspect.BoolType():
            return Field(name, "flag", "B", ((0, False), (1, True)))
        case inspect.LiteralType(values=values):
            return Field(name, "choice", "B", tuple(enumerate(sorted(values))))
        case inspect.StrType(max_length=longest):
            return Field(name, "text", _integer_code(0, longest or 2**31))
        case inspect.BytesType(max_length=longest):
            return Field(name, "bytes", _integer_code(0, longest or 2**31))
    raise TypeError(f"{name} has no binary layout")


@cache
def fields(kind: type[msgspec.Struct]) -> tuple[Field, ...]:
    info = inspect.type_info(kind)
    assert isinstance(info, inspect.StructType)
    return tuple(_field(field.name, field.type) for field in info.fields)


def encode(record: msgspec.Struct) -> bytes:
    parts = []
    for field in fields(type(record)):
        value, tail = getattr(record, field.name), b""
        if field.choices:
            value = next(number for number, choice in field.choices if choice == value)
        elif field.kind in ("text", "bytes"):
            tail = value.encode() if field.kind == "text" else value
            value = len(tail)
        parts += [struct.pack(f">{field.code}", value), tail]
    return b"".join(parts)


def decode_start(kind: type[S], data: bytes) -> tuple[S, bytes]:
    """The record that the data starts with, and the rest."""
    values, offset = {}, 0
    try:
        for field in fields(kind):
            (value,) = struct.unpack_from(f">{field.code}", data, offset)
            offset += field.bits // 8
            if field.choices:
                value = dict(field.choices)[value]
            elif field.kind in ("text", "bytes"):
                (tail,) = struct.unpack_from(f"{value}s", data, offset)
                offset += len(tail)
                value = tail.decode() if field.kind == "text" else tail
            values[field.name] = value
        return msgspec.convert(values, kind), data[offset:]
    except (struct.error, KeyError, UnicodeError, msgspec.ValidationError) as error:
        raise Malformed(f"unreadable {kind.__name__}: {error}") from error


def decode(kind: type[S], data: bytes) -> S:
    record, rest = decode_start(kind, data)
    if rest:
        raise Malformed(f"{kind.__name__} is followed by {len(rest)} more bytes")
    return record


def clip(text: str, size_bytes: int) -> str:
    """As much of the text as fits in so many bytes."""
    return text.encode(errors="replace")[:size_bytes].decode(errors="ignore")
