"""Starting processes so that none outlives its parent."""

import ctypes
import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from postcard.config import Config
from postcard.settings import to_plain

_PR_SET_PDEATHSIG = 1
_MFD_CLOEXEC = 1
_ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)


def spawn(
    name: str, config: Config, *, lock: int | None = None, log: IO[bytes] | None = None
) -> subprocess.Popen[bytes]:
    """Start a process by name. It reads the config from memory, as the file may have changed.

    It has a process group of its own, so that Ctrl-C reaches only the parent, which stops it in
    order. A session of its own would do that too, but Linux weighs `nice` only within a session.
    """
    with open(_memory_file(), "w+", encoding="ascii") as settings:
        json.dump(to_plain(config), settings)
        settings.seek(0)
        return subprocess.Popen(
            [sys.executable, "-m", "postcard.processes", name, str(os.getpid())],
            stdin=settings,
            stdout=log or sys.__stderr__,
            stderr=log,
            cwd="/",
            env=os.environ | _ONE_THREAD,
            pass_fds=() if lock is None else (lock,),
            preexec_fn=os.setpgrp,
        )


def _memory_file() -> int:
    """Conda's Pythons lack os.memfd_create, though the C library has it."""
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"config", _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def die_with(parent: int) -> None:
    """Have the kernel kill this process when its parent ends, however that happens."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    if os.getppid() != parent:
        sys.exit(1)


@contextmanager
def running(config: Config, log: IO[bytes] | None = None) -> Iterator[subprocess.Popen[bytes]]:
    """A whole daemon, for as long as the block and the calling thread last."""
    supervisor = spawn("supervisor", config, log=log)
    try:
        yield supervisor
    finally:
        supervisor.terminate()
        supervisor.wait()
