"""Undoing what a camera's lens and mounting do to its frames."""

import numpy as np
from numpy.typing import NDArray

from postcard.camera.calibration import Calibration
from postcard.imaging import Image, Pixels, decode, pack

Plane = NDArray[np.float32]
_ZOOMS = 1.02 ** np.arange(80)


def turn(image: Image, quarter_turns: int) -> Image:
    """Clockwise."""
    return pack(np.rot90(decode(image), -quarter_turns)) if quarter_turns else image


def rectify(image: Image, calibration: Calibration) -> tuple[Image, float]:
    """The view of an ideal, centred pinhole camera of the same size, and its focal length.

    The view is narrowed until all of it lies within the real frame.
    """
    pixels = decode(image)
    height, width = pixels.shape[:2]
    fx, fy, cx, cy = calibration.for_frame(width, height)
    across = np.arange(width, dtype=np.float32)[None] - (width - 1) / 2
    down = np.arange(height, dtype=np.float32)[:, None] - (height - 1) / 2

    def source(right: Plane, below: Plane, focal_px: float) -> tuple[Plane, Plane]:
        x, y = _distort(right / focal_px, below / focal_px, calibration)
        return x * fx + cx, y * fy + cy

    def fits(focal_px: float) -> bool:
        edges = source(across, down[[0, -1]], focal_px), source(across[:, [0, -1]], down, focal_px)
        return all(
            min(u.min(), v.min()) > -0.5 and u.max() < width - 0.5 and v.max() < height - 0.5
            for u, v in edges
        )

    focal_px = next(filter(fits, (fx * _ZOOMS).tolist()), fx)
    return pack(_sample(pixels, *source(across, down, focal_px))), focal_px


def _distort(x: Plane, y: Plane, calibration: Calibration) -> tuple[Plane, Plane]:
    """Where the lens puts the ray (x, y, 1), in focal lengths from the centre."""
    k = (*calibration.distortion, *[0.0] * 8)
    r2 = x * x + y * y
    if calibration.fisheye:
        radius = np.maximum(np.sqrt(r2), 1e-9)
        angle = np.arctan(radius)
        gain = angle * np.polyval([k[3], k[2], k[1], k[0], 1], angle**2) / radius
        return x * gain, y * gain
    gain = np.polyval([k[4], k[1], k[0], 1], r2) / np.polyval([k[7], k[6], k[5], 1], r2)
    return (
        x * gain + 2 * k[2] * x * y + k[3] * (r2 + 2 * x * x),
        y * gain + k[2] * (r2 + 2 * y * y) + 2 * k[3] * x * y,
    )


def _sample(pixels: Pixels, u: Plane, v: Plane) -> Pixels:
    """Bilinear interpolation at columns u and rows v."""
    height, width = pixels.shape[:2]
    u, v = np.nan_to_num(u).clip(0, width - 1), np.nan_to_num(v).clip(0, height - 1)
    left, top = u.astype(np.int32), v.astype(np.int32)
    right, bottom = np.minimum(left + 1, width - 1), np.minimum(top + 1, height - 1)
    shape = (height, width, 1)[: pixels.ndim]
    du, dv = ((part % 1).astype(np.float32).reshape(shape) for part in (u, v))
    upper, lower = (pixels[row, left] * (1 - du) + pixels[row, right] * du for row in (top, bottom))
    values = upper * (1 - dv) + lower * dv
    sampled: Pixels = (values if pixels.dtype.kind == "f" else np.rint(values)).astype(pixels.dtype)
    return sampled
