"""Image files, one frame each."""

import re
from pathlib import Path

from postcard.bus.wire import MAX_PAYLOAD_BYTES
from postcard.capture import Capture, Unreadable
from postcard.imaging import Image

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".pgm", ".ppm", ".pnm", ".bmp", ".webp", ".jp2"}
)


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key under which frame2 precedes frame10."""
    parts = re.split(r"([0-9]+)", name.lower())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], name


def list_stills(folder: Path) -> list[str]:
    names = (path.name for path in folder.iterdir() if path.suffix.lower() in SUFFIXES)
    return sorted((name for name in names if not name.startswith(".")), key=natural_order)


def read_still(path: Path, name: str) -> Capture | Unreadable:
    try:
        if path.stat().st_size > MAX_PAYLOAD_BYTES:
            return Unreadable(name, "larger than 128 MB")
        return Capture(Image(path.read_bytes()), name=name)
    except OSError as error:
        return Unreadable(name, str(error.strerror))
