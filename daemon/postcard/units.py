"""Quantities as people type them: 120kB, 2MiB, 16Mbit, 3km, 20min, 2400bit/s."""

import re
from collections.abc import Mapping
from decimal import Decimal

from postcard.errors import InputError

_QUANTITY = re.compile(r"\s*(\d{1,18}\.?\d{0,18}|\.\d{1,18})\s*([a-zA-Z/]*)\s*")
_PREFIXES = {"": 1} | {
    letter + binary: base**power
    for power, letter in enumerate("kmgt", start=1)
    for binary, base in (("", 1000), ("i", 1024))
}
_BITS = {
    prefix + unit: factor * bits
    for prefix, factor in _PREFIXES.items()
    for unit, bits in (("", 8), ("b", 8), ("byte", 8), ("bytes", 8), ("bit", 1), ("bits", 1))
}
_BITS_PER_S = {"": 1} | {
    prefix + unit: factor * bits
    for prefix, factor in _PREFIXES.items()
    for unit, bits in (("bit/s", 1), ("bps", 1), ("b/s", 8))
}


def _spellings(units: Mapping[str, int]) -> dict[str, int]:
    """A bare number, and each unit by any of its names; a name that is a word may be plural."""
    return {"": 1} | {
        name + ending: factor
        for names, factor in units.items()
        for name in names.split()
        for ending in (("", "s") if len(name) > 1 else ("",))
    }


_METRES = _spellings({"m metre meter": 1, "km kilometre kilometer": 1000})
_SECONDS = _spellings(
    {"s sec second": 1, "min minute": 60, "h hr hour": 3600, "d day": 86400, "sol": 88775}
) | {"ms": Decimal("0.001")}


def _parse(
    text: str | float, units: Mapping[str, int | Decimal], kind: str, example: str
) -> Decimal:
    match = _QUANTITY.fullmatch(str(text))
    if not match or match[2].lower() not in units:
        raise InputError(f"{text!r} is not a {kind}; write it like {example}")
    if re.fullmatch(r"[MGT]i?b(/s)?", match[2]):
        raise InputError(f"{text!r} could mean bits or bytes; write it like {example}")
    return Decimal(match[1]) * units[match[2].lower()]


def parse_size(text: str | float) -> int:
    """Whole bytes. A bare number is bytes."""
    return int(_parse(text, _BITS, "size", "120kB, 2MiB or 16Mbit") / 8)


def parse_rate(text: str | float) -> float:
    """Bits a second. A bare number is bits a second."""
    return float(_parse(text, _BITS_PER_S, "rate", "2400bit/s, 2Mbit/s or 10kB/s"))


def parse_length(text: str | float) -> float:
    """Metres. A bare number is metres."""
    return float(_parse(text, _METRES, "length", "500m or 3km"))


def parse_duration(text: str | float) -> float:
    """Seconds. A bare number is seconds."""
    return float(_parse(text, _SECONDS, "duration", "30s, 20min, 2h or 1sol"))


def format_size(size_bytes: float) -> str:
    for unit, factor in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size_bytes >= factor:
            return f"{size_bytes / factor:.4g} {unit}"
    return f"{size_bytes:.0f} B"


class Size(int):
    """Bytes, in a setting that may be typed with a unit."""


class Rate(float):
    """Bits a second, in a setting that may be typed with a unit."""


class Length(float):
    """Metres, in a setting that may be typed with a unit."""


class Duration(float):
    """Seconds, in a setting that may be typed with a unit."""


PARSERS = {Size: parse_size, Rate: parse_rate, Length: parse_length, Duration: parse_duration}
