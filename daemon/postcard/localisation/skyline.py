"""The sky's lower edge in a picture.

A small network scores every boundary between rows of the reduced picture. A Markov chain across
the columns turns the scores into a posterior for each column, and the likeliest boundary is then
placed to a fraction of a pixel in the full picture.

The network knows daylight on Earth and Mars. Where it is unsure of a whole picture, as under an
airless sky or in a rendering, the first edge below a featureless sky is tried instead.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

from postcard.errors import InputError
from postcard.imaging import Pixels
from postcard.jit import kernel
from postcard.localisation.sky_features import (
    Indices,
    Scene,
    Singles,
    boundary_features,
    first_edge_scores,
    reduce_scene,
)

Floats = NDArray[np.float64]
Network = tuple[Singles, ...]
"""A matrix for each layer, (outputs, inputs + 1), with the biases last. ReLU lies between them."""

MIN_SIDE_PX = 8
_EVIDENCE = 0.25  # neighbouring columns share pixels, so each counts for less than a whole one
_STEP_ODDS = 0.25  # for each row between the boundaries of neighbouring columns
_LEAP_ODDS = 1e-30
_SURE, _UNSURE = 0.96, 0.8  # mean confidences
_RIM_ROWS = 2  # a sensor's last rows are often unlike the rest
_GUESS = 0.005
_SURE_SHARE_UNDER_BLACK = 0.1
_SCORES_AT_ONCE = 4096
_CREDIBLE, _APART_ROWS = -2.0, 4


@dataclass(frozen=True)
class Skyline:
    """For each column, the sky's lower edge, NaN where none is seen, and a confidence from 0 to 1.

    Pixel row i spans i to i + 1, so a value of 10.0 means that rows 0 to 9 are sky.
    """

    rows: Floats
    confidence: Floats


def extract_skyline(pixels: Pixels, network: Network) -> Skyline:
    """The skyline of an upright (height, width) or (height, width, 3) picture, of any depth."""
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)) or min(pixels.shape[:2]) < MIN_SIDE_PX:
        raise InputError(
            f"a picture of shape {pixels.shape} has no skyline; "
            f"give a grey or RGB one at least {MIN_SIDE_PX} pixels each way"
        )
    scene = reduce_scene(pixels)
    found = _trace(pixels, scene, _favour_first(score_boundaries(scene, network), scene))
    if found.confidence.mean() >= _UNSURE or _is_mosaic(scene, found):
        return found
    whole = replace(scene, top=0 * scene.top, bottom=0 * scene.top + scene.channels.shape[1])
    plain = _trace(pixels, whole, first_edge_scores(whole))
    return plain if plain.confidence.mean() >= _SURE else found


def score_boundaries(scene: Scene, network: Network) -> Singles:
    """(height + 1, width) log odds that each boundary is the skyline."""
    planes = list(boundary_features(scene))
    scores: Singles = np.empty_like(planes[0], np.float32, "C")
    rows = max(1, _SCORES_AT_ONCE // scores.shape[1])
    for start in range(0, len(scores), rows):
        values = np.reshape([plane[start : start + rows] for plane in planes], (len(planes), -1))
        for number, layer in enumerate(network):
            values = layer[:, :-1] @ (np.maximum(values, 0) if number else values) + layer[:, -1:]
        scores[start : start + rows] = values.reshape(-1, scores.shape[1])
    return scores


def _favour_first(scores: Singles, scene: Scene) -> Singles:
    """A credible edge counts against all below it: the sky ends at the farthest, haziest ridge."""
    edges = ndimage.uniform_filter1d(ndimage.maximum_filter1d(scores, 3, axis=0), 9, axis=1)
    credit = (edges - _CREDIBLE).clip(0) * (np.arange(len(scores))[:, None] > scene.top + 2)
    scores[_APART_ROWS:] -= np.maximum.accumulate(credit)[:-_APART_ROWS]
    return scores


def _trace(pixels: Pixels, scene: Scene, scores: Singles) -> Skyline:
    """The skyline that these scores imply."""
    rows, columns = np.arange(len(scores))[:, None], np.arange(scores.shape[1])
    possible = (rows >= scene.top) & (rows <= scene.bottom)
    likelihood = np.exp(_EVIDENCE * scores.clip(-30, 30), dtype=np.float64) * possible
    posterior = _posterior(np.ascontiguousarray(likelihood.T), _STEP_ODDS, _LEAP_ODDS).T
    near = ndimage.convolve1d(posterior, [1, 1, 1], axis=0, mode="constant")
    best = (near + posterior).argmax(axis=0)
    support = ndimage.uniform_filter1d(scores[best, columns], 9)
    confidence = near[best, columns] * special.expit(support)
    seen = (best > scene.top) & (best < scene.bottom - _RIM_ROWS) & (confidence > _GUESS)
    source = np.minimum(np.arange(pixels.shape[1]) // scene.factor, columns[-1])
    centres = (np.arange(pixels.shape[1]) + 0.5) / scene.factor - 0.5
    coarse = np.rint(np.interp(centres, columns, best) * scene.factor).astype(np.intp)
    fine = _sharpen(pixels, coarse, scene.factor).clip(0, len(pixels))
    return Skyline(np.where(seen[source], fine, np.nan), (confidence * seen)[source].clip(0, 1))


def _is_mosaic(scene: Scene, found: Skyline) -> bool:
    """Whether black at the top is fill and not sky: it is at the bottom too, or above a skyline."""
    return bool(
        np.mean(scene.top > 0) > 0.5
        and (
            np.mean(scene.bottom < scene.channels.shape[1]) > 0.5
            or np.mean(found.confidence > _UNSURE) > _SURE_SHARE_UNDER_BLACK
        )
    )


@kernel
def _posterior(likelihood: Floats, step_odds: float, leap_odds: float) -> Floats:
    """Forward-backward on (columns, rows), with transition odds step_odds^|Δ| + leap_odds."""
    columns, rows = likelihood.shape
    posterior = likelihood.copy()
    belief, message = np.empty(rows), np.empty(rows)
    for first, end, step in ((0, columns, 1), (columns - 1, -1, -1)):
        message[:] = 1
        for column in range(first, end, step):
            total = 0.0
            for row in range(rows):
                posterior[column, row] *= message[row]
                belief[row] = likelihood[column, row] * message[row]
                total += belief[row]
            running = 0.0
            for row in range(rows):
                running = running * step_odds + belief[row] / total
                message[row] = running + leap_odds
            running = 0.0
            for row in range(rows - 1, -1, -1):
                message[row] += running
                running = (running + belief[row] / total) * step_odds
    for column in range(columns):
        total = posterior[column].sum()
        for row in range(rows):
            posterior[column, row] /= total
    return posterior


def _sharpen(pixels: Pixels, coarse: Indices, factor: int) -> Floats:
    """The centroid of the strongest step near each boundary; exact for an area-sampled edge."""
    reach = factor + 2
    columns = np.arange(len(coarse))
    rows = (coarse + np.arange(-reach - 1, reach + 1)[:, None]).clip(0, len(pixels) - 1)
    strip = np.nan_to_num(np.atleast_3d(pixels)[rows, columns].astype(float), posinf=0, neginf=0)
    steps = np.diff(strip, axis=0)
    offsets = np.arange(-reach, reach + 1)[:, None]
    size = ndimage.gaussian_filter1d(np.linalg.norm(steps, axis=2), 1, axis=1)
    # Of two steps close together, such as the edges of a rim of snow, the upper is the skyline.
    peak = (size * np.exp(-((offsets / factor + 0.5) ** 2) / 2))[1:-1].argmax(axis=0) + 1
    along = (steps * steps[peak, columns]).sum(axis=2).clip(0)
    weights = along * (np.abs(offsets + reach - peak) <= 1)
    total = weights.sum(axis=0)
    shift = np.divide((weights * offsets).sum(axis=0), total, np.zeros(len(total)), where=total > 0)
    return np.asarray(coarse + shift, np.float64)
