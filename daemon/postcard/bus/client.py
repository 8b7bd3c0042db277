"""One program's connection to the bus."""

import json
import math
import os
import random
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import zmq

from postcard.bus import wire
from postcard.bus.address import Address
from postcard.bus.events import EventCode
from postcard.bus.messages import Event, Heartbeat, Message, Ping, Pong
from postcard.errors import InputError

BEAT_S = 2.0
GRACE_S = 30.0
_QUEUED_MESSAGES = 256
_EVENT_BURST, _EVENT_WINDOW_S = 10, 10.0


def random_id() -> int:
    """An identifier that owes nothing to the clock, and that JSON carries exactly."""
    return random.SystemRandom().getrandbits(48)


def open_socket(context: zmq.Context[zmq.Socket[bytes]], kind: int) -> zmq.Socket[bytes]:
    socket = context.socket(kind)
    socket.linger = 0
    socket.hwm = _QUEUED_MESSAGES
    socket.maxmsgsize = wire.MAX_PAYLOAD_BYTES
    socket.reconnect_ivl = 20
    socket.reconnect_ivl_max = 1000
    return socket


class Node:
    """Publishes and receives messages, answers pings and, if `supervised`, beats while it does.

    The bus drops what a subscriber is too slow or too dead to take. Whatever matters is therefore
    repeated until it is answered, and is harmless when it arrives twice.
    """

    def __init__(
        self, name: str, address: Address, *, supervised: bool = False, grace_s: float = GRACE_S
    ) -> None:
        self.name = name
        self._address = address
        self._grace_s = grace_s
        self._next_beat = 0.0 if supervised else math.inf
        self._beating = False
        self._backlog: deque[Message] = deque(maxlen=4 * _QUEUED_MESSAGES)
        self._event_times: dict[EventCode, deque[float]] = {}
        self._throttled: dict[EventCode, int] = {}
        self._outlet = self._connect(zmq.PUB, address.publish)
        self._inlet = self._connect(zmq.SUB, address.subscribe)
        self._inlet.subscribe(wire.topic(Ping, name))

    @property
    def instance(self) -> str:
        """What tells this process from others of its kind: camera-left's is left."""
        return self.name.partition("-")[2]

    def __enter__(self) -> "Node":
        return self

    def __exit__(self, *_: object) -> None:
        self._inlet.close()
        self._outlet.close(linger=200)

    def _connect(self, kind: int, endpoint: str) -> zmq.Socket[bytes]:
        socket = open_socket(zmq.Context.instance(), kind)
        if self._address.keys:
            from postcard.bus.curve import secure_client

            secure_client(socket, self._address.keys)
        if endpoint.startswith("tcp://"):  # a peer that loses power never closes its end
            socket.heartbeat_ivl, socket.heartbeat_timeout = 5000, 30000
        socket.connect(endpoint)
        return socket

    def subscribe(
        self, *kinds: type[Message], address: str | None = None, timeout_s: float = math.inf
    ) -> None:
        """Subscribe, and wait until a ping to ourselves shows that both ways are open.

        `address` narrows the kinds that are addressed. The first heartbeat follows this call.
        """
        for kind in kinds:
            self._inlet.subscribe(wire.topic(kind, address if kind.addressed_by else None))
        echo = Ping(process=f"{self.name}.{random_id()}", token=0)
        self._inlet.subscribe(wire.topic(Ping, echo.process))
        give_up = time.monotonic() + timeout_s
        wait_s = 0.002
        while time.monotonic() < give_up:
            self.publish(echo)
            wait_s = min(wait_s * 1.5, 0.5)
            while self._inlet.poll(math.ceil(wait_s * 1000)):
                message = self._read()
                if message == echo:
                    self._inlet.unsubscribe(wire.topic(Ping, echo.process))
                    self._beating = self._next_beat < math.inf
                    return
                if message is not None:
                    self._backlog.append(message)
        raise TimeoutError(f"no bus answers at {self._address.publish}")

    def publish(self, message: Message) -> None:
        self._outlet.send_multipart(wire.to_parts(message))

    def receive(self, timeout_s: float = math.inf, also: Sequence[int] = ()) -> Message | None:
        """The next message; None at the time-out, or once a descriptor in `also` is readable."""
        give_up = time.monotonic() + timeout_s
        while True:
            self.beat()
            message = self._backlog.popleft() if self._backlog else self._read()
            if isinstance(message, Ping):
                if message.process == self.name:
                    self.publish(Pong(process=self.name, token=message.token))
                continue
            now = time.monotonic()
            if message is not None or now >= give_up:
                return message
            wait_ms = math.ceil(max(min(give_up - now, self._next_beat - now, 3600), 0) * 1000)
            watched: list[Any] = [(source, zmq.POLLIN) for source in (self._inlet, *also)]
            if any(source is not self._inlet for source, _ in zmq.zmq_poll(watched, wait_ms)):
                return None

    def _read(self) -> Message | None:
        """The next well-formed message that has already arrived."""
        for _ in range(_QUEUED_MESSAGES):
            try:
                return wire.from_parts(self._inlet.recv_multipart(zmq.NOBLOCK))
            except zmq.Again:
                break
            except InputError as error:
                self.report(EventCode.BAD_MESSAGE, str(error))
        return None

    def beat(self) -> None:
        """Show that the process is alive, if a beat is due. `receive` calls this."""
        if self._beating and time.monotonic() >= self._next_beat:
            self._send_beat(self._grace_s)

    def _send_beat(self, grace_s: float) -> None:
        self._next_beat = time.monotonic() + min(BEAT_S, self._grace_s / 4)
        self.publish(Heartbeat(process=self.name, pid=os.getpid(), grace_s=grace_s))

    @contextmanager
    def busy(self, longest_s: float) -> Iterator[None]:
        """Warn the supervisor of work, such as compiling, that keeps the process silent."""
        if self._beating:
            self._send_beat(longest_s + self._grace_s)
            self._next_beat = 0.0
        yield
        self.beat()

    def report(self, code: EventCode, text: str) -> None:
        """Log an event as a line of JSON and publish it: at most ten of a code in ten seconds."""
        now = time.monotonic()
        times = self._event_times.setdefault(code, deque(maxlen=_EVENT_BURST))
        if len(times) == _EVENT_BURST and now - times[0] < _EVENT_WINDOW_S:
            self._throttled[code] = self._throttled.get(code, 0) + 1
            return
        times.append(now)
        repeats = self._throttled.pop(code, 0)
        event = Event(process=self.name, code=code, text=printable(text), repeats=repeats)
        self.publish(event)
        line = {
            "time_s": round(time.time(), 3),
            "severity": code.severity,
            "process": self.name,
            "event": code.name,
            "code": code.value,
            "text": event.text,
            "repeats": repeats,
        }
        try:
            sys.stderr.write(json.dumps(line) + "\n")
            sys.stderr.flush()
        except OSError:
            return  # a full disk under the log must not stop the process; the bus has the event


def printable(text: str) -> str:
    """Text that fits a message, even a file name that is not valid UTF-8."""
    return text.encode("utf-8", "replace").decode()[:1000]
