"""Exact figures for a single Gaussian kernel, which is banded when sorted along its widest axis."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from postcard.science.covariance import Covariance, Floats, Indices
from postcard.science.request import Mask
from postcard.science.solver.matrices import Matrix, inverse_root, off_subnormal
from postcard.science.solver.neighbourhoods import coordinates
from postcard.science.solver.steps import Steps

_DROPPED_SHARE_OF_NOISE = 1e-9
_DECAYED = 1e-6


@dataclass(frozen=True)
class Band:
    """In `order`, the frame at place i is unrelated to those from place `ends[i]` on."""

    order: Indices
    ends: Indices

    def width(self) -> float:
        """The root mean square; factorising takes about frames × width² operations."""
        return math.sqrt(np.square(self._widths()).sum() / max(len(self.ends), 1))

    def entries(self) -> int:
        return int(self._widths().sum())

    def _widths(self) -> Indices:
        return self.ends - np.arange(len(self.ends))

    def among(self, frames: Mask) -> "Band":
        kept = frames[self.order]
        return Band(self.order[kept], kept.astype(np.int64).cumsum()[self.ends[kept] - 1])


@dataclass(frozen=True)
class Panel:
    """Columns `start` to `end` of the Cholesky factor: the top's inverse, and the rows below."""

    start: int
    end: int
    root: Floats
    below: Floats


def narrowest_band(covariance: Covariance) -> Band | None:
    """None unless the covariance is a single Gaussian kernel."""
    if len(covariance.terms) != 1 or {one.kind for one in covariance.factors} != {"gaussian"}:
        return None
    return min((_band(covariance, axis) for axis in coordinates(covariance).T), key=Band.width)


def full_band(count: int) -> Band:
    return Band(np.arange(count), np.full(count, count))


def _band(covariance: Covariance, axis: Floats) -> Band:
    ratio = covariance.signal_variance().max() / covariance.noise.min()
    reach = np.sqrt(2 * np.log(max(ratio, 1) / _DROPPED_SHARE_OF_NOISE))
    order = np.argsort(axis, kind="stable")
    return Band(order, np.searchsorted(axis[order], axis[order] + reach, side="right"))


