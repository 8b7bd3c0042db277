"""The sizes and codecs in which a frame can be sent."""

import io
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec

if TYPE_CHECKING:
    from postcard.imaging import Image, Pixels

Codec = Literal["jpeg", "webp", "avif", "jpeg2000", "png"]
SUFFIXES: dict[Codec, str] = {
    "jpeg": "jpg",
    "webp": "webp",
    "avif": "avif",
    "jpeg2000": "jp2",
    "png": "png",
}


class Rung(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One way to encode a frame. A frame is never enlarged."""

    max_side_px: Annotated[int, msgspec.Meta(ge=8, le=16384)]
    codec: Codec = "jpeg"
    quality: Annotated[int, msgspec.Meta(ge=1, le=100)] = 75


STANDARD = Rung(1024, "jpeg", 75)
LADDER = (STANDARD, Rung(256, "jpeg", 60), Rung(96, "jpeg", 50))


def encode(pixels: "Pixels", rung: Rung = STANDARD) -> bytes:
    """The file that the ground would receive."""
    import PIL.Image  # the config names rungs, and must load without the image libraries

    from postcard.imaging import eight_bit, fewest_channels

    picture = PIL.Image.fromarray(eight_bit(fewest_channels(pixels)))
    if (scale := rung.max_side_px / max(picture.size)) < 1:  # thumbnail() can round a side to 0
        width, height = (max(round(side * scale), 1) for side in picture.size)
        picture = picture.resize((width, height), reducing_gap=2.0)
    file = io.BytesIO()
    if rung.codec == "jpeg2000":
        psnr_db = 20 + rung.quality / 5
        picture.save(
            file, "jpeg2000", irreversible=True, quality_mode="dB", quality_layers=[psnr_db]
        )
    else:
        picture.save(file, rung.codec, quality=rung.quality, optimize=True)
    return file.getvalue()


def original(image: "Image") -> tuple[str, bytes]:
    """A suffix and a file that hold the frame exactly: its own file, if it came as one."""
    import PIL.Image

    from postcard.imaging import decode

    pixels = decode(image)
    if image.encoding == "file":
        kind = str(PIL.Image.open(io.BytesIO(image.data)).format).lower()
        portable = "pgm" if pixels.ndim == 2 else "ppm"
        suffixes = dict([*SUFFIXES.items(), ("mpo", "jpg"), ("ppm", portable)])
        return suffixes.get(kind, kind), image.data
    if image.encoding == "rgb16":  # Pillow has no mode for it
        header = f"P6 {image.width} {image.height} 65535\n".encode()
        return "ppm", header + pixels.astype(">u2").tobytes()
    suffix = "tiff" if image.encoding == "mono32f" else "png"
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, suffix)
    return suffix, file.getvalue()
