"""Ways for packets to reach the other end: UDP, a serial line or a spool folder."""

import os
import secrets
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from postcard.durable import write_durably
from postcard.errors import InputError, require
from postcard.link.packets import HEADER, intact
from postcard.link.settings import SYNC_MARKER, LinkSettings, Udp, host_and_port

_LONGEST_PACKET = HEADER.size + 65536
_DATAGRAMS_PER_CALL = 10_000
_UDP_BURST, _UDP_PAUSE_S = 16, 0.008


class Transport(Protocol):
    """`send` and `receive` raise OSError while the medium fails, and work again once it is back."""

    def send(self, packet: bytes) -> None: ...

    def receive(self) -> list[bytes]:
        """What has arrived, without waiting."""

    def fileno(self) -> int | None:
        """What becomes readable when a packet arrives; None if one has to look."""

    def close(self) -> None: ...


def open_transport(settings: LinkSettings, *, ground: bool = False) -> Transport:
    if settings.spool:
        down, up = settings.spool / "down", settings.spool / "up"
        outgoing, incoming = (up, down) if ground else (down, up)
        return SpoolTransport(outgoing, incoming, durable=not settings.acknowledged)
    if line := settings.serial:
        device = line.ground_device if ground and line.ground_device else line.device
        return SerialTransport(device, line.baud, max(settings.packet_size, settings.uplink_bytes))
    udp = settings.udp or Udp()
    return UdpTransport(udp.ground, udp.rover) if ground else UdpTransport(udp.rover, udp.ground)


class UdpTransport:
    """A packet to a datagram."""

    def __init__(self, own: str, peer: str) -> None:
        self._peer = host_and_port(peer)
        self._sent = 0
        family = socket.AF_INET6 if ":" in self._peer[0] else socket.AF_INET
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8_000_000)
        try:
            self._socket.bind(host_and_port(own))
        except OSError as error:
            self._socket.close()
            raise InputError(
                f"cannot listen on {own}: {error.strerror}; choose another in `link.udp`"
            ) from error

    def send(self, packet: bytes) -> None:
        self._socket.sendto(packet, self._peer)
        self._sent += 1
        if self._sent % _UDP_BURST == 0:  # UDP has no flow control, and the peer's buffer is small
            time.sleep(_UDP_PAUSE_S)

    def receive(self) -> list[bytes]:
        packets: list[bytes] = []
        with suppress(BlockingIOError):
            while len(packets) < _DATAGRAMS_PER_CALL:
                packets.append(self._socket.recv(_LONGEST_PACKET, socket.MSG_DONTWAIT))
        return packets

    def fileno(self) -> int | None:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()


class SpoolTransport:
    """A packet to a file. Names sort in sending order; one that starts with a dot is unfinished.

    A file that was read is removed at the next call, so a reader that dies reads it again.
    """

    def __init__(self, outgoing: Path, incoming: Path, durable: bool) -> None:
        self._outgoing, self._incoming, self._durable = outgoing, incoming, durable
        self._taken: list[str] = []
        for folder in (outgoing, incoming):
            folder.mkdir(parents=True, exist_ok=True)
        numbers = (path.name[:12] for path in outgoing.iterdir())
        self._number = max((int(text) for text in numbers if text.isdecimal()), default=0)
        self._boot = secrets.token_hex(4)

    def send(self, packet: bytes) -> None:
        self._number += 1
        path = self._outgoing / f"{self._number:012d}-{self._boot}.packet"
        if self._durable:  # nothing would ask for it again
            write_durably(path, packet)
        else:
            partial = self._outgoing / ".partial"
            partial.write_bytes(packet)
            partial.replace(path)

    def receive(self) -> list[bytes]:
        self.close()
        with os.scandir(self._incoming) as entries:
            paths = sorted(one.path for one in entries if one.name[0] != "." and one.is_file())
        packets = []
        for path in paths:
            with suppress(FileNotFoundError, PermissionError), Path(path).open("rb") as file:
                packets.append(file.read(_LONGEST_PACKET))
                self._taken.append(path)
        return packets

    def fileno(self) -> int | None:
        return None

    def close(self) -> None:
        while self._taken:
            Path(self._taken.pop()).unlink(missing_ok=True)


def take_frames(stream: bytearray, longest_bytes: int) -> list[bytes]:
    """Remove the whole packets, and any noise before them, from the start of a byte stream."""
    packets: list[bytes] = []
    while (marker := stream.find(SYNC_MARKER)) >= 0:
        del stream[:marker]
        start = len(SYNC_MARKER)
        size = HEADER.size + 1 + int.from_bytes(stream[start + 4 : start + HEADER.size], "big")
        if size <= longest_bytes and start + size > len(stream):
            return packets
        if size <= longest_bytes and intact(packet := bytes(stream[start : start + size])):
            packets.append(packet)
            start += size
        del stream[:start]
    del stream[: 1 - len(SYNC_MARKER)]
    return packets


class SerialTransport:
    """Each packet follows a sync marker. The port is opened again whenever it has gone away."""

    def __init__(self, device: Path, baud: int, longest_bytes: int) -> None:
        self._serial = require("serial", "serial")
        self._device, self._baud, self._longest_bytes = device, baud, longest_bytes
        self._port: Any = None
        self._stream = bytearray()

    def _open(self) -> Any:
        if self._port is None:
            self._port = self._serial.Serial(
                str(self._device), self._baud, timeout=0, write_timeout=10, exclusive=True
            )
        return self._port

    def send(self, packet: bytes) -> None:
        try:
            self._open().write(SYNC_MARKER + packet)
        except OSError:
            self.close()
            raise

    def receive(self) -> list[bytes]:
        try:
            while len(self._stream) < 1_000_000 and (chunk := self._open().read(65536)):
                self._stream += chunk
        except OSError:
            self.close()
            raise
        return take_frames(self._stream, self._longest_bytes)

    def fileno(self) -> int | None:
        return None if self._port is None else int(self._port.fileno())

    def close(self) -> None:
        port, self._port = self._port, None
        if port is not None:
            port.close()
