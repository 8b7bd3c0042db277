"""Messages as ZeroMQ parts: a topic, a JSON header and, for some, a binary payload."""

import re
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import msgspec

from postcard.bus import messages
from postcard.bus.messages import Message
from postcard.errors import InputError

VERSION = b"v1"
MAX_HEADER_BYTES = 8_000_000
MAX_PAYLOAD_BYTES = 128_000_000


def topic_name(kind: type[Message]) -> str:
    """PlanRequest is plan_request."""
    return re.sub(r"(?<!^)(?=[A-Z])", "_", kind.__name__).lower()


KINDS: dict[bytes, type[Message]] = {
    topic_name(kind).encode(): kind
    for kind in vars(messages).values()
    if isinstance(kind, type) and issubclass(kind, Message) and not kind.__subclasses__()
}
_PREFIXES = {kind: VERSION + b"/" + name + b"/" for name, kind in KINDS.items()}
# A message may be given a Size, a Duration or a NumPy scalar for a number.
_ENCODER = msgspec.json.Encoder(enc_hook=lambda n: int(n) if isinstance(n, Integral) else float(n))
_DECODERS: dict[bytes, msgspec.json.Decoder[Any]] = {}


def topic(kind: type[Message], address: str | None = None) -> bytes:
    """The topic of a kind of message, or of those of them that are for one address."""
    return _PREFIXES[kind] + (b"" if address is None else address.encode() + b"/")


def to_parts(message: Message) -> list[bytes]:
    address = getattr(message, message.addressed_by) if message.addressed_by else None
    payload: bytes = getattr(message, "payload", b"")
    header = msgspec.structs.replace(message, payload=b"") if payload else message
    parts = [topic(type(message), address), _ENCODER.encode(header)]
    return [*parts, payload] if payload else parts


def from_parts(parts: Sequence[bytes]) -> Message:
    version, name, *_ = (parts[0][:200] + b"/").split(b"/")
    if version != VERSION or name not in KINDS:
        raise InputError(f"unknown topic {parts[0][:60]!r}; frames go to v1/frame/")
    if len(parts) not in (2, 3) or len(parts[1]) > MAX_HEADER_BYTES:
        raise InputError(f"{name.decode()}: send a topic, a header of at most 8 MB and a payload")
    if name not in _DECODERS:
        _DECODERS[name] = msgspec.json.Decoder(KINDS[name])
    try:
        message: Message = _DECODERS[name].decode(parts[1])
        return msgspec.structs.replace(message, payload=parts[2]) if len(parts) == 3 else message
    except (msgspec.DecodeError, UnicodeError, RecursionError, TypeError) as error:
        raise InputError(f"{name.decode()}: {error}") from error
