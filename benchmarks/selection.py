"""Choosing and reconstructing, beside submodlib and a dense LAPACK solver, and as routes grow."""

import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, duration, one_core, race, speedup
from benchmarks.problems import (
    columns_problem,
    dense_greedy,
    made_up_attributes,
    model_problem,
    own_columns,
    terrain,
)
from postcard.attributes_csv import write_attributes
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
        # First, since a child process inherits the peak memory of its parent.
        for laps, route in ((1, ""), (10, ", ten laps of a loop")):
            yield _growth(f"Choose 100 of 100,000, own columns{route}", partial(_columns, laps))
            for name in SHIPPED:
                yield _growth(f"Choose 100 of 100,000, {name}{route}", partial(_model, name, laps))
        yield _growth("Reconstruct 100,000 from 100 labels", _reconstruction)
        yield _against_submodlib(20, 1000, target=2)
        yield _against_submodlib(100, 10_000, target=10)
        yield _against_dense("own columns", columns_problem(8000))
        yield _against_dense("built-in model", model_problem(load_model(), 8000))
        yield from _commands()


def _count(covariance: Covariance, picks: int) -> Selection:
    return select(covariance, Request(picks, np.ones(len(covariance), np.int64)))


def _once(runner: Runner) -> float:
    start = time.perf_counter()
    runner()
    return time.perf_counter() - start


def _submodlib(points: Floats, picks: int) -> None:
    from submodlib import LogDeterminantFunction

    # Our routine builds the kernel many times faster than submodlib's own, so the peer gets it.
    kernel = own_columns(points, 0).dense()
    function = LogDeterminantFunction(n=len(points), mode="dense", lambdaVal=0.1, sijs=kernel)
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


def _small_and_large(prepare: Callable[[int], Runner]) -> tuple[float, float, int]:
    (small_s,), (large_s,) = race(prepare(10_000), rounds=3), race(prepare(100_000), rounds=1)
    return small_s, large_s, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _growth(work: str, prepare: Callable[[int], Runner]) -> Row:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        small_s, large_s, peak_bytes = pool.apply(_small_and_large, (prepare,))
    ratio = large_s / small_s
    return Row(
        work,
        "our own run on 10,000",
        f"{ratio:.1f}× the time ({duration(large_s)} against {duration(small_s)}), "
        f"{peak_bytes / 1e6:.0f} MB peak",
        f"at most {_GROWTH}×, under 1 GB",
        ratio <= _GROWTH and peak_bytes < _MOST_BYTES,
    )


def _commands() -> Iterator[Row]:
    model = load_model()
    with tempfile.TemporaryDirectory() as folder:
        own, described = Path(folder, "own.csv"), Path(folder, "attributes.csv")
        for picks, frames in ((20, 1000), (100, 8000), (100, 100_000)):
            columns = np.hstack(terrain(frames, 1, 0, 1))
            np.savetxt(own, columns, "%.4f", ",", header="a,b", comments="")
            write_attributes(described, made_up_attributes(model, frames), model, [""] * frames)
            command = [sys.executable, "-m", "postcard", "select", f"--frames={picks}", "--json"]
            endings = [own, "--columns=a,b", "--length-scales=60,1"], [described]
            runners = [partial(subprocess.check_output, command + each) for each in endings]
            own_s, model_s = race(*runners) if frames < 10_000 else map(_once, runners)
            yield Row(
                f"`postcard select`, {picks} of {frames:,}, start-up included",
                "none",
                f"{duration(own_s)} on own columns, {duration(model_s)} with the built-in model",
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
