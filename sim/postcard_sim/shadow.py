"""The shadow that the rover casts on the ground before it."""

import math

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFilter
from scipy.spatial import ConvexHull

from postcard_sim.splines import Singles
from postcard_sim.world import MAST_HEIGHT_M

CELLS = 160
CELL_M = 0.05
_PARTS = (  # metres to the right of, ahead of and above the foot of the mast
    ((-0.8, 0.8), (-1.7, 0.3), (0.3, 1.25)),
    ((-0.07, 0.07), (-0.07, 0.07), (1.25, MAST_HEIGHT_M)),
    ((-0.4, 0.4), (-0.12, 0.12), (MAST_HEIGHT_M - 0.12, MAST_HEIGHT_M + 0.12)),
    ((0.55, 0.62), (-0.5, -0.43), (1.25, 1.9)),
)


def rover_shadow(sun_bearing_deg: float, sun_elevation_deg: float) -> Singles:
    """The share of sunlight left, in rows ahead of the mast and columns centred on it."""
    bearing, reach = math.radians(sun_bearing_deg), 1 / math.tan(math.radians(sun_elevation_deg))
    picture = PIL.Image.new("L", (CELLS, CELLS), 255)
    for part in _PARTS:
        right, ahead, up = np.reshape(np.meshgrid(*part), (3, -1)) / CELL_M
        column = CELLS / 2 + right - up * reach * math.sin(bearing)
        corners = np.column_stack([column, ahead - up * reach * math.cos(bearing)])
        outline = corners[ConvexHull(corners).vertices]
        PIL.ImageDraw.Draw(picture).polygon(outline.ravel().tolist(), 0)
    return np.asarray(picture.filter(PIL.ImageFilter.BoxBlur(0.7)), np.float32) / np.float32(255)
