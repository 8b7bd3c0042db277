"""The bench's hand on the rover's computer: `python -m postcard_ground.bench.agent`.

It needs no extras, and obeys lines of JSON on standard input. When that closes it ends at once,
and the kernel kills the daemon with it. That is the simulated power cut, and it also means that a
lost connection leaves nothing running.
"""

import os
import shutil
import signal
import sys
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from postcard.config import load_config
from postcard.durable import write_durably
from postcard.errors import InputError
from postcard.processes.launch import spawn
from postcard.state import StateFolder
from postcard.store.catalogue import Catalogue

CONFIG_NAME = "postcard.yaml"
DAMAGED = -1

Audit = dict[int, int | None]
"""For each frame in the catalogue, its image's CRC-32; None if evicted, or DAMAGED."""


class Start(msgspec.Struct, tag=True):
    """Write these files into the folder, and run the daemon there."""

    folder: str
    files: dict[str, bytes]


class Kill(msgspec.Struct, tag=True):
    pid: int


class Finish(msgspec.Struct, tag=True):
    """Stop the daemon, print the Audit, and remove the folder."""


def main() -> None:
    start = msgspec.json.decode(sys.stdin.buffer.readline(), type=Start)
    folder = Path(start.folder).expanduser()
    for name, data in start.files.items():
        (folder / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_durably(folder / name, data, 0o600)
    config = load_config(folder / CONFIG_NAME)
    signal.signal(signal.SIGCHLD, _notice_end)
    supervisor = spawn("supervisor", config)
    for line in sys.stdin.buffer:
        order = msgspec.json.decode(line, type=Kill | Finish)
        if isinstance(order, Kill):
            with suppress(ProcessLookupError):
                os.kill(order.pid, signal.SIGKILL)
            continue
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        supervisor.terminate()
        supervisor.wait()
        sys.stdout.buffer.write(msgspec.json.encode(audit(StateFolder(config.state_dir))))
        shutil.rmtree(folder)
        return


def _notice_end(*_: object) -> None:
    sys.exit(1)


def audit(state: StateFolder) -> Audit:
    """Read every stored frame back from the disk."""
    found: Audit = {}
    with Catalogue(state) as catalogue:
        for frame, kept in catalogue.db.execute("SELECT frame, disk_bytes > 0 FROM frames"):
            try:
                found[frame] = zlib.crc32(catalogue.files.read(frame).payload) if kept else None
            except InputError:
                found[frame] = DAMAGED
    return found


if __name__ == "__main__":
    try:
        main()
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
