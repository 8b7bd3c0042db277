"""A rig file: which parts of the bench are real, and where they are. See docs/bench.md."""

import random
import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from postcard.bus.address import Address
from postcard.camera.settings import CameraSettings
from postcard.config import Config, Resources
from postcard.link.settings import Serial, Udp
from postcard.settings import Section
from postcard.units import Duration
from postcard_ground.bench.scenario import Pace, Scenario

KEYS = Path("keys")
_LOOPBACK = "127.0.0.1"
_PORTS = range(20_000, 32_000)  # below those that Linux lends to outgoing connections

Words = Annotated[tuple[str, ...], Meta(min_length=1)]
Port = Annotated[int, Meta(ge=1, le=65_532)]


class Host(Section, frozen=True):
    """The rover's computer. `shell` is what goes before a command to run it there.

    It listens on `port` and the next two; the bench, at `bench_address`, on the one after.
    """

    shell: Words
    address: str
    bench_address: str
    python: str = "python3"
    folder: str = "postcard-bench"
    port: Port = 15_550

    def __post_init__(self) -> None:
        _udp(self.address, self.bench_address, self.port)


class Switch(Section, frozen=True):
    """Commands, run on the bench's host, that switch the rover's supply."""

    cut: Words
    restore: Words


class Modems(Section, frozen=True):
    """Each end's spool folder, between which real modems carry the packets."""

    rover: Path
    ground: Path


class Rig(Section, frozen=True):
    """Whatever is left out is simulated, or runs on this machine."""

    rover: Host | None = None
    power: Switch | None = None
    camera: CameraSettings | None = None
    udp: Udp | None = None
    serial: Serial | None = None
    spool: Modems | None = None
    resources: Resources = Resources()
    pace: Pace | None = None
    patience: Duration = Duration(600)

    def __post_init__(self) -> None:
        if sum(one is not None for one in (self.udp, self.serial, self.spool)) > 1:
            raise ValueError("give only one of `udp`, `serial` and `spool`")
        if self.power and not self.rover:
            raise ValueError("`power` would switch off this machine; name the `rover` too")
        if self.camera and not (self.camera.driver and self.pace in (None, 1)):
            raise ValueError("a real camera needs a `driver`, and runs only at `pace: 1`")

    def pace_of(self, scenario: Scenario) -> Pace:
        return 1 if self.camera else self.pace or scenario.pace

    def connect(self, scenario: Scenario) -> Config:
        """The scenario's daemon, wired to this rig. CURVE and the command key are always on."""
        host = self.rover
        rover, bench = (host.address, host.bench_address) if host else (_LOOPBACK, _LOOPBACK)
        port = host.port if host else _free_ports()
        link = replace(
            scenario.link,
            key=KEYS,
            serial=self.serial,
            spool=self.spool.rover if self.spool else None,
            udp=None if self.serial or self.spool else self.udp or _udp(rover, bench, port),
        )
        return replace(
            scenario.config(),
            link=link,
            bus=Address(f"tcp://{rover}:{port}", f"tcp://{rover}:{port + 1}", KEYS),
            cameras=(self.camera,) if self.camera else (),
            resources=self.resources,
        )


def _udp(rover: str, bench: str, port: int) -> Udp:
    return Udp(rover=f"{rover}:{port + 2}", ground=f"{bench}:{port + 3}")


def _free_ports() -> int:
    """The first of four neighbouring ports that nothing on loopback uses."""
    kinds = (socket.SOCK_STREAM, socket.SOCK_STREAM, socket.SOCK_DGRAM, socket.SOCK_DGRAM)
    for first in random.SystemRandom().sample(_PORTS, 100):
        with suppress(OSError), ExitStack() as stack:
            for port, kind in enumerate(kinds, first):
                stack.enter_context(socket.socket(type=kind)).bind((_LOOPBACK, port))
            return first
    raise OSError("no port on loopback is free")
