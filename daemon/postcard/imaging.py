"""Images as they cross the bus and lie in the store, and their pixels."""

import io
import math
import re
import warnings
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
import PIL.Image
import PIL.ImageFile
import PIL.TiffImagePlugin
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
    "bgr8": ("u1", 3),
    "rgb16": ("<u2", 3),
}
_FORMATS = ("JPEG", "PNG", "TIFF", "PPM", "BMP", "WEBP", "GIF", "JPEG2000", "AVIF")
_NETPBM = re.compile(rb"P[56](?:(?:\s|#[^\r\n]*[\r\n])+(\d+)){3}\s")
_BITS_PER_SAMPLE, _ORIENTATION, _PLANAR_CONFIGURATION = 258, 274, 284
_TOO_LARGE = f"the image has more than {MAX_PIXELS:,} pixels; scale it down"
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)

# Pillow warns of a damaged or oversized file, which is then refused in one line anyway.
warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)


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
    if image.width * image.height > MAX_PIXELS:
        raise InputError(_TOO_LARGE)
    if image.encoding == "bgr8":
        size = image.width, image.height
        return np.asarray(PIL.Image.frombytes("RGB", size, image.data, "raw", "BGR"))
    shape = (image.height, image.width, channels)[: 2 if channels == 1 else 3]
    return np.frombuffer(image.data, dtype).reshape(shape)


def _decode_file(data: bytes) -> Pixels:
    if not data:
        raise InputError("the file is empty")
    try:
        picture = _open(data)
        if picture.width * picture.height > MAX_PIXELS:
            raise InputError(_TOO_LARGE)
        if (netpbm := _NETPBM.match(data)) and int(netpbm[1]) > 255:
            return _deep_netpbm(data, netpbm.end(), picture)
        pixels = _deep_colour(data, picture) if _is_deep_colour(picture) else _samples(picture)
        # Pillow has already turned a TIFF.
        tagged = "exif" in picture.info and picture.format != "TIFF"
        return _upright(pixels, picture.getexif().get(_ORIENTATION)) if tagged else pixels
    except InputError:
        raise
    except PIL.UnidentifiedImageError as error:
        if data.startswith((b"II*", b"MM\0*")):
            raise InputError(
                "a TIFF that is cut short, or is neither grey nor RGB in up to 32 bits; "
                "copy it again, or save one band"
            ) from error
        raise InputError("not an image in a known format, or cut short in its header") from error
    except PIL.Image.DecompressionBombError as error:
        raise InputError(_TOO_LARGE) from error
    except Exception as error:  # damaged files raise a dozen kinds from Pillow's decoders
        raise InputError(f"damaged or cut short: {error}") from error


def _open(data: bytes) -> PIL.ImageFile.ImageFile:
    try:
        return PIL.Image.open(io.BytesIO(data), formats=_FORMATS)
    except KeyError as error:  # the last format is unknown to an older Pillow
        raise PIL.UnidentifiedImageError from error


def _samples(picture: PIL.ImageFile.ImageFile) -> Pixels:
    if picture.mode.startswith("I;16") and _is_planar(picture) and picture.tile[0][0] == "raw":
        _relaid(picture, lambda _: picture.mode)  # Pillow mistakes the layout of a lone plane
    if picture.mode.startswith("I"):
        return narrow(np.asarray(picture))
    if picture.mode not in ("L", "RGB", "F"):
        picture.info.pop("transparency", None)
        return np.asarray(picture.convert("L" if picture.mode in ("1", "LA") else "RGB"))
    return np.asarray(picture)


def _deep_netpbm(data: bytes, start: int, picture: PIL.Image.Image) -> Pixels:
    """Pillow would rescale these samples, one at a time, and keep 8 bits of colour."""
    shape = (picture.height, picture.width, 3)[: 3 if picture.mode == "RGB" else 2]
    return np.frombuffer(data, ">u2", math.prod(shape), start).reshape(shape).astype(np.uint16)


def _is_deep_colour(picture: PIL.ImageFile.ImageFile) -> bool:
    if picture.mode not in ("RGB", "RGBA"):
        return False
    if isinstance(picture, PIL.TiffImagePlugin.TiffImageFile):
        return 16 in picture.tag_v2.get(_BITS_PER_SAMPLE, ())
    return picture.format == "PNG" and ";16" in str(picture.tile[0][3])


