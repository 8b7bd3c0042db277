"""The sizes and codecs in which a frame can be sent."""

import io
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec

if TYPE_CHECKING:
    from postcard.imaging import Pixels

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
THUMBNAIL = Rung(96, "jpeg", 50)


def encode(pixels: "Pixels", rung: Rung = STANDARD) -> bytes:
    """The file that the ground would receive."""
    import PIL.Image  # the config names rungs, and must load without the image libraries

    from postcard.imaging import eight_bit

    picture = PIL.Image.fromarray(eight_bit(pixels))
    picture.thumbnail((rung.max_side_px, rung.max_side_px))
    file = io.BytesIO()
    if rung.codec == "jpeg2000":
        psnr_db = 20 + rung.quality / 5
        picture.save(
            file, "jpeg2000", irreversible=True, quality_mode="dB", quality_layers=[psnr_db]
        )
    else:
        picture.save(file, rung.codec, quality=rung.quality, optimize=True)
    return file.getvalue()
