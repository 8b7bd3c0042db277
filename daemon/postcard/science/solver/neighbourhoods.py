"""Which frames lie near which, for a route of any shape and in any order."""

from collections.abc import Iterator

import numpy as np

from postcard.science.covariance import Covariance, Floats, Indices

_BLOCKS_SEARCHED = 8


def coordinates(covariance: Covariance) -> Floats:
    """(frames, any), in length scales: the space in which only near frames are informative.

    An exponential kernel is too rough to be learned from afar, so it decides where there is one.
    """
    for kind in ("exponential", "gaussian"):
        axes = [factor.points for factor in covariance.factors if factor.kind == kind]
        if sum(points.shape[1] for points in axes):
            return np.hstack(axes)
    return np.arange(len(covariance), dtype=np.float64)[:, None]


def partition(points: Floats, parts: int, frames: Indices | None = None) -> list[Indices]:
    """Compact groups of equal size, each in rising order: the leaves of a k-d tree."""
    frames = np.arange(len(points)) if frames is None else frames
    if parts <= 1 or len(frames) <= 1:
        return [np.sort(frames)]
    axes = points[frames].T.copy()
    frames = frames[np.argsort(axes[np.ptp(axes, axis=1).argmax()], kind="stable")]
    first = parts // 2
    cut = max(len(frames) * first // parts, 1)
    return partition(points, first, frames[:cut]) + partition(points, parts - first, frames[cut:])


def neighbourhoods(points: Floats, size: int, reach: int) -> Iterator[tuple[Indices, Indices]]:
    """Blocks of at most `size` frames, each with the `reach` nearest frames of earlier blocks."""
    blocks = partition(points, -(-len(points) // size))
    low = np.array([points[block].min(axis=0) for block in blocks])
    high = np.array([points[block].max(axis=0) for block in blocks])
    centres = (low + high) / 2
    yield blocks[0], blocks[0][:0]
    for at in range(1, len(blocks)):
        apart = np.square(centres[:at] - centres[at]).sum(axis=1)
        nearest = np.argsort(apart, kind="stable")[:_BLOCKS_SEARCHED]
        earlier = np.concatenate([blocks[near] for near in nearest])
        outside = points[earlier] - points[earlier].clip(low[at], high[at])
        yield blocks[at], earlier[np.argsort((outside**2).sum(axis=1), kind="stable")[:reach]]


def spread_ranks(count: int) -> Floats:
    """A number from 0 to 1 for each frame; those under any threshold are spread over the route."""
    return (np.arange(count, dtype=np.float64) - count // 2) * (5**0.5 - 1) / 2 % 1


def evenly(frames: Indices, count: int) -> Indices:
    """At most `count` of the frames, at even steps."""
    if len(frames) <= count:
        return frames
    return frames[(2 * np.arange(count) + 1) * len(frames) // (2 * count)]
