"""Which part of a frame is looked at, and how finely."""

import msgspec

from postcard.errors import InputError


class View(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`roi` is (left, top, right, bottom), in fractions of the frame.

    A frame whose longer side exceeds `max_side_px` is first shrunk to it. None keeps every pixel.
    """

    roi: tuple[float, float, float, float] = (0.0, 0.5, 1.0, 1.0)
    max_side_px: int | None = None

    def __post_init__(self) -> None:
        left, top, right, bottom = self.roi
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise InputError(
                f"roi {list(self.roi)} is not a part of the frame; give left, top, right and "
                "bottom as fractions from 0 to 1, such as [0, 0.5, 1, 1]"
            )
        if self.max_side_px is not None and self.max_side_px < 16:
            raise InputError(f"max_side_px {self.max_side_px} shows no texture; give 16 or more")