def factorise(covariance: Covariance, band: Band, steps: Steps) -> Iterator[Panel]:
    """A left-looking Cholesky factorisation that holds only the band. Ends early if interrupted."""
    live: deque[Panel] = deque()
    step = 64 * int(np.clip(band.width() // 400, 1, 8))
    for start in range(0, len(band.order), step):
        if steps.stop():
            return
        own = band.order[start : start + step]
        size = len(own)
        columns = covariance.signal(band.order[start : band.ends[start + size - 1]], own)
        columns[np.arange(size), np.arange(size)] += covariance.noise[own]
        while live and live[0].end + len(live[0].below) <= start:
            live.popleft()
        for panel in live:
            below = panel.below[start - panel.end :]
            columns[: len(below), : min(len(below), size)] -= below @ below[:size].T
        root = inverse_root(columns[:size])
        live.append(Panel(start, start + size, root, off_subnormal(columns[size:] @ root.T)))
        yield live[-1]


def precision_among(panels: list[Panel], band: Band, frames: Indices) -> Floats:
    """C⁻¹ among the frames, as YᵀY with LY = their unit vectors. Columns of Y soon die away."""
    places = np.argsort(band.order)[frames]
    order = np.argsort(places)
    places = places[order]
    entries = np.zeros((len(frames), len(frames)))
    carried, first, last = np.zeros((0, 0)), 0, 0
    for panel in panels:
        size = panel.end - panel.start
        new = np.arange(last, last := int(np.searchsorted(places, panel.end)))
        window = np.zeros((size + len(panel.below), last - first))
        window[: len(carried), : carried.shape[1]] = carried
        window[places[new] - panel.start, new - first] = 1
        solved = off_subnormal(panel.root @ window[:size])
        entries[first:last, first:last] += solved.T @ solved
        carried = window[size:] - panel.below @ solved
        alive = np.abs(carried).max(axis=0, initial=0) > _DECAYED
        dead = int(np.argmax(np.append(alive, True)))
        carried, first = carried[:, dead:], first + dead
    back = np.argsort(order)
    return entries[back[:, None], back]


def _inverse_columns(panel: Panel, later: Floats) -> tuple[Floats, Floats]:
    """Takahashi's backward recurrence: a panel's columns of C⁻¹, in its own rows and below.

    `later` is C⁻¹ from the panel's end on. It gives as many rows as are wanted, the band at least.
    """
    slopes = -panel.below @ panel.root
    across = off_subnormal(later[:, : len(slopes)] @ slopes)
    own = panel.root.T @ panel.root + slopes.T @ across[: len(slopes)]
    # Unless it is kept symmetric, rounding errors grow from panel to panel.
    return (own + own.T) / 2, across


def inverse(covariance: Covariance, band: Band, steps: Steps) -> Floats | None:
    """All of C⁻¹. None if interrupted."""
    count = len(band.order)
    entries = np.empty((count, count))
    for panel in reversed(list(factorise(covariance, band, steps))):
        if steps.stop():
            return None
        own, rest = slice(panel.start, panel.end), slice(panel.end, None)
        entries[own, own], across = _inverse_columns(panel, entries[rest, rest])
        entries[rest, own], entries[own, rest] = across, across.T
    if steps.cut_off is not None:
        return None
    places = np.argsort(band.order)
    return entries if (places == np.arange(count)).all() else entries[places].take(places, axis=1)


class BandedPrecision:
    """C⁻¹ from the whole factor. Only the band of it is ever formed, for its diagonal."""

    exact = True

    def __init__(self, panels: list[Panel], band: Band, steps: Steps) -> None:
        self._panels = panels
        self._band = band
        self.diagonal = np.empty(len(band.order))
        window = np.zeros((0, 0))
        for panel in reversed(panels):
            if steps.stop():
                return
            later = window[: len(panel.below), : len(panel.below)]
            own, across = _inverse_columns(panel, later)
            self.diagonal[band.order[panel.start : panel.end]] = own.diagonal()
            size = len(own)
            window = np.empty((size + len(later),) * 2)
            window[:size, :size], window[:size, size:] = own, across.T
            window[size:, :size], window[size:, size:] = across, later

    def among(self, frames: Indices) -> Floats:
        return precision_among(self._panels, self._band, frames)

    def rows(self, frames: Indices) -> Floats:
        solved: Floats = (self._band.order[:, None] == frames).astype(np.float64)
        parts = [
            (panel, solved[panel.start : panel.end], solved[panel.end :][: len(panel.below)])
            for panel in self._panels
        ]
        for panel, own, below in parts:
            own[:] = off_subnormal(panel.root @ own)
            below -= panel.below @ own
        for panel, own, below in reversed(parts):
            own[:] = off_subnormal(panel.root.T @ (own - panel.below.T @ below))
        return solved[np.argsort(self._band.order)].T


class CheckedPrecision:
    """An estimate of C⁻¹ finds candidates, and the factor judges among them.

    Across a wide band this takes a third of the work of the exact diagonal.
    """

    exact = True

    def __init__(self, estimate: Matrix, panels: list[Panel], band: Band) -> None:
        self._estimate = estimate
        self._panels = panels
        self._band = band
        self.diagonal = estimate.diagonal

    def rows(self, frames: Indices) -> Floats:
        return self._estimate.rows(frames)

    def among(self, frames: Indices) -> Floats:
        return precision_among(self._panels, self._band, frames)


def information(
    covariance: Covariance, band: Band, picked: Mask, known: Mask, steps: Steps
) -> float:
    """I(picks; rest | known) from four determinants, for any number of picks."""
    subsets = (picked | known, ~picked, known, np.ones(len(picked), bool))
    return -sum(
        sign * float(np.log(panel.root.diagonal()).sum())
        for frames, sign in zip(subsets, (1, 1, -1, -1), strict=True)
        for panel in factorise(covariance, band.among(frames), steps)
    )
