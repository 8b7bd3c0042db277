"""The simulated rover's camera and wheels, with a scenario's faults."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from postcard import imaging, ladder
from postcard.bus.messages import Odometry, Panorama
from postcard.capture import Capture, Pose
from postcard_ground.bench.scenario import CAMERA_FAULTS, Scenario
from postcard_sim.traverse import Simulation, Truth

_DARKNESS = 64
_CORRUPT_BYTES = 100


@dataclass(frozen=True)
class Shot:
    """A frame that was published: the truth about it, its fault if any, and its image's CRC-32."""

    truth: Truth
    fault: str | None
    crc: int


class Camera:
    """`shots` is indexed by frame number. Without `frames`, a real camera takes the pictures."""

    def __init__(self, scenario: Scenario, frames: bool) -> None:
        self._simulation = Simulation(scenario.drive)
        self._faults, self._frames = scenario.faults_of(*CAMERA_FAULTS), frames
        self._times_s = self._simulation.track.distance_m / scenario.drive.speed_m_per_s
        wheels = self._simulation.odometry
        self._odometry = np.column_stack([wheels.distance_m, wheels.x_m, wheels.y_m])
        excess = np.zeros(len(self._times_s))
        for slip in scenario.faults_of("slip"):
            excess += [slip.share * slip.covers(time_s) for time_s in self._times_s]
        steps = np.diff(self._odometry, axis=0, prepend=self._odometry[:1])
        self._odometry += np.cumsum(excess[:, None] * steps, axis=0)
        self._next = 0
        self._last: imaging.Image | None = None
        self.shots: list[Shot] = []

    @property
    def end_s(self) -> float:
        return float(self._times_s[-1])

    def until(self, time_s: float, powered: bool) -> Iterator[Capture | Panorama | Odometry]:
        """What has come due since the last call. A rover without power takes nothing."""
        first, self._next = self._next, int(self._times_s.searchsorted(time_s, "right"))
        for number in range(first, self._next) if powered else ():
            yield from self._take(number)

    def _take(self, number: int) -> Iterator[Capture | Panorama | Odometry]:
        time_s = float(self._times_s[number])
        heading_deg = float(self._simulation.odometry.heading_deg[number])
        distance_m, x_m, y_m = self._odometry[number].tolist()
        pose = Pose(distance_m, x_m, y_m, heading_deg)
        fault = next((one.kind for one in self._faults if one.covers(time_s)), None)
        yield Odometry(time_s=time_s, pose=pose)
        if self._frames and fault != "dropout":
            capture, truth = self._simulation.frame(number)
            image = self._spoil(capture.image, fault)
            self.shots.append(Shot(truth, fault, zlib.crc32(image.data)))
            yield replace(capture, image=image, pose=pose)
        if self._simulation.panorama_due(number) and not fault:
            yield replace(self._simulation.panorama(number), pose=pose)

    def _spoil(self, image: imaging.Image, fault: str | None) -> imaging.Image:
        if fault == "dark":
            return imaging.pack(imaging.decode(image) // _DARKNESS)
        if fault == "corrupt":
            return imaging.Image(ladder.encode(imaging.decode(image))[:_CORRUPT_BYTES])
        if fault != "frozen" or self._last is None:
            self._last = image
        return self._last
