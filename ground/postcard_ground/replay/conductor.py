"""The course of a replay. Frames are stored first; each pass then sees only the frames before it.

That keeps the choice independent of how fast this machine is, and of the number of workers.
"""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import msgspec

from postcard.bus.messages import CatalogueHealth, OpenPass, RadioHealth, StatusRequest
from postcard.config import Config
from postcard.durable import write_durably
from postcard.errors import InputError
from postcard.link.telemetry import FixReport
from postcard.link.transport import open_transport
from postcard.models.files import load_model
from postcard.settings import to_plain
from postcard.state import StateFolder, lock_folder
from postcard.store.catalogue import Catalogue
from postcard.terminal import progress
from postcard.units import format_size
from postcard_ground.archive import Archive
from postcard_ground.link import views
from postcard_ground.link.terminal import Terminal
from postcard_ground.replay.session import Session, start
from postcard_sim.channel import Channel, ChannelSettings

_MOST_FURTHER_PASSES = 500
_LONGEST_FOLDER_BYTES = 450  # SQLite opens no path of more than 512


class Passes(msgspec.Struct, frozen=True):
    """`windows` evenly spaced passes of `budget_bytes`, losing a share `loss` of packets."""

    budget_bytes: int
    windows: int = 1
    loss: float = 0.0
    seed: int = 0


class Window(msgspec.Struct, frozen=True):
    budget_bytes: int
    sent_bytes: int
    frames: list[int]


class Counts(msgspec.Struct, frozen=True):
    published: int
    stored: int
    dropped: int


class Result(msgspec.Struct, frozen=True):
    """`drops` names each frame that was dropped, and why. `fixes` are the accepted ones."""

    frames: Counts
    windows: list[Window]
    drops: list[str]
    fixes: list[FixReport]
    report: str


class _Progress(msgspec.Struct):
    """replay.json: what was asked for, and the bytes sent in each pass so far."""

    asked: dict[str, object]
    sent_bytes: list[int]
    version: int = 1


def conduct(
    config: Config, passes: Passes, out: Path, expected_frames: int | None = None
) -> Result:
    """Run, or resume, a daemon whose cameras all come to an end, and receive into `out`."""
    model = load_model(config.model)
    if len(os.fsencode(out.resolve())) > _LONGEST_FOLDER_BYTES:
        raise InputError(
            f"{out} has a full path of over {_LONGEST_FOLDER_BYTES} bytes; name a shorter --out"
        )
    out.mkdir(parents=True, exist_ok=True)
    lock = lock_folder(out, "replay or ground station")
    try:
        plain = to_plain(config)
        asked = {key: plain[key] for key in ("cameras", "scheduler")} | to_plain(passes)
        asked |= {"model": model.id, "view": plain["perception"]["view"], "frames": expected_frames}
        record = _load_progress(out, asked)
        with (
            start(config, CatalogueHealth, RadioHealth) as session,
            closing(Archive(out)) as archive,
        ):
            archive.add_model(model)
            health = _ingest(session, config, expected_frames)
            _run_passes(session, config, archive, passes, health.last_frame + 1, record)
            if config.recorder:
                session.drain("recorder")
            archive.export()
            return _result(config, archive, health, passes, record)
    finally:
        os.close(lock)


def _load_progress(out: Path, asked: dict[str, object]) -> _Progress:
    path = out / "replay.json"
    asked = msgspec.json.decode(msgspec.json.encode(asked))
    if not path.exists():
        if (out / "archive.db").exists():
            raise InputError(f"{out} holds a ground station's archive; name another --out")
        if any((out / "images").glob("[!.]*")):
            raise InputError(f"{out / 'images'} holds other files already; name another --out")
        _save_progress(out, _Progress(asked, []))
    try:
        record = msgspec.json.decode(path.read_bytes(), type=_Progress)
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}); name another --out") from error
    if changed := [key for key in asked if asked[key] != record.asked.get(key)]:
        raise InputError(
            f"{out} holds a replay with other {', '.join(changed)}; "
            "repeat that command to resume it, or name another --out"
        )
    return record


def _save_progress(out: Path, record: _Progress) -> None:
    write_durably(out / "replay.json", msgspec.json.encode(record))


def _ingest(session: Session, config: Config, expected_frames: int | None) -> CatalogueHealth:
    cameras = {camera.name for camera in config.cameras}
    seen: list[CatalogueHealth] = []

    def described() -> Iterator[int]:
        done = 0
        for health in session.answers(StatusRequest(), CatalogueHealth):
            if not health.store_ok or health.evicted:
                raise InputError(f"{config.state_dir} is on a full disk; free some space")
            yield from range(done, health.published - health.waiting)
            done = max(done, health.published - health.waiting)
            if cameras <= set(health.finished) and not health.waiting:
                seen.append(health)
                return

    for _ in progress(described(), "Storing and describing frames", expected_frames):
        pass
    if config.localiser:
        for process in ("localiser", "catalogue", "radio"):
            session.drain(process)
    return seen[0]


def _run_passes(
    session: Session,
    config: Config,
    archive: Archive,
    passes: Passes,
    count: int,
    record: _Progress,
) -> None:
    outbox = StateFolder(config.state_dir).outbox
    terminal = Terminal(archive.folder, config.link, archive.add_file)
    with closing(terminal), closing(open_transport(config.link, ground=True)) as transport:
        for number in range(len(record.sent_bytes), passes.windows + _MOST_FURTHER_PASSES):
            planned = number < passes.windows
            if not planned and set(os.listdir(outbox)) <= archive.file_names():  # noqa: PTH208
                return
            horizon = -(-count * min(number + 1, passes.windows) // passes.windows) - 1
            opening = OpenPass(
                budget_bytes=passes.budget_bytes, pass_number=number, plan=planned, horizon=horizon
            )
            sent_bytes = _hold_pass(session, opening)
            seed = (passes.seed << 32) + 2 * number
            terminal.receive(_cross(transport.receive(), passes.loss, seed), 0.0)
            for packet in _cross(terminal.uplink(0.0), passes.loss, seed + 1):
                transport.send(packet)
            record.sent_bytes.append(sent_bytes)
            _save_progress(archive.folder, record)
    raise InputError(f"files are still missing after {_MOST_FURTHER_PASSES} passes; lower --loss")


def _hold_pass(session: Session, opening: OpenPass) -> int:
    def closed(radio: RadioHealth) -> bool:
        return radio.pass_number == opening.pass_number and not radio.pass_open

    return session.ask(opening, RadioHealth, closed).sent_bytes


def _cross(packets: list[bytes], loss: float, seed: int) -> list[bytes]:
    channel = Channel(ChannelSettings(seed=seed, loss=loss))
    for packet in packets:
        channel.send(packet, 0.0)
    return channel.receive(0.0)


def _result(
    config: Config, archive: Archive, health: CatalogueHealth, passes: Passes, record: _Progress
) -> Result:
    arrived = archive.frames_by_pass()
    if not arrived:
        raise InputError(
            f"a pass of {format_size(passes.budget_bytes)} is too small for one frame; "
            "raise --budget and name another --out"
        )
    with Catalogue(StateFolder(config.state_dir)) as catalogue:
        drops = catalogue.drops()
    return Result(
        Counts(health.published, health.stored, sum(health.dropped.values())),
        [
            Window(passes.budget_bytes, sent_bytes, arrived.get(number, []))
            for number, sent_bytes in enumerate(record.sent_bytes)
        ],
        drops,
        [fix for fix in views.fixes(archive.folder) if fix.accepted],
        str(archive.folder / "report.html"),
    )
