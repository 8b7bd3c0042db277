"""Choosing and reconstructing, beside submodlib and a dense LAPACK solver, and as routes grow."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Row, duration, one_core, race, speedup
from benchmarks.problems import (
    columns_problem,
    dense_greedy,
    made_up_attributes,
    model_problem,
    own_columns,
)
from postcard.models.files import SHIPPED, load_model
from postcard.science.choice import choose
from postcard.science.covariance import Covariance, Floats
from postcard.science.reconstruction import reconstruct
from postcard.science.request import Request, Selection
from postcard.science.selection import select

_GROWTH = 12
_MOST_BYTES = 1e9

Runner = Callable[[], object]


def rows() -> Iterator[Row]:
    with one_core():
        yield _against_submodlib(20, 1000, target=2)
        yield _against_submodlib(100, 10_000, target=10)
        yield _against_dense("own columns", columns_problem(8000))
        yield _against_dense("built-in model", model_problem(load_model(), 8000))
        for laps, route in ((1, ""), (10, ", ten laps of a loop")):
            yield _growth(f"Choose 100 of 100,000, own columns{route}", partial(_columns, laps))
            for name in SHIPPED:
                yield _growth(f"Choose 100 of 100,000, {name}{route}", partial(_model, name, laps))
        yield _growth("Reconstruct 100,000 from 100 labels", _reconstruction)


def _count(covariance: Covariance, picks: int) -> Selection:
    return select(covariance, Request(picks, np.ones(len(covariance), np.int64)))


def _once(runner: Runner) -> float:
    start = time.perf_counter()
    runner()
    return time.perf_counter() - start


def _submodlib(points: Floats, picks: int) -> None:
    from submodlib import LogDeterminantFunction

    function = LogDeterminantFunction(
        n=len(points), mode="dense", lambdaVal=0.1, data=points, metric="euclidean"
    )
    function.maximize(picks, optimizer="LazyGreedy", show_progress=False)


def _against_submodlib(picks: int, frames: int, target: float) -> Row:
    work, peer = f"Choose {picks} of {frames:,}", "submodlib's log-determinant, kernel included"
    points = columns_problem(frames).factors[0].points
    try:
        _submodlib(points[:50], 2)
    except ImportError:
        return Row(work, peer, 'not run: pip install ".[peers]"', f"{target:g}×")
    (ours_s,) = race(lambda: _count(own_columns(points, 0.1), picks), rounds=3)
    theirs = partial(_submodlib, points, picks)
    peer_s = race(theirs, rounds=3)[0] if frames <= 1000 else _once(theirs)
    return speedup(work, peer, ours_s, peer_s, target)


def _against_dense(kernel: str, covariance: Covariance) -> Row:
    (ours_s,) = race(lambda: _count(covariance, 100), rounds=3)
    start = time.perf_counter()
    greedy = dense_greedy(covariance, 100)
    peer_s = time.perf_counter() - start
    share = greedy.appraise([pick.index for pick in _count(covariance, 100).picks]) / greedy.nats
    row = speedup(f"Choose 100 of 8,000, {kernel}", "dense LAPACK greedy", ours_s, peer_s, 20)
    measured = f"{row.measured}, {share:.2%} of its information"
    return Row(row.work, row.peer, measured, "20×, no less information", row.met and share >= 1)


def _growth(work: str, prepare: Callable[[int], Runner]) -> Row:
    (small_s,) = race(prepare(10_000), rounds=1)
    large = prepare(100_000)
    # Tracing slows the long run alone, so the ratio errs against us.
    tracemalloc.start()
    large_s = _once(large)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    ratio = large_s / small_s
    return Row(
        work,
        "our own run on 10,000",
        f"{ratio:.1f}× the time ({duration(large_s)} against {duration(small_s)}), "
        f"{peak_bytes / 1e6:.0f} MB allocated",
        f"at most {_GROWTH}×, under 1 GB",
        ratio <= _GROWTH and peak_bytes < _MOST_BYTES,
    )


def _columns(laps: int, frames: int) -> Runner:
    return partial(_count, columns_problem(frames, laps=laps), 100)


def _model(name: str, laps: int, frames: int) -> Runner:
    model = load_model(name)
    request = Request(100, np.ones(frames, np.int64))
    return partial(choose, model, made_up_attributes(model, frames, laps), request)


def _reconstruction(frames: int) -> Runner:
    model = load_model("mars-navcam")
    labelled = np.arange(0, frames, frames // 100)
    values = np.random.default_rng(0).random(len(labelled))
    return partial(reconstruct, model, made_up_attributes(model, frames), "label", labelled, values)
