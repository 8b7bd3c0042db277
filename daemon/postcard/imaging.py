"""Images as they cross the bus and lie in the store, and their pixels."""

import io
from typing import Any

import msgspec
import numpy as np
import PIL.Image
import PIL.ImageOps
from numpy.typing import NDArray

from postcard.capture import Encoding
from postcard.errors import InputError

MAX_PIXELS = 64_000_000

Pixels = NDArray[Any]
"""(height, width) or (height, width, 3); uint8, uint16 or float32."""

_RAW: dict[Encoding, tuple[str, int]] = {
    "mono8": ("u1", 1),
    "mono16": ("<u2", 1),
    "mono32f": ("<f4", 1),
    "rgb8": ("u1", 3),
    "rgb16": ("<u2", 3),
}
_FORMATS = ("JPEG", "PNG", "TIFF", "PPM", "BMP", "WEBP", "JPEG2000", "AVIF")
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class Image(msgspec.Struct, frozen=True):
    """The bytes of an image file, or packed little-endian rows of the given size."""

    data: bytes
    encoding: Encoding = "file"
    width: int = 0
    height: int = 0


def pack(pixels: Pixels) -> Image:
    """Wrap pixels as a raw image."""
    channels = 1 if pixels.ndim == 2 else pixels.shape[2]
    for encoding, (dtype, raw_channels) in _RAW.items():
        if pixels.dtype.newbyteorder("<") == np.dtype(dtype) and channels == raw_channels:
            height, width = pixels.shape[:2]
            return Image(pixels.astype(dtype, copy=False).tobytes(), encoding, width, height)
    raise InputError(f"{pixels.dtype} pixels in {channels} channels fit none of {', '.join(_RAW)}")


def decode(image: Image) -> Pixels:
    """The pixels, upright and at their full depth."""
    if image.encoding == "file":
        return _decode_file(image.data)
    dtype, channels = _RAW[image.encoding]
    expected = image.width * image.height * channels * np.dtype(dtype).itemsize
    if not 0 < expected == len(image.data):
        raise InputError(
            f"{image.width}×{image.height} {image.encoding} takes {expected} bytes, "
            f"but the image has {len(image.data)}"
        )
    shape = (image.height, image.width, channels)[: 2 if channels == 1 else 3]
    return np.frombuffer(image.data, dtype).reshape(shape)


def _decode_file(data: bytes) -> Pixels:
    try:
        picture: PIL.Image.Image = PIL.Image.open(io.BytesIO(data), formats=_FORMATS)
        if picture.width * picture.height > MAX_PIXELS:
            raise InputError(f"it has more than {MAX_PIXELS:,} pixels")
        PIL.ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith("I"):
            return np.asarray(picture).clip(0, 65535).astype(np.uint16)
        if picture.mode not in ("L", "RGB", "F"):
            picture = picture.convert("L" if picture.mode in ("1", "LA") else "RGB")
        return np.asarray(picture)
    except PIL.UnidentifiedImageError as error:
        raise InputError("not an image in a known format") from error
    except Exception as error:  # damaged files raise a dozen kinds from Pillow's decoders
        raise InputError(f"unreadable image: {error}") from error


def grey(pixels: Pixels) -> Pixels:
    """Luminance, in the same sample type."""
    if pixels.ndim == 2:
        return pixels
    if pixels.dtype == np.uint8:
        return np.asarray(PIL.Image.fromarray(pixels).convert("L"))
    luminance: Pixels = np.rint(pixels @ _LUMA).astype(pixels.dtype)
    return luminance


def eight_bit(pixels: Pixels) -> NDArray[np.uint8]:
    """Pixels for viewing. Deep samples are scaled by their own range, not by their word's."""
    if pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    low = min(float(values.min()), 0.0)
    high = float(np.quantile(values[::2, ::2], 0.999))
    scaled: NDArray[np.float32] = (values - low) * (255 / (high - low) if high > low else 0)
    return np.rint(scaled.clip(0, 255)).astype(np.uint8)
