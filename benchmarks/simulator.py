"""The simulator against the camera that it stands for."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Row, duration, one_core, race
from postcard_sim.traverse import Drive, Simulation

TARGET_FRAMES_PER_S = 100


def rows() -> Iterator[Row]:
    drives = {
        "250 m": Drive(),
        "2 km in mountains with shadows": Drive(length_m=2000, terrain="mountains", shadows=True),
    }
    with one_core():
        for name, drive in drives.items():
            simulation = Simulation(drive)
            (seconds,) = race(partial(_render, simulation), rounds=2)
            rate = len(simulation) / seconds
            yield Row(
                f"Simulator, 320×240, {name}",
                "the camera it stands for",
                f"{rate:.0f} frames/s",
                f"{TARGET_FRAMES_PER_S} frames/s",
                rate >= TARGET_FRAMES_PER_S,
            )
        (seconds,) = race(partial(simulation.panorama, 0), rounds=2)
        yield Row("Simulator, 360° panorama", "none", duration(seconds))


def _render(simulation: Simulation) -> None:
    for _ in simulation:
        pass