def _deep_colour(data: bytes, header: PIL.ImageFile.ImageFile) -> Pixels:
    """Pillow keeps a byte of each sample, so decode twice, as big-endian and as little-endian."""
    by_libtiff = header.tile[0][0] == "libtiff"
    if by_libtiff and _is_planar(header):
        raise InputError("16-bit colour in compressed planes; save it with interleaved bands")
    if "LA" in str(header.tile[0][3]):
        grey_and_alpha = np.asarray(_relaid(header, lambda _: "RGBA"))
        return grey_and_alpha.view(">u2")[..., 0].astype(np.uint16)
    first = np.asarray(_relaid(_open(data), lambda bands: f"{bands};16B"))
    second = np.asarray(_relaid(_open(data), lambda bands: f"{bands};16L"))
    high, low = (second, first) if data.startswith(b"II") or by_libtiff else (first, second)
    return np.asarray(high[..., :3].astype(np.uint16) << 8 | low[..., :3])


def _is_planar(picture: PIL.Image.Image) -> bool:
    return bool(getattr(picture, "tag_v2", {}).get(_PLANAR_CONFIGURATION) == 2)


def _relaid(picture: PIL.ImageFile.ImageFile, layout: Callable[[str], str]) -> PIL.Image.Image:
    """Tell Pillow how samples lie in the file, given the bands that it expects there."""
    tiles: list[Any] = []
    for tile in picture.tile:
        expected, *rest = (tile[3],) if isinstance(tile[3], str) else tile[3] or ()
        actual = layout(expected.partition(";")[0])
        tiles.append(
            getattr(tile, "_make", tuple)((*tile[:3], (actual, *rest) if rest else actual))
        )
    picture.tile = tiles
    return picture


def _upright(pixels: Pixels, orientation: object) -> Pixels:
    """Undo an EXIF orientation: 5 to 8 are transposed, and then each is flipped in its own way."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(pixels[::down, ::across])


def narrow(samples: NDArray[Any]) -> Pixels:
    """Samples of any numeric type, with their values kept, as uint8, uint16 or float32."""
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype.kind in "biu" and samples.min() >= 0 and samples.max() <= 65535:
        return samples.astype(np.uint16, copy=False)
    with np.errstate(over="ignore"):
        return samples.astype(np.float32, copy=False)


def fewest_channels(pixels: Pixels) -> Pixels:
    """One channel, if the three are equal, as in NASA's raw images and many streams."""
    if pixels.ndim == 2 or (pixels[len(pixels) // 2, :, 0] != pixels[len(pixels) // 2, :, 2]).any():
        return pixels
    samples = pixels.ravel()
    differs = samples[1:] != samples[:-1]  # contiguous, and so much faster than by channel
    differs[2::3] = False
    return pixels if differs.any() else np.ascontiguousarray(pixels[..., 0])


def grey(pixels: Pixels) -> Pixels:
    """Luminance, in the same sample type. Samples that hold no measurement become 0."""
    if pixels.ndim == 2:
        return _measured(pixels) if pixels.dtype.kind == "f" else pixels
    if pixels.dtype == np.uint8:
        return np.asarray(PIL.Image.fromarray(pixels).convert("L"))
    luminance: Pixels = np.rint(pixels @ _LUMA).astype(pixels.dtype)
    return luminance


def _measured(samples: Pixels) -> Pixels:
    """Depth cameras mark gaps with NaN or infinity, and archives with a float near its limit."""
    return np.where(np.abs(samples) < 1e30, samples, np.float32(0))


def eight_bit(pixels: Pixels) -> NDArray[np.uint8]:
    """Pixels for viewing. Deep samples are scaled by their own range, not by their word's."""
    if pixels.dtype == np.uint8:
        return pixels
    values = _measured(pixels) if pixels.dtype.kind == "f" else pixels
    low = min(float(values.min()), 0.0)
    stride = max(min(values.shape[:2]) // 128, 1)
    high = float(np.quantile(values[::stride, ::stride], 0.999))  # ignores hot pixels
    span = high - low or float(values.max()) - low or 1.0
    scaled = np.subtract(values, low, dtype=np.float32)
    scaled *= 255 / max(span, 1e-30)
    scaled += 0.5
    return scaled.clip(0, 255, out=scaled).astype(np.uint8)
