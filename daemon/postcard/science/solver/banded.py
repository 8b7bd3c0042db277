"""Exact figures for a single Gaussian kernel, which is banded when sorted along its widest axis."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from postcard.science.covariance import Covariance, Floats, Indices
from postcard.science.solver.matrices import inverse_root, off_subnormal
from postcard.science.solver.neighbourhoods import coordinates
from postcard.science.solver.steps import Steps

_PANEL = 128
_DROPPED_SHARE_OF_NOISE = 1e-9
_ANY_WIDTH_FRAMES = 12_000
_WIDEST_BAND = 700


@dataclass(frozen=True)
class Band:
    """In `order`, the frame at place i is unrelated to those from place `ends[i]` on."""

    order: Indices
    ends: Indices

    @property
    def width(self) -> float:
        """The root mean square; factorising takes about frames × width² operations."""
        return float(np.sqrt(np.mean((self.ends - np.arange(len(self.ends))) ** 2.0)))


@dataclass(frozen=True)
class _Panel:
    """Columns of the Cholesky factor L, from row `start` down; and the same rows of L⁻¹E."""

    start: int
    below: Floats
    solved: Floats


def affordable_band(covariance: Covariance) -> Band | None:
    """None unless the covariance is banded and narrow enough, or short enough, to factorise."""
    if len(covariance.terms) != 1 or {one.kind for one in covariance.factors} != {"gaussian"}:
        return None
    band = min((_band(covariance, axis) for axis in coordinates(covariance).T), key=_width)
    return band if len(covariance) <= _ANY_WIDTH_FRAMES or band.width <= _WIDEST_BAND else None


def _width(band: Band) -> float:
    return band.width


def _band(covariance: Covariance, axis: Floats) -> Band:
    ratio = covariance.signal_variance().max() / covariance.noise.min()
    reach = np.sqrt(2 * np.log(max(ratio, 1) / _DROPPED_SHARE_OF_NOISE))
    order = np.argsort(axis, kind="stable")
    return Band(order, np.searchsorted(axis[order], axis[order] + reach, side="right"))


def narrowed(band: Band, keep: Indices) -> Band:
    """The band of some of the frames."""
    kept = np.isin(band.order, keep)
    return Band(band.order[kept], np.cumsum(kept)[band.ends[kept] - 1])


def factorise(
    covariance: Covariance, band: Band, picks: Indices, steps: Steps
) -> tuple[float, Floats] | None:
    """log det C over the band's frames and (C⁻¹) among the picks, or None if interrupted.

    A left-looking Cholesky factorisation that forgets each panel once the band has passed it.
    """
    log_det, precision = 0.0, np.zeros((len(picks), len(picks)))
    panels: deque[_Panel] = deque()
    for start in range(0, len(band.order), _PANEL):
        if steps.stop():
            return None
        own = band.order[start : start + _PANEL]
        size = len(own)
        columns = covariance.signal(band.order[start : band.ends[start + size - 1]], own)
        columns[np.arange(size), np.arange(size)] += covariance.noise[own]
        units = (own[:, None] == picks).astype(np.float64)
        while panels and panels[0].start + len(panels[0].below) <= start:
            panels.popleft()
        for panel in panels:
            below = panel.below[start - panel.start :]
            level = below[:size]
            columns[: len(below), : len(level)] -= below @ level.T
            units[: len(level)] -= level @ panel.solved
        root = inverse_root(columns[:size])
        solved = off_subnormal(root @ units)
        panels.append(_Panel(start + size, off_subnormal(columns[size:] @ root.T), solved))
        log_det -= 2 * float(np.log(root.diagonal()).sum())
        precision += solved.T @ solved
    return log_det, precision


def information(
    covariance: Covariance, band: Band, picks: Indices, known: Indices, steps: Steps
) -> float | None:
    """I(picks; rest | known) from four determinants, for any number of picks."""
    everything = np.arange(len(covariance))
    subsets = (np.union1d(picks, known), np.setdiff1d(everything, picks), known, everything)
    total = 0.0
    for frames, sign in zip(subsets, (1, 1, -1, -1), strict=True):
        factorised = factorise(covariance, narrowed(band, frames), picks[:0], steps)
        if factorised is None:
            return None
        total += sign * factorised[0] / 2
    return total
