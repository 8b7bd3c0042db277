"""Serving the page for a station's folder or for a recording."""

import hashlib
import logging
import os
import re
import secrets
import socket
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import click
import waitress

from postcard.errors import InputError
from postcard.models.files import load_model
from postcard.state import lock_folder
from postcard.terminal import warn
from postcard_ground.archive import DATABASE
from postcard_ground.holdings import Received
from postcard_ground.labels import LabelBook
from postcard_ground.link import views
from postcard_ground.page.app import MAX_REQUEST_BYTES, create_app
from postcard_ground.page.desk import Desk
from postcard_ground.page.guard import Guard
from postcard_ground.recorded import open_recording
from postcard_ground.station import Station, open_station, read_link_file
from postcard_ground.workbench import Workbench, warm_up

DEFAULT_PORT = 8765
_QUIET_S = 5.0


def make_guard(host: str, names: tuple[str, ...], token_file: Path | None) -> Guard:
    """A page that others can reach gets a token: the file's, or else a new one."""
    guard = Guard(host, names)
    if token_file is None:
        return Guard(host, names, secrets.token_urlsafe(24)) if guard.exposed else guard
    token = token_file.read_text("utf-8-sig", "replace").strip()
    if not re.fullmatch(r"[\w.~+/-]{16,200}=*", token, re.ASCII):
        raise InputError(f"{token_file} is not a token; write 16 to 200 random letters and digits")
    return Guard(host, names, token)


def listen(host: str, port: int | None) -> socket.socket:
    """Without a port: the usual one or, if that is taken, any free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port is None:
        with suppress(OSError):
            return socket.create_server((host, DEFAULT_PORT), family=family)
    try:
        return socket.create_server((host, port or 0), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(
            f"cannot listen on {host}, port {port or 'any'}: {cause}; change --host or --port"
        ) from error


def address(listener: socket.socket, guard: Guard) -> str:
    """What to open in a browser."""
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if host in ("0.0.0.0", "::") else host
    query = f"?{urlencode({'token': guard.token})}" if guard.token else ""
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/{query}"


@contextmanager
def open_desk(
    path: Path,
    link_file: Path | None = None,
    model: str | None = None,
    topic: str | None = None,
    work: Path | None = None,
) -> Iterator[Desk]:
    """A station if there is a link or `path` holds an archive; otherwise a recording."""
    if path.is_file() and path.suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{path} is not a folder; for a config, use `ground DIR --link {path}`")
    with ExitStack() as stack:
        if link_file or (path / DATABASE).exists():
            link, flying = read_link_file(link_file) if link_file else (None, None)
            named = load_model(model)
            station = stack.enter_context(open_station(path, link))
            views.passes(path)  # refuses a damaged link.db now, rather than at each request
            station.archive.add_model(named)
            with suppress(InputError):  # the config's path may hold only on the rover
                station.archive.add_model(load_model(flying))
            book = stack.enter_context(closing(LabelBook(path)))
            yield Desk(Workbench(Received(station.archive), book), station)
            return
        if not path.exists() or (path.is_dir() and not any(path.iterdir())):
            raise InputError(
                f"{path} holds nothing to show; give a recording or a folder that a replay left, "
                "or add --link FILE to receive into it"
            )
        work = (work or _work_folder(path, topic)).absolute()
        work.mkdir(parents=True, exist_ok=True)
        stack.callback(os.close, lock_folder(work, f"postcard ground on {path}"))
        recorded = open_recording(path, load_model(model), topic, work)
        kept = recorded.index.parent if recorded.index.is_relative_to(work) else work
        warn(f"Labels are kept in {kept} until you save them in {recorded.index}.")
        yield Desk(Workbench(recorded, stack.enter_context(closing(LabelBook(kept)))), recorded)


def _work_folder(source: Path, topic: str | None) -> Path:
    """Outside the recording, which may be read-only or shared, and the same each time."""
    source = source.resolve()
    digest = hashlib.sha256(os.fsencode(f"{source}\0{topic}")).hexdigest()[:12]
    return Path(click.get_app_dir("postcard")) / "recordings" / f"{source.name[:40]}-{digest}"


def serve(desk: Desk, guard: Guard, listener: socket.socket) -> None:
    """Answer requests, and keep a station's exports up to date, until interrupted."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    sys.setswitchinterval(0.0005)  # or requests crawl while a long export is being written
    app = create_app(desk, guard)
    server = waitress.create_server(
        app, sockets=[listener], threads=8, max_request_body_size=MAX_REQUEST_BYTES
    )
    stop = threading.Event()
    background = threading.Thread(target=_look_after, args=(desk, stop))
    background.start()
    try:
        server.run()
    finally:
        stop.set()
        background.join()


def _look_after(desk: Desk, stop: threading.Event) -> None:
    warm_up()
    if not isinstance(desk.source, Station):
        return
    archive = desk.source.archive

    def revision() -> object:
        return archive.revision(), len(views.passes(archive.folder))

    # A station that was killed may have left its exports behind its archive.
    current = not desk.source.link and (archive.folder / "report.html").exists()
    exported = revision() if current else None
    stopping = False
    while not stopping:
        before = revision()
        stopping = stop.wait(_QUIET_S)
        now = revision()
        # New labels wait for the end, so that writing a report never slows the labelling.
        labelled = stopping and desk.bench.book.revision()
        if labelled or (now != exported and (stopping or now == before)):
            try:
                archive.export()
                exported = now
            except (OSError, sqlite3.Error) as error:
                warn(f"attributes.csv and report.html could not be written: {error}")
