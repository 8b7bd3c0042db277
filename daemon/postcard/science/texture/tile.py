"""The eight responses over one tile: a fixed list of kernel calls on a little scratch."""

from collections.abc import Iterator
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

Step = partial[None]


class TileFilter:
    """Fill `window` with a tile and its margin, call `run`, and read the (8, h, w) `responses`."""

    def __init__(self, height: int, width: int) -> None:
        responses = Plane(Area(0, 0, height, width), RESPONSES)
        window = Plane(responses.area.grown(MARGIN_PX, MARGIN_PX), border=1)
        self.window: Values = window.view()[0]
        self.responses = responses.view()
        self.steps = list(_plan(window, self.responses, responses.area))

    def run(self) -> None:
        for step in self.steps:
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
    wide = Plane(Area(0, 0, middle.area.height, 2 * middle.area.in_blocks().width), ORIENTATIONS)
    yield from _orient(fine, tile, edge_and_bar(0), level=0)
    yield from _orient(quarter, coarse.area, coarse.view(), level=2)
    yield from _double(coarse, middle.area, middle.view(), sharp, wide)
    yield from _double(middle, tile, edge_and_bar(2), gentle, wide)
    yield from _orient(half, middle.area, middle.view(), level=1)
    yield from _double(middle, tile, edge_and_bar(1), sharp, wide)
    rounds = Plane(middle.area, 2)
    yield from _round(half, rounds)
    yield from _double(rounds, tile, responses[-2:], sharp, wide)


def _correlate(source: Plane, area: Area, target: Values, taps: Taps, row_step: int = 1) -> Step:
    rows = source.view(area, taps.reach)[0, ::row_step]
    offsets = np.outer(taps.flat(source.stride), np.array([1, -1]))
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
        offsets = pair.cross.flat(blurred.stride)
        weights = np.vstack([pair.cross.weights, -2 * pair.cross.weights.sum(axis=0)])
        lines = blurred.view(area, pair.cross.reach)[0]
        yield partial(stencils.cross, lines, into, offsets, weights.astype(np.float32), keep)


def _round(source: Plane, target: Plane) -> Iterator[Step]:
    pair = design.round_pair()
    down = Taps.of(pair.outer[0, 0][:, None])
    terms = Plane(target.area.grown(*down.reach), len(pair.shared))
    for row, term in zip(pair.shared, terms.view(), strict=True):
        yield _correlate(source, terms.area, term, Taps.of(row[None]))

    # One pass sums the terms: its taps reach from the first channel into the others.
    first = terms.view(target.area, down.reach)[0]
    channels = np.arange(len(pair.shared)) * terms.rows
    offsets = np.add.outer(channels, np.outer(down.offsets[:, 0], [1, -1])) * terms.stride
    for columns, response in zip(pair.outer, target.view(), strict=True):
        weights = np.concatenate(
            [Taps.of(each[None]).weights for each in columns], dtype=np.float32
        )
        yield partial(stencils.correlate, first, response, offsets.reshape(-1, 2), weights)


def _double(source: Plane, area: Area, target: Values, taps: Floats, wide: Plane) -> Iterator[Step]:
    """Interpolate to twice the size. Each channel of `target` takes an equal group of source's."""
    weights, radius, known = tuple(taps.astype(np.float32)), len(taps), area.scaled(0.5, 0.5)
    needed = known.grown(radius, 0)
    groups = np.split(source.view(needed, (0, radius)), len(target))
    doubled = wide.view(Area(0, 0, needed.height, 2 * needed.in_blocks().width))
    rows = wide.view(Area(radius, 0, known.height, area.width), (radius, 0))[: len(groups[0])]
    for group, channel in zip(groups, target, strict=True):
        yield partial(stencils.widen, group, doubled, weights)
        yield partial(stencils.heighten, rows, channel[::2], channel[1::2], weights)
