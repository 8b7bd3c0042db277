"""The skyline of an image file, and a drawing of it."""

import io
from pathlib import Path

import numpy as np
import PIL.Image

from postcard.capture import Unreadable
from postcard.durable import write_durably
from postcard.errors import InputError
from postcard.imaging import Pixels, decode, eight_bit
from postcard.localisation.skyline import Skyline
from postcard.models.sky import find_skyline
from postcard_drivers.recordings.source import open_source


def read_skyline(path: Path) -> tuple[Pixels, Skyline]:
    """The pixels and skyline of one picture, in any format that the drivers read."""
    if path.suffix.lower() == ".csv":
        raise InputError(f"{path} is a table; give one picture")
    recording = open_source(path)
    if recording.count != 1:
        raise InputError(f"{path} is a sequence of frames; give one picture")
    (frame,) = recording
    if isinstance(frame, Unreadable):
        raise InputError(f"{path}: {frame.cause}; copy it again")
    try:
        pixels = decode(frame.image)
        return pixels, find_skyline(pixels)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def draw_skyline(pixels: Pixels, skyline: Skyline, path: Path) -> None:
    """Write a PNG on which the skyline runs from green, where it is sure, to red."""
    picture = np.array(PIL.Image.fromarray(eight_bit(pixels)).convert("RGB"))
    columns = np.flatnonzero(np.isfinite(skyline.rows))
    sure = skyline.confidence[columns]
    half_width = 1 + len(picture) // 1000
    rows = np.rint(skyline.rows[columns]).astype(int) + np.arange(-half_width, half_width)[:, None]
    picture[rows.clip(0, len(picture) - 1), columns] = 255 * np.stack([1 - sure, sure, 0 * sure], 1)
    png = io.BytesIO()
    PIL.Image.fromarray(picture).save(png, "PNG")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_durably(path, png.getvalue())
