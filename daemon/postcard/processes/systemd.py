"""Readiness and the watchdog, by systemd's notification socket. Without systemd it does nothing."""

import math
import os
import socket
import time
from contextlib import suppress

from postcard.bus.messages import Status


class Notifier:
    def __init__(self) -> None:
        path = os.environ.get("NOTIFY_SOCKET", "")
        self._path = "\0" + path[1:] if path.startswith("@") else path
        self.interval_s = float(os.environ.get("WATCHDOG_USEC", math.inf)) / 4e6
        self._last = ("", -math.inf)

    def alive(self, status: Status) -> None:
        """Ready means that frames are being stored, even if perception is still compiling."""
        storing = any((p.name, p.state) == ("catalogue", "running") for p in status.processes)
        summary = " ".join("; ".join(status.problems).split()) or "healthy"
        text = "READY=1\n" * storing + f"WATCHDOG=1\nSTATUS={summary}"
        if text != self._last[0] or time.monotonic() >= self._last[1] + self.interval_s / 2:
            self._last = (text, time.monotonic())
            self._send(text)

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, text: str) -> None:
        if self._path:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
                sender.sendto(text.encode(), socket.MSG_DONTWAIT, self._path)
