"""Best-first search over blocks of cells × headings, which bounds what it has not computed.

A block's cost is a lower bound on that of every hypothesis in it. So the block adds
count · exp(−cost/T) to the upper measure and nothing to the lower, and a single hypothesis adds
the same to both. Splitting the cheapest block closes the gap where it matters most.

A block is one integer, so that the queue is an array: cost, level, tilt, heading and block
number, from the high bits to the low.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from postcard.jit import kernel
from postcard.localisation.bounded_ratio import BoundedRatio
from postcard.localisation.horizon_table import Angles
from postcard.localisation.pyramid import LEVELS, Pyramid
from postcard.localisation.templates import CHUNK, Templates
from postcard.science.covariance import Floats, Indices

_HEADING, _TILT, _LEVEL, _COST = 20, 31, 36, 39
_UNBOUNDED = 1 << 23
_DIVE_BLOCKS = 256
_BLOCKS, _LEAVES, _BEST, _WORK = range(4)  # the state; work and splits are counted by level
_SPLITS = _WORK + LEVELS


class Hypotheses(NamedTuple):
    """Cells are flat indices, headings are the table's azimuths, tilts index the templates."""

    cost: Indices
    cell: Indices
    heading: Indices
    tilt: Indices


class PrunedSearch:
    """Searches `headings`, a range of azimuth indices that may run past north."""

    def __init__(
        self, pyramid: Pyramid, whole: Templates, peaks: Templates, headings: range, budget: int
    ) -> None:
        self._pyramid, self._templates, self._headings = pyramid, whole, headings
        roots = _root_keys(pyramid, len(whole.low), len(headings))
        self._budget = max(budget, len(roots))
        self._keys = np.empty(self._budget + 16 * LEVELS * _DIVE_BLOCKS, np.int64)
        self._state = np.zeros(_SPLITS + LEVELS, np.int64)
        self._state[_BEST] = _UNBOUNDED
        self._run(peaks, roots, 0, 0)

    @property
    def best_cost(self) -> int:
        return int(self._state[_BEST])

    @property
    def frontier(self) -> int:
        """Every hypothesis that costs less than this has been computed."""
        return int(self._keys[0] >> _COST) if self._state[_BLOCKS] else _UNBOUNDED

    @property
    def work(self) -> Indices:
        """Evaluations at each level, from single hypotheses up."""
        return self._state[_WORK:_SPLITS].copy()

    @property
    def splits(self) -> Indices:
        """Blocks split at each level."""
        return self._state[_SPLITS:].copy()

    @property
    def exhausted(self) -> bool:
        return bool(self.work.sum() >= self._budget or not self._state[_BLOCKS])

    @property
    def size(self) -> int:
        """The number of hypotheses."""
        cells = self._pyramid.counts[self._pyramid.levels[-1, 2] :].sum()
        return int(cells) * len(self._headings) * len(self._templates.low)

    def advance(self, margin: float, evaluations: int) -> bool:
        """Split until all within `margin` of the best is computed; False if the work ran out."""
        limit = min(int(self.work.sum()) + evaluations, self._budget)
        self._run(self._templates, np.empty(0, np.int64), round(margin), limit)
        return self.frontier >= self.best_cost + round(margin)

    def dive(self) -> None:
        """If the work ran out before any single hypothesis, force the finest, cheapest blocks."""
        while not self._state[_LEAVES]:
            heap = self._keys[: self._state[_BLOCKS]]
            level = _unpack(heap)[0]
            finest = np.flatnonzero(level == level.min())
            chosen = finest[np.argsort(heap[finest])[:_DIVE_BLOCKS]]
            heap[chosen] &= (1 << _COST) - 1  # a bound of zero is still a bound
            heap.sort()
            self._run(self._templates, np.empty(0, np.int64), 0, self.work.sum() + 4 * len(chosen))

    def computed(self, margin: float) -> Hypotheses:
        """The hypotheses computed so far within `margin` of the best, cheapest first."""
        keys = self._leaves()
        keys = np.sort(keys[keys >> _COST <= self.best_cost + margin])
        _, tilt, heading, cell = _unpack(keys)
        return Hypotheses(keys >> _COST, cell, heading + self._headings.start, tilt)

    def posterior(self, temperature: float) -> BoundedRatio:
        """Measures (rows, columns) of exp(−cost / temperature), summed over heading and tilt."""
        levels, counts = self._pyramid.levels, self._pyramid.counts
        mass, least = np.zeros(len(counts)), min(self.best_cost, self.frontier)
        for keys in (self._leaves(), self._keys[: self._state[_BLOCKS]]):
            _add_mass(keys, levels, len(self._headings), least, float(temperature), mass)
        upper = np.zeros(levels[-1, :2])
        for rows, columns, first, _ in levels[::-1]:
            own = mass[first:][: rows * columns].reshape(rows, columns)
            upper = upper.repeat(2, 0).repeat(2, 1)[:rows, :columns] + own
        return BoundedRatio(own, upper * counts[: upper.size].reshape(upper.shape))

    def _leaves(self) -> Indices:
        return self._keys[len(self._keys) - self._state[_LEAVES] :]

    def _run(self, templates: Templates, roots: Indices, margin: int, limit: int) -> None:
        headings = self._headings.start + templates.start, len(self._headings)
        queue = self._keys, self._state
        _split(self._pyramid, templates[2:], headings, queue, roots, margin, int(limit))


