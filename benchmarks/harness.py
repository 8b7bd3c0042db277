"""Side-by-side timing. Each benchmark module has `rows()`, which yields a Row per measurement."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Row:
    work: str
    peer: str
    measured: str
    target: str = ""
    met: bool | None = None


def race(*runners: Callable[[], object], rounds: int = 5) -> list[float]:
    """Median seconds of each runner, after a warm-up, taking turns so that drift hits all alike."""
    times: list[list[float]] = [[] for _ in runners]
    for _ in range(rounds + 1):
        for runner, own in zip(runners, times, strict=True):
            start = time.perf_counter()
            runner()
            own.append(time.perf_counter() - start)
    return [statistics.median(own[1:]) for own in times]


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def speedup(work: str, peer: str, ours_s: float, peer_s: float, target: float | None = None) -> Row:
    ratio = peer_s / ours_s
    measured = f"{ratio:.1f}× ({duration(ours_s)} against {duration(peer_s)})"
    if target is None:
        return Row(work, peer, measured)
    return Row(work, peer, measured, f"{target:g}×", ratio >= target)


@contextmanager
def one_core() -> Iterator[None]:
    """Confine this process, its children and its thread pools to one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, cores)
