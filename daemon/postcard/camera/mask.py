"""The picture that says where the rover's own hardware is in view."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from postcard.errors import InputError
from postcard.imaging import Image, decode, grey


def load_mask(path: Path) -> NDArray[np.bool_]:
    """True where the image is nearer its brightest value than black. Any size spans the frame."""
    try:
        pixels = grey(decode(Image(path.read_bytes())))
    except (InputError, OSError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"mask {path}: {cause}; give a black and white PNG") from error
    usable: NDArray[np.bool_] = pixels > pixels.max() / 2
    if not usable.any():
        raise InputError(f"mask {path} is all black; paint the ground white and the rover black")
    return usable
