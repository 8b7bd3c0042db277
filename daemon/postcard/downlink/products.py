"""The names of the files that go down. A name says what a file is, so the ground needs no index."""

import re
from dataclasses import dataclass
from typing import Literal

Size = int | Literal["full"]
"""A rung of the ladder, from 0, or the frame as it was stored."""

_PICTURE = re.compile(r"([fp])(\d{1,10})-(\d|full)\.([a-z0-9]{1,4})")


@dataclass(frozen=True)
class Picture:
    """A frame's image, in an ordinary file; with `partner`, the other eye's view of that frame."""

    frame: int
    size: Size
    suffix: str
    partner: bool = False

    @property
    def name(self) -> str:
        return f"{'p' if self.partner else 'f'}{self.frame}-{self.size}.{self.suffix}"


def manifest_name(pass_number: int) -> str:
    return f"m{pass_number}"


def is_manifest(name: str) -> bool:
    return re.fullmatch(r"m\d{1,16}", name) is not None


def instrument_name(name: str) -> str:
    return f"i-{name}"


def parse_instrument(name: str) -> str | None:
    """The name that its instrument gave a file, if it is one of those and safe as a file name."""
    match = re.fullmatch(r"i-([A-Za-z0-9_][A-Za-z0-9_.-]{0,99})", name)
    return match[1] if match else None


def parse_picture(name: str) -> Picture | None:
    match = _PICTURE.fullmatch(name)
    if not match:
        return None
    size: Size = "full" if match[3] == "full" else int(match[3])
    return Picture(int(match[2]), size, match[4], match[1] == "p")
