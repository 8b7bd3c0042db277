"""An approximation of C⁻¹ in time and memory linear in the frames.

C = UᵀU + R. The few rows of U hold what varies smoothly over the whole traverse. In the remainder
R each block of frames is conditioned on its nearest earlier frames alone (Vecchia's method), which
makes R⁻¹ = GᵀG sparse. Then C⁻¹ = GᵀG − WᵀW by the Woodbury identity.
"""

from dataclasses import dataclass

import numpy as np

from postcard.science.covariance import Covariance, Floats, Indices
from postcard.science.solver.matrices import column_squares, inverse_root, pivots
from postcard.science.solver.neighbourhoods import coordinates, neighbourhoods, spread_ranks
from postcard.science.solver.steps import Steps

# Frames in a block, and earlier frames it is conditioned on. A smooth kernel learns from afar.
_ROUGH_NEIGHBOURHOOD = (80, 48)
_SMOOTH_NEIGHBOURHOOD = (96, 160)
_RANK = 96
_LANDMARK_CANDIDATES = 1024
_LEAST_PIVOT = 1e-4
_LEAST_EXPLAINED_SHARE = 0.4
_CHUNK = 1024


@dataclass(frozen=True)
class _Block:
    """Some rows of G, by their nonzero columns: `weights` is (frames, rows)."""

    frames: Indices
    weights: Floats


class SparsePrecision:
    exact = False

    def __init__(self, blocks: list[_Block], smooth: Floats) -> None:
        self._blocks = blocks
        self._smooth = smooth  # Wᵀ
        self.diagonal = -column_squares(smooth.T)
        for block in blocks:
            self.diagonal[block.frames] += column_squares(block.weights.T)
        self._members = np.concatenate([block.frames for block in blocks])
        self._starts = np.cumsum([0] + [len(block.frames) for block in blocks[:-1]])

    def rows(self, frames: Indices) -> Floats:
        rows = -self._smooth[frames] @ self._smooth.T
        for block, inside, places in self._touching(frames):
            rows[places[:, None], block.frames] += block.weights[inside] @ block.weights.T
        return rows

    def among(self, frames: Indices) -> Floats:
        smooth = self._smooth[frames]
        entries = -(smooth @ smooth.T)
        for block, inside, places in self._touching(frames):
            weights = block.weights[inside]
            entries[places[:, None], places] += weights @ weights.T
        return entries

    def _touching(self, frames: Indices) -> list[tuple[_Block, Indices, Indices]]:
        """Each block that holds some of the frames, with their places in it and in `frames`."""
        place = np.full(len(self.diagonal), -1)
        place[frames] = np.arange(len(frames))
        touching = []
        for at in np.flatnonzero(np.maximum.reduceat(place[self._members], self._starts) >= 0):
            places = place[self._blocks[at].frames]
            inside = np.flatnonzero(places >= 0)
            touching.append((self._blocks[at], inside, places[inside]))
        return touching


def sparse_precision(covariance: Covariance, steps: Steps) -> SparsePrecision | None:
    """None if interrupted."""
    features = _smooth_features(covariance, steps)
    if features is None:
        return None
    blocks = []
    gram = np.eye(features.shape[1])
    pulled = np.zeros(features.shape)
    rough = any(factor.kind == "exponential" for factor in covariance.factors)
    sizes = _ROUGH_NEIGHBOURHOOD if rough else _SMOOTH_NEIGHBOURHOOD
    for own, near in neighbourhoods(coordinates(covariance), *sizes):
        if steps.stop():
            return None
        frames = np.concatenate([near, own])
        local = features[frames]
        weights = inverse_root(covariance.dense(frames) - local @ local.T)[len(near) :].T.copy()
        white = weights.T @ local
        gram += white.T @ white
        pulled[frames] += weights @ white
        blocks.append(_Block(frames, weights))
    return SparsePrecision(blocks, np.matmul(pulled, inverse_root(gram).T, out=features))


def _smooth_features(covariance: Covariance, steps: Steps) -> Floats | None:
    """Uᵀ: Nyström features of the terms that have no exponential factor."""
    terms = tuple(
        term
        for term in covariance.terms
        if all(factor.kind != "exponential" for factor in term.factors)
    )
    smooth = Covariance(terms, covariance.noise)
    landmarks, root = _landmarks(smooth)
    features = np.empty((len(covariance), len(landmarks)))
    for start in range(0, len(covariance), _CHUNK):
        if steps.stop():
            return None
        frames = np.arange(start, min(start + _CHUNK, len(covariance)))
        features[frames] = smooth.signal(landmarks, frames).T @ root.T
    return features


def _landmarks(smooth: Covariance) -> tuple[Indices, Floats]:
    """Pivots of a Cholesky factorisation of a sample's signal, and their inverse root."""
    frames = np.flatnonzero(spread_ranks(len(smooth)) * len(smooth) < _LANDMARK_CANDIDATES)
    sample = smooth.take(frames)
    variance = sample.signal_variance()
    least = np.maximum(_LEAST_PIVOT * sample.noise, 1e-8 * variance)
    found = pivots(lambda frame: sample.signal(np.array([frame]))[0], variance, least, _RANK)
    rows = sample.signal(found)
    root = inverse_root(rows[:, found] + np.diag(1e-10 * variance[found]))
    if column_squares(root @ rows).sum() < _LEAST_EXPLAINED_SHARE * variance.sum():
        # The route is too many length scales long for a few landmarks to matter.
        return frames[:0], root[:0, :0]
    return frames[found], root
