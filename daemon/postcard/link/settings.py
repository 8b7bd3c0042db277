"""The config's `link` section. The rover and the ground read the same one."""

import ipaddress
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta

from postcard.link.contacts import Contact, ContactPlan, Period, Schedule, parse_schedule
from postcard.settings import MAX_YAML_BYTES, Section
from postcard.units import Duration, Rate, Size

MIN_PACKET_BYTES = 160
MAX_PACKET_BYTES = 65_000
SYNC_MARKER = bytes.fromhex("1acffc1d")
"""What precedes each packet on a serial line."""


def host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname
        if parts.port:
            return str(ipaddress.ip_address(host or "")), parts.port
    except ValueError:
        pass
    raise ValueError(f"{address!r} is not an IP address and port; write it like 127.0.0.1:10015")


class Udp(Section, frozen=True):
    """Where each end listens."""

    rover: str = "127.0.0.1:10025"
    ground: str = "127.0.0.1:10015"

    def __post_init__(self) -> None:
        rover, ground = host_and_port(self.rover), host_and_port(self.ground)
        if rover == ground or (":" in rover[0]) != (":" in ground[0]):
            raise ValueError("`rover` and `ground` must differ, and be both IPv4 or both IPv6")


class Serial(Section, frozen=True):
    """`ground_device` is the port at the ground's end, if it has another name there."""

    device: Path
    baud: Annotated[int, Meta(ge=50, le=20_000_000)] = 115_200
    ground_device: Path | None = None


class LinkSettings(Section, frozen=True):
    """With none of `spool`, `serial` and `udp`, the link is UDP on loopback."""

    spool: Path | None = None
    key: Path | None = None
    udp: Udp | None = None
    serial: Serial | None = None
    packet_size: Size = Size(1000)
    uplink_packet_size: Size | None = None
    uplink_copies: Annotated[int, Meta(ge=1, le=10)] = 3
    rate: Rate | None = None
    daily_cap: Size | None = None
    acknowledged: bool = True
    unsigned_acks: bool = False
    round_trip: Duration = Duration(0)
    period: Period | None = None
    passes: tuple[Contact, ...] = ()
    contact_plan: Path | None = None
    lead: Duration = Duration(30)
    plan_timeout: Duration = Duration(300)

    def __post_init__(self) -> None:
        if sum(one is not None for one in (self.spool, self.udp, self.serial)) > 1:
            raise ValueError("give only one of `spool`, `udp` and `serial`")
        for size in (self.packet_size, self.uplink_bytes):
            if not MIN_PACKET_BYTES <= size <= MAX_PACKET_BYTES:
                raise ValueError(f"a packet size must be from {MIN_PACKET_BYTES} bytes to 65kB")
        if self.rate is not None and self.rate <= 0:
            raise ValueError("`rate` must be above zero; leave it out for no limit")
        if self.contact_plan and (self.period or self.passes):
            raise ValueError("with `contact_plan`, put `period` and `passes` in that file")
        exposed = (
            self.udp and not ipaddress.ip_address(host_and_port(self.udp.rover)[0]).is_loopback
        )
        if exposed and self.acknowledged and not (self.key or self.unsigned_acks):
            raise ValueError(
                "beyond loopback, anyone could acknowledge files that never arrived; "
                "run `postcard keys FOLDER` and name that folder in `key`"
            )
        if not self.contact_plan:
            self.schedule()

    @property
    def uplink_bytes(self) -> int:
        return self.packet_size if self.uplink_packet_size is None else self.uplink_packet_size

    @property
    def framing_bytes(self) -> int:
        """What the transport adds to each packet. It counts against the budget."""
        return len(SYNC_MARKER) if self.serial else 0

    @property
    def rate_bit_s(self) -> float | None:
        """A serial line spends ten bits on each byte."""
        return self.rate or (0.8 * self.serial.baud if self.serial else None)

    def schedule(self) -> Schedule:
        if not self.contact_plan:
            return Schedule(ContactPlan(self.period, self.passes), self.rate_bit_s, self.lead)
        with self.contact_plan.open("rb") as file:
            text = file.read(MAX_YAML_BYTES + 1)
        return parse_schedule(text, self.contact_plan, self.rate_bit_s, self.lead)
