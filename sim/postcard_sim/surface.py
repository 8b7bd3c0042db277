"""Ground at the scale of centimetres: lit tiles of sediment under ever more basalt rocks.

The sun shines along the tiles' columns, from column 0, so cast shadows are a running maximum.
Each tile holds the rocks of the one before it, so units grade into each other rock by rock.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from postcard.jit import kernel
from postcard_sim.splines import Floats, Singles

Texels = NDArray[np.uint8]

SIDE = 1024
TEXEL_M = 0.014
HEIGHT_STEP_M = 0.002
SAND_M = 0.04
OCTAVES = 8
COVERS = (0.012, 0.06, 0.16, 0.32, 0.52, 0.73, 0.91)
RELIEF, SUNLIGHT, SKYLIGHT, BASALT = range(4)
OCTAVE_STARTS = np.cumsum([0] + [(SIDE >> octave) ** 2 for octave in range(OCTAVES)])
_FACETS = 7


def bake_tiles(random: np.random.Generator, sun_elevation_deg: float) -> Texels:
    """(covers, texels, 4): each tile's rows, followed by those of each halving of it."""
    grain, mottle = _roughness(random, 0.4), _roughness(random, 1.15)
    relief_m = SAND_M + 0.009 * _roughness(random, 1.9) + 0.0005 * grain
    albedo = 0.5 + 0.03 * mottle + 0.025 * grain
    rock = np.zeros((SIDE, SIDE), np.float32)
    crust_m = 0.008 * _roughness(random, 1.2)
    _stamp(_rocks(random, 0.025, 0.03, (0.25, 0.7)), crust_m, relief_m, albedo, rock.copy())
    tiles = np.empty((len(COVERS), OCTAVE_STARTS[-1], 4), np.uint8)
    layers = np.diff(-np.log1p(-np.array(COVERS)), prepend=0)
    for tile, cover, layer in zip(tiles, COVERS, layers, strict=True):
        rocks = _rocks(random, layer, 0.12 + 0.25 * cover, (0.07, 0.2))
        _stamp(rocks, crust_m, relief_m, albedo, rock)
        colour = albedo * (1 + rock * (0.14 * grain + 0.1 * mottle))
        sunlight, skylight = _light(relief_m, math.radians(sun_elevation_deg))
        channels = relief_m / HEIGHT_STEP_M, 255 * colour * sunlight, 255 * colour * skylight
        for channel, values in enumerate((*channels, 255 * rock)):
            for start in OCTAVE_STARTS[:-1]:
                tile[start : start + values.size, channel] = (values + 0.5).clip(0, 255).ravel()
                values = values[::2] + values[1::2]
                values = (values[:, ::2] + values[:, 1::2]) / 4
    return tiles


def _roughness(random: np.random.Generator, exponent: float) -> Singles:
    """Periodic noise of unit variance, with amplitude falling as a power of frequency."""
    frequency = np.hypot(fft.fftfreq(SIDE)[:, None], fft.rfftfreq(SIDE)).astype(np.float32)
    white = random.standard_normal((SIDE, SIDE + 2), np.float32).view(np.complex64)
    field: Singles = fft.irfft2(white * (frequency + 0.008) ** -exponent)
    return np.asarray(field / field.std())


def _rocks(
    random: np.random.Generator, layer: float, largest_m: float, albedo: tuple[float, float]
) -> Floats:
    """Rocks whose footprints add up to `layer` tiles, with N(radius > r) ∝ r^−1.7.

    A row is: row, column, radius in texels, height in metres, albedo, tilt along rows and
    columns, then each facet's outward normal over its distance from the centre.
    """
    smallest, largest = 0.9, largest_m / TEXEL_M
    radius = random.uniform(largest**-1.7, smallest**-1.7, 100_000) ** (-1 / 1.7)
    radius = radius[np.cumsum(3.4 * radius**2) < layer * SIDE**2]
    count = len(radius)
    turn = np.arange(_FACETS) + random.uniform(-0.3, 0.3, (count, _FACETS))
    angle = 2 * np.pi * (turn / _FACETS + random.random((count, 1)))
    reach = radius[:, None] * random.uniform(0.7, 1.35, (count, _FACETS))
    return np.column_stack(
        [
            random.uniform(0, SIDE, (count, 2)),
            radius,
            radius * TEXEL_M * random.uniform(0.4, 1.0, count),
            random.uniform(*albedo, count),
            random.normal(0, 0.25, (count, 2)) / radius[:, None],
            np.cos(angle) / reach,
            np.sin(angle) / reach,
        ]
    )


@kernel
def _stamp(
    rocks: Floats, crust_m: Singles, relief_m: Singles, albedo: Singles, covered: Singles
) -> None:
    for rock in rocks:
        reach = int(1.6 * rock[2]) + 1
        for row in range(int(rock[0]) - reach, int(rock[0]) + reach + 1):
            for column in range(int(rock[1]) - reach, int(rock[1]) + reach + 1):
                down, across = row - rock[0], column - rock[1]
                out = 0.0
                for facet in range(7, 7 + _FACETS):
                    out = max(out, down * rock[facet] + across * rock[facet + _FACETS])
                if out < 1:
                    i, j = row % SIDE, column % SIDE
                    top = 1 + down * rock[5] + across * rock[6] + crust_m[i, j] * 8
                    height_m = SAND_M + 0.005 + rock[3] * min(top, 1.5 * (1 - out * out))
                    height_m += crust_m[i, j] * min(1.0, rock[2] / 8)
                    if height_m > relief_m[i, j]:
                        relief_m[i, j], albedo[i, j], covered[i, j] = height_m, rock[4], 1


def _light(relief_m: Singles, elevation: float) -> tuple[Singles, Singles]:
    """Lambertian sunlight with cast shadows, and skylight, which hollows get less of."""
    down = (np.roll(relief_m, -1, 0) - np.roll(relief_m, 1, 0)) / (2 * TEXEL_M)
    across = (np.roll(relief_m, -1, 1) - np.roll(relief_m, 1, 1)) / (2 * TEXEL_M)
    upness = 1 / np.sqrt(1 + down * down + across * across)
    facing = (math.sin(elevation) + math.cos(elevation) * across).clip(0) * upness
    lead = SIDE // 8
    sheared = np.pad(relief_m, ((0, 0), (lead, 0)), "wrap")
    sheared += np.arange(SIDE + lead, dtype=np.float32) * (TEXEL_M * math.tan(elevation))
    shade_m = (np.maximum.accumulate(sheared, axis=1) - sheared)[:, lead:]
    hollow_m = ndimage.uniform_filter(relief_m, 15, mode="wrap") - relief_m
    openness = (1 - 9 * hollow_m).clip(0.3, 1)
    return facing * (1 - shade_m / 0.012).clip(0), openness * (1 + upness) / 2
