"""The eight responses over one tile: a fixed list of kernel calls, on scratch that stays in cache."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from postcard.science.texture import design, stencils
from postcard.science.texture.bank import ORIENTATIONS, RESPONSES, SCALES_PX
from postcard.science.texture.design import Floats, Taps
from postcard.science.texture.planes import Area, Plane, Values

MARGIN_PX = 32
"""Pixels read around a tile: the bank's radius, and a little for the pyramid's tails."""
SIDE_STEP_PX = 16
"""A tile's sides are multiples of this."""

_BORDER = 16

Step = Callable[[], None]


class TileFilter:
    """Fill `window` with a tile and its margin, call `run`, and read the (8, h, w) `responses`."""

    def __init__(self, height: int, width: int) -> None:
        responses = Plane(Area(0, 0, height, width), RESPONSES)
        window = Plane(responses.area.grown(MARGIN_PX, MARGIN_PX), border=1)
        self.window: Values = window.view()[0]
        self.responses = responses.view()
        self._steps = list(_plan(window, self.responses, responses.area))

    def run(self) -> None:
        for step in self._steps:
            step()


def _plan(window: Plane, responses: Values, tile: Area) -> Iterator[Step]:
    fine = Plane(window.area, border=_BORDER)
    half = Plane(fine.area.scaled(0.5, 0.5), border=_BORDER)
    quarter = Plane(half.area.scaled(0.5, 0.5).grown(2, 2), border=_BORDER)
    smoothing = Taps.of(np.outer(design.SMOOTHING, design.SMOOTHING))
    yield _correlate(window, fine.area, fine.view()[0], smoothing)
    yield from _halve(fine, half)
    yield from _halve(half, quarter)

    def edge_and_bar(level: int) -> Values:
        return responses[level : 2 * len(SCALES_PX) : len(SCALES_PX)]

    # The largest magnitude has creases, so it is taken last, at full size.
    sharp, gentle = design.doubling(), design.doubling(2)
    middle = Plane(tile.scaled(0.5, 0.5).grown(len(sharp), len(sharp)), 2 * ORIENTATIONS)
    coarse = Plane(middle.area.scaled(0.5, 0.5).grown(len(sharp), len(sharp)), 2 * ORIENTATIONS)
    yield from _orient(fine, tile, edge_and_bar(0), level=0)
    yield from _orient(quarter, coarse.area, coarse.view(), level=2)
    yield from _double(coarse, middle.area, middle.view(), sharp)
    yield from _double(middle, tile, edge_and_bar(2), gentle)
    yield from _orient(half, middle.area, middle.view(), level=1)
    yield from _double(middle, tile, edge_and_bar(1), sharp)
    rounds = Plane(middle.area, 2)
    yield from _round(half, rounds)
    yield from _double(rounds, tile, responses[-2:], sharp)


def _correlate(source: Plane, area: Area, target: Values, taps: Taps, row_step: int = 1) -> Step:
    rows = source.view(area, taps.reach)[0, ::row_step]
    offsets = np.outer(taps.offsets @ [source.stride, 1], [1, -1])
    return partial(stencils.correlate, rows, target, offsets, taps.weights.astype(np.float32))


def _halve(source: Plane, target: Plane) -> Iterator[Step]:
    short = Plane(target.area.scaled(1, 2), border=_BORDER)
    blurred = Plane(short.area)
    down, along = Taps.of(design.halving()[:, None]), Taps.of(design.halving()[None])
    yield _correlate(source, target.area.scaled(2, 2), short.view()[0], down, row_step=2)
    yield _correlate(short, short.area, blurred.view()[0], along)
    columns = blurred.view(target.area.in_blocks().scaled(1, 2))
    yield partial(stencils.drop_columns, columns[0], target.view()[0])


def _orient(source: Plane, area: Area, target: Values, level: int) -> Iterator[Step]:
    """Into six edges and six bars, or if `target` has two channels, the largest of each."""
    pairs = [design.oriented_pair(level, orientation) for orientation in range(ORIENTATIONS)]
    blurred = Plane(area, border=max(max(pair.cross.reach) for pair in pairs))
    for orientation, pair in enumerate(pairs):
        needed = area.grown(*pair.cross.reach)
        yield _correlate(source, needed, blurred.view(needed)[0], pair.line)
        if len(target) == 2:
            into, keep = target, stencils.LARGER_MAGNITUDE if orientation else stencils.MAGNITUDE
        else:
            into, keep = target[orientation::ORIENTATIONS], stencils.SIGNED
        offsets = pair.cross.offsets @ [blurred.stride, 1]
        weights = np.vstack([pair.cross.weights, -2 * pair.cross.weights.sum(axis=0)])
        lines = blurred.view(area, pair.cross.reach)[0]
        yield partial(stencils.cross, lines, into, offsets, weights.astype(np.float32), keep)


def _round(source: Plane, target: Plane) -> Iterator[Step]:
    pair = design.round_pair()
    along = Taps.of(pair.rows[0, :1])
    terms = Plane(target.area.grown(*along.reach), len(pair.columns))
    for column, term in zip(pair.columns, terms.view(), strict=True):
        yield _correlate(source, terms.area, term, Taps.of(column[:, None]))

    # One pass sums the terms: its taps reach from the first channel into the others.
    first = terms.view(target.area, along.reach)[0]
    channels = np.arange(len(pair.columns)) * terms.rows * terms.stride
    offsets = np.add.outer(channels, np.outer(along.offsets[:, 1], [1, -1])).reshape(-1, 2)
    for rows, response in zip(pair.rows, target.view(), strict=True):
        weights = np.concatenate([Taps.of(row[None]).weights for row in rows]).astype(np.float32)
        yield partial(stencils.correlate, first, response, offsets, weights)


def _double(source: Plane, area: Area, target: Values, taps: Floats) -> Iterator[Step]:
    """Interpolate to twice the size. Each channel of `target` takes an equal group of source's."""
    weights = tuple(taps.astype(np.float32))
    needed = area.scaled(0.5, 0.5).grown(len(taps), 0)
    groups = np.split(source.view(needed, (0, len(taps))), len(target))
    wide = Plane(needed.in_blocks().scaled(1, 2), len(groups[0]))
    rows = wide.view(area.scaled(0.5, 1), (len(taps), 0))
    for group, channel in zip(groups, target, strict=True):
        yield partial(stencils.widen, group, wide.view(), weights)
        yield partial(stencils.heighten, rows, channel[::2], channel[1::2], weights)
