"""The simulated rover as a frame source."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import msgspec

from postcard.capture import Driver
from postcard.tables import format_table
from postcard_sim.drive import Drive

_PAUSE_S = 0.25


class SimSettings(Drive, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A drive, at `pace` times real time or else as fast as it is stored.

    Truth never crosses the bus; `truth_csv` names a file to receive it.
    """

    pace: Annotated[float, msgspec.Meta(gt=0)] | None = None
    truth_csv: str | None = None


def _read(settings: SimSettings) -> Iterator[msgspec.Struct | None]:
    from postcard_sim.traverse import Simulation, Truth  # reading a config must not load numba

    simulation = Simulation(settings)
    with ExitStack() as stack:
        log = None
        if settings.truth_csv is not None:
            path = Path(settings.truth_csv).expanduser()
            path.parent.mkdir(parents=True, exist_ok=True)
            log = stack.enter_context(path.open("wb", buffering=0))
            log.write(format_table(Truth.__struct_fields__, []))
        started_s = time.monotonic()
        for capture, truth in simulation:
            due_s = started_s + (capture.time_s or 0) / (settings.pace or math.inf)
            while (wait_s := due_s - time.monotonic()) > 0:
                time.sleep(min(wait_s, _PAUSE_S))
                yield None
            if log:
                log.write(f"{','.join(map(str, msgspec.structs.astuple(truth)))}\n".encode())
            yield capture
            if simulation.panorama_due(truth.frame):
                yield simulation.panorama(truth.frame)


SIM = Driver(SimSettings, _read, live=False)
