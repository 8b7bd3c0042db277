"""The simulated rover as a frame source."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import msgspec

from postcard.capture import Driver
from postcard.tables import format_table
from postcard_sim.drive import Drive


class SimSettings(Drive, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A drive. Truth never crosses the bus; `truth_csv` names a file to receive it."""

    truth_csv: str | None = None


def _read(settings: SimSettings) -> Iterator[msgspec.Struct]:
    from postcard_sim.traverse import Simulation, Truth  # reading a config must not load numba

    simulation = Simulation(settings)
    with ExitStack() as stack:
        log = None
        if settings.truth_csv is not None:
            path = Path(settings.truth_csv).expanduser()
            path.parent.mkdir(parents=True, exist_ok=True)
            log = stack.enter_context(path.open("wb", buffering=0))
            log.write(format_table(Truth.__struct_fields__, []))
        for capture, truth in simulation:
            if log:
                log.write(f"{','.join(map(str, msgspec.structs.astuple(truth)))}\n".encode())
            yield capture
            if simulation.panorama_due(truth.frame):
                yield simulation.panorama(truth.frame)


SIM = Driver(SimSettings, _read, live=False)
