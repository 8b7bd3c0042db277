"""A daemon started for one job, and ways to wait on it that notice when it cannot go on."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from postcard.bus.address import local_address
from postcard.bus.client import Node, random_id
from postcard.bus.events import EventCode
from postcard.bus.messages import Event, Message, Ping, Pong, Status
from postcard.config import Config
from postcard.errors import InputError
from postcard.processes.launch import running

M = TypeVar("M", bound=Message)

_REPEAT_S = 0.25


@dataclass(frozen=True)
class Session:
    node: Node
    supervisor: subprocess.Popen[bytes]
    log: Path

    def answers(self, question: Message, kind: type[M]) -> Iterator[M]:
        """Messages of a kind, repeating the question whenever none has come for a while."""
        while True:
            self.node.publish(question)
            again_s = time.monotonic() + _REPEAT_S
            while (message := self.node.receive(again_s - time.monotonic())) is not None:
                self.check(message)
                if isinstance(message, kind):
                    yield message
            self.check(None)

    def ask(self, question: Message, kind: type[M], until: Callable[[M], bool]) -> M:
        return next(filter(until, self.answers(question, kind)))

    def drain(self, process: str) -> None:
        """Wait until the process has dealt with everything published so far."""
        ping = Ping(process=process, token=random_id())
        self.ask(ping, Pong, lambda pong: pong.token == ping.token)

    def check(self, message: Message | None) -> None:
        """Raise if this message, or the supervisor's end, shows that waiting is in vain."""
        if isinstance(message, Event) and message.code == EventCode.BAD_SETTING:
            raise InputError(message.text)
        if isinstance(message, Status):
            for process in message.processes:
                if process.state == "failed":
                    raise InputError(f"{process.name} keeps failing; {self.log} says why")
        if self.supervisor.poll() is not None:
            last = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"the daemon has stopped; {self.log} ends: {last}")


@contextmanager
def start(config: Config, *kinds: type[Message]) -> Iterator[Session]:
    """Run the daemon, with its log in its state folder, and subscribe to some kinds of message."""
    config.state_dir.mkdir(parents=True, exist_ok=True)
    path = config.state_dir / "log.jsonl"
    with (
        path.open("ab") as log,
        running(config, log) as supervisor,
        Node("operator", local_address(config.state_dir)) as node,
    ):
        session = Session(node, supervisor, path)
        while True:
            try:
                node.subscribe(Event, Status, Pong, *kinds, timeout_s=_REPEAT_S)
                break
            except TimeoutError:
                session.check(None)
        yield session
