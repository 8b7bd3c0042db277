"""The ground station: a locked folder, and the loop that fills it from the link."""

import os
import select
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from postcard.config import model_beside
from postcard.errors import InputError
from postcard.link.settings import LinkSettings
from postcard.link.telecommands import Command
from postcard.link.transport import Transport, open_transport
from postcard.models.files import model_to_bytes
from postcard.science.model import Model
from postcard.settings import MAX_YAML_BYTES, convert, parse_yaml
from postcard.state import lock_folder
from postcard.terminal import warn
from postcard_ground.archive import Archive
from postcard_ground.link.commanding import queue_command, queue_model
from postcard_ground.link.terminal import Terminal

_POLL_S = 0.1
_RETRY_S = 1.0


@dataclass
class Station:
    """Without `link` it only shows the folder. `fault` says what is wrong with the link now."""

    archive: Archive
    link: LinkSettings | None
    fault: str = ""

    @property
    def can_command(self) -> bool:
        return bool(self.link and self.link.key)

    def command(self, command: Command) -> int:
        """Queue a command, durably, and return its number."""
        self._require_key()
        return queue_command(self.archive.folder, command)

    def uplink(self, model: Model) -> int:
        """Queue a model for the rover to fly. The ground's copy is kept first."""
        self._require_key()
        self.archive.add_model(model)
        return queue_model(self.archive.folder, model_to_bytes(model))

    def _require_key(self) -> None:
        if not self.can_command:
            raise InputError("to send commands, start the station with --link and a key in it")


def read_link_file(path: Path) -> tuple[LinkSettings, str | None]:
    """The link that a daemon's config or its link section describes, and the config's model."""
    with path.open("rb") as file:
        data = parse_yaml(file.read(MAX_YAML_BYTES + 1), path)
    model = None
    if isinstance(data, dict) and data.keys() & {"link", "state_dir"}:
        data, model = data.get("link", {}), data.get("model")
    name = model_beside(path.parent, None if model is None else str(model))
    return convert(data, LinkSettings, path, path.parent), name


@contextmanager
def open_station(folder: Path, link: LinkSettings | None = None) -> Iterator[Station]:
    """Take the folder and, given a link, receive into it until the block ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.callback(os.close, lock_folder(folder, "ground station or replay"))
        station = Station(stack.enter_context(closing(Archive(folder))), link)
        if link:
            terminal = stack.enter_context(Terminal(folder, link, station.archive.add_file))
            transport = stack.enter_context(closing(open_transport(link, ground=True)))
            stop = threading.Event()
            loop = threading.Thread(target=_receive, args=(station, terminal, transport, stop))
            loop.start()
            stack.callback(loop.join)
            stack.callback(stop.set)
        yield station


def _receive(
    station: Station, terminal: Terminal, transport: Transport, stop: threading.Event
) -> None:
    while not stop.is_set():
        try:
            terminal.receive(transport.receive(), time.time())
            for packet in terminal.uplink(time.time()):
                transport.send(packet)
            station.fault = ""
            descriptor = transport.fileno()
            select.select([] if descriptor is None else [descriptor], [], [], _POLL_S)
        except Exception as error:  # what was not stored is not acknowledged, and comes again
            known = isinstance(error, OSError | sqlite3.Error | InputError)
            fault = f"The link is failing, and is being retried: {error if known else repr(error)}"
            if fault != station.fault:
                warn(fault)
            station.fault = fault
            stop.wait(_RETRY_S)