def _root_keys(pyramid: Pyramid, tilts: int, headings: int) -> Indices:
    blocks = np.flatnonzero(pyramid.counts[pyramid.levels[-1, 2] :])
    turns = np.arange(0, headings, 1 << LEVELS - 1)[:, None] << _HEADING
    keys = (LEVELS - 1) << _LEVEL | np.arange(tilts)[:, None, None] << _TILT | turns | blocks
    return np.asarray(keys.ravel(), np.int64)


def _unpack(key: Indices) -> tuple[Indices, Indices, Indices, Indices]:
    """Level, tilt, heading and block."""
    return key >> _LEVEL & 7, key >> _TILT & 31, key >> _HEADING & 2047, key & (1 << _HEADING) - 1


_fields = cast(Callable[[int], tuple[int, int, int, int]], kernel(inline=True)(_unpack))


@kernel(inline=True)
def cost_of(
    features: Angles,
    rows: tuple[int, int],
    template: tuple[Angles, Angles, Angles, Angles],
    tilt: int,
    turn: int,
) -> int:
    """The cost of a block, from the rows of its least and greatest features, at azimuth `turn`.

    A skyline above an open horizon costs a quarter as much at most. Every step is narrowed to 16
    bits by hand, so that the loop is compiled to 16-bit vectors.
    """
    low, high, cap, weight = template
    period, length = features.shape[1] - CHUNK, low.shape[1]
    least, greatest, row = np.uint64(rows[0]), np.uint64(rows[1]), np.uint64(tilt)
    offset, done, total = 2 * turn % period, 0, np.int32(0)
    while done < length:
        run = min(length - done, (period - offset + CHUNK - 1) // CHUNK * CHUNK)
        first, start = np.uint64(done), np.uint64(offset)
        for step in range(np.uint64(run)):
            here, there = first + step, start + step
            top, limit = features[greatest, there], cap[row, here]
            lenient = np.int16(limit >> np.int16(np.int16(top & 1) * 2))
            above = min(np.int16(low[row, here] - top), lenient)
            below = min(np.int16(features[least, there] - high[row, here]), limit)
            distance = max(max(above, below), np.int16(0))
            total = np.int32(total + np.int32(np.int32(distance) * np.int32(weight[row, here])))
        offset, done = offset + run - period, done + run
    return int(total)


@kernel
def _split(
    pyramid: Pyramid,
    template: tuple[Angles, Angles, Angles, Angles],
    headings: tuple[int, int],
    queue: tuple[Indices, Indices],
    roots: Indices,
    margin: int,
    limit: int,
) -> None:
    """Blocks are a heap at the front of `keys`; single hypotheses pile up from its back."""
    features, levels, counts = pyramid
    keys, state = queue
    first_turn, turns = headings
    spent, waiting = state[_WORK:_SPLITS].sum(), len(roots)
    pending = np.empty(max(8, waiting), np.int64)
    for at in range(waiting):
        pending[at] = roots[at]
    while True:
        for at in range(waiting):
            level, tilt, turn, block = _fields(pending[at])
            row = levels[level, 2] + block
            cost = cost_of(
                features, (row, row + levels[level, 3]), template, tilt, first_turn + turn
            )
            key = cost << _COST | pending[at]
            state[_WORK + level] += 1
            if level == 0:
                state[_LEAVES] += 1
                keys[len(keys) - state[_LEAVES]] = key
                state[_BEST] = min(state[_BEST], cost)
                continue
            slot = state[_BLOCKS]
            state[_BLOCKS] += 1
            while slot and keys[(slot - 1) >> 2] > key:
                keys[slot], slot = keys[(slot - 1) >> 2], (slot - 1) >> 2
            keys[slot] = key
        spent += waiting
        if spent >= limit or not state[_BLOCKS] or keys[0] >> _COST >= state[_BEST] + margin:
            return
        level, tilt, turn, block = _fields(keys[0])
        state[_BLOCKS] -= 1
        state[_SPLITS + level] += 1
        _sift_down(keys, state[_BLOCKS])
        rows, columns, first = levels[level - 1, 0], levels[level - 1, 1], levels[level - 1, 2]
        top, left, waiting = block // levels[level, 1] * 2, block % levels[level, 1] * 2, 0
        for row in range(top, min(top + 2, rows)):
            for column in range(left, min(left + 2, columns)):
                for heading in (turn, turn + (1 << level - 1)):
                    child = row * columns + column
                    if heading < turns and counts[first + child]:
                        place = tilt << _TILT | heading << _HEADING | child
                        pending[waiting] = (level - 1) << _LEVEL | place
                        waiting += 1


@kernel(inline=True)
def _sift_down(keys: Indices, size: int) -> None:
    """Replace the top of a four-way heap by the key just past its end."""
    key, slot = keys[size], 0
    while 4 * slot + 1 < size:
        least, cheapest = 4 * slot + 1, keys[4 * slot + 1]
        for step in range(2, 5):  # by arithmetic, as no branch here could be predicted
            child = min(4 * slot + step, size)
            other = keys[np.uint64(child)]
            least += (child - least) * (other < cheapest)
            cheapest = min(cheapest, other)
        if cheapest >= key:
            break
        keys[slot], slot = cheapest, least
    keys[slot] = key


@kernel
def _add_mass(
    keys: Indices, levels: Indices, turns: int, least: int, temperature: float, mass: Floats
) -> None:
    """Add to each block's row the mass that it gives each of its cells."""
    for key in keys:
        level, _, turn, block = _fields(key)
        excess = ((key >> _COST) - least) / temperature
        if excess < 60:
            mass[levels[level, 2] + block] += min(1 << level, turns - turn) * math.exp(-excess)
