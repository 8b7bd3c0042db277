"""One ordered map for a laptop's cores and for a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from itertools import chain, islice
from typing import Any, TypeVar

from postcard.errors import InputError, require

Item = TypeVar("Item")
Result = TypeVar("Result")

_HEAD_START_S = 0.25
_BATCH_S = 0.05
_LONGEST_BATCH = 64
_CONNECT_S = 10
_FIRST_WORKER_S = 60
_DISTRIBUTION = "postcard-rover"


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """`map`, in order, with only a few batches of items in memory at a time.

    The function and the items must be picklable. Without a Dask `scheduler` address the work
    begins in this process: a small job then starts no worker, and the workers of a large one
    inherit its compiled kernels. `workers` defaults to every core that this process may use.
    """
    remaining = iter(items)
    workers = workers or _cores()
    if scheduler is None:
        yield from map(function, islice(remaining, 1))
        fork_at = time.monotonic() + _HEAD_START_S
        for item in remaining:
            if workers > 1 and time.monotonic() >= fork_at:
                remaining = chain([item], remaining)
                break
            yield function(item)
        else:
            return
    with _cluster(scheduler) if scheduler else _local(workers) as (executor, slots):
        yield from _in_batches(executor, slots, function, remaining)


def _in_batches(
    executor: Executor, slots: int, function: Callable[[Item], Result], items: Iterator[Item]
) -> Iterator[Result]:
    pending: deque[Future[tuple[list[Result], float]]] = deque()
    size = 1
    while True:
        while len(pending) < 2 * slots and (batch := list(islice(items, size))):
            pending.append(executor.submit(_run_batch, function, batch))
        if not pending:
            return
        results, seconds = pending.popleft().result()
        size = min(int(len(results) * _BATCH_S / max(seconds, 1e-6)) + 1, _LONGEST_BATCH)
        yield from results


def _run_batch(function: Callable[[Item], Result], batch: list[Item]) -> tuple[list[Result], float]:
    start = time.monotonic()
    return [function(item) for item in batch], time.monotonic() - start


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _local(workers: int) -> Iterator[tuple[Executor, int]]:
    # Forked workers start at once, and the caller's script needs no __main__ guard.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _follow_parent)
    try:
        yield pool, workers
    except BrokenExecutor as error:
        raise InputError(
            "a worker process was killed, perhaps for want of memory; try fewer --workers"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    distributed = require("distributed", "cluster")
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs tracebacks
    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address}; start one, and name it like tcp://HOST:8786"
        ) from error
    with client:
        _check_workers(client, address)
        try:
            yield client.get_executor(pure=False), max(sum(client.nthreads().values()), 2)
        except (CancelledError, distributed.KilledWorker) as error:
            raise InputError(
                f"the cluster at {address} lost its scheduler, or worker after worker; see its logs"
            ) from error


def _check_workers(client: Any, address: str) -> None:
    """Without workers Dask would wait for ever, and another version could give other results."""
    try:
        client.wait_for_workers(1, timeout=_FIRST_WORKER_S)
    except require("distributed", "cluster").TimeoutError as error:
        raise InputError(
            f"the Dask scheduler at {address} has no worker; run `dask worker {address}`"
        ) from error
    ours = version(_DISTRIBUTION)
    for worker, theirs in client.run(version, _DISTRIBUTION, on_error="return").items():
        if theirs != ours and not isinstance(theirs, OSError):  # one that has just died is no loss
            raise InputError(f"Dask worker {worker} lacks Postcard {ours}; install it there")
