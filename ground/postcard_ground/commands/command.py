import re
import time
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from postcard.errors import InputError
from postcard.terminal import PATH, SIZE, json_option, show, warn

if TYPE_CHECKING:
    from postcard.link.telecommands import Command

_LONGEST_FILE_BYTES = 1_000_000
_LAST_FRAME = 2**32 - 1


def _frames(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,10})(?:\s*(?:-|–|\.\.)\s*(\d{1,10}))?\s*", text)
    if not match:
        raise InputError(f"{text!r} is not a frame or a range; write it like 12 or 40-60")
    return int(match[1]), int(match[2] or match[1])


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        data = file.read(_LONGEST_FILE_BYTES + 1)
    if len(data) > _LONGEST_FILE_BYTES:
        raise InputError(f"{path} is over the 1 MB that a command can carry; is it the right file?")
    return data


def _yaml(path: Path | None, reset: bool) -> str:
    """The file's data without its comments, which would cost uplink."""
    import yaml

    from postcard.settings import parse_yaml

    if (path is not None) == reset:
        raise click.UsageError("give a YAML file or --reset")
    if path is None:
        return ""
    data = parse_yaml(_read(path), path)
    if data == {}:
        raise InputError(f"{path} sets nothing; use --reset to return to the rover's config")
    return yaml.safe_dump(data, default_flow_style=True, width=10**6)


def _require_station(folder: Path) -> None:
    """A command queued in any other folder would wait there for ever. An empty one may be new."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; name the one that `postcard ground` uses")
    known = any((folder / name).exists() for name in ("link.db", "archive.db"))
    if not known and any(folder.iterdir()):
        raise InputError(f"{folder} is not a station's folder; name the one `postcard ground` uses")


def _queue(folder: Path, order: "Command", as_json: bool) -> None:
    from postcard_ground.link.commanding import queue_command

    _require_station(folder)
    number = queue_command(folder, order)
    show({"id": number, "state": "queued"}, f"command {number} is queued", as_json)


frames_argument = click.argument("frames", type=_frames)
undo_option = click.option("--undo", is_flag=True, help="Do the opposite.")
reset_option = click.option("--reset", is_flag=True, help="Return to the rover's config.")


def _not_a_subcommand(_context: click.Context, _argument: click.Parameter, folder: Path) -> Path:
    if str(folder) in command.commands and not folder.is_dir():
        raise InputError(f"name the station's folder first, as in `postcard command DIR {folder}`")
    return folder


@click.group(invoke_without_command=True)
@click.argument("folder", metavar="DIR", type=PATH, callback=_not_a_subcommand)
@click.pass_context
def command(context: click.Context, folder: Path) -> None:
    """Queue a command in the ground folder DIR; `postcard ground` sends it.

    FRAMES is one frame, or a range such as 40-60 that includes both ends.
    """
    context.obj = folder
    if context.invoked_subcommand is None:
        context.invoke(list_commands, as_json=False)


@command.command("list")
@json_option
@click.pass_obj
def list_commands(folder: Path, as_json: bool) -> None:
    """Show each command: queued, sent, done or refused."""
    from postcard_ground.link import views

    _require_station(folder)
    records = views.commands(folder)
    lines = [f"{one.id:>4}  {one.state:<8} {one.text}  {one.answer}".rstrip() for one in records]
    # An answer came over the link, and must not steer the terminal.
    text = "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)
    show({"commands": [asdict(one) for one in records]}, text or "no commands", as_json)


@command.command()
@click.argument("frame", type=click.IntRange(0, _LAST_FRAME))
@click.option("--small", is_flag=True, help="At the ladder's size, not as stored.")
@click.option("--partner", is_flag=True, help="The other eye's view of the frame.")
@json_option
@click.pass_obj
def send(folder: Path, frame: int, small: bool, partner: bool, as_json: bool) -> None:
    """Send a frame in full."""
    from postcard.bus.commands import SendFrame

    _queue(folder, SendFrame(frame, not small, partner), as_json)


@command.command(context_settings={"ignore_unknown_options": True})  # -3 is a priority
@frames_argument
@click.argument("priority", type=click.IntRange(-128, 127))
@json_option
@click.pass_obj
def prioritise(folder: Path, frames: tuple[int, int], priority: int, as_json: bool) -> None:
    """Move frames to a priority bin. Higher goes first; the default is 0."""
    from postcard.bus.commands import Prioritise

    _queue(folder, Prioritise(*frames, priority), as_json)


@command.command()
@frames_argument
@undo_option
@json_option
@click.pass_obj
def exclude(folder: Path, frames: tuple[int, int], undo: bool, as_json: bool) -> None:
    """Keep frames out of every plan."""
    from postcard.bus.commands import Exclude

    _queue(folder, Exclude(*frames, not undo), as_json)


@command.command()
@frames_argument
@undo_option
@json_option
@click.pass_obj
def pin(folder: Path, frames: tuple[int, int], undo: bool, as_json: bool) -> None:
    """Protect frames from eviction."""
    from postcard.bus.commands import Pin

    _queue(folder, Pin(*frames, not undo), as_json)


@command.command()
@frames_argument
@json_option
@click.pass_obj
def delete(folder: Path, frames: tuple[int, int], as_json: bool) -> None:
    """Erase frames' images on the rover, except those pinned or in flight."""
    from postcard.bus.commands import Delete

    _queue(folder, Delete(*frames), as_json)


@command.command()
@click.argument("file", type=PATH, required=False)
@reset_option
@json_option
@click.pass_obj
def scheduler(folder: Path, file: Path | None, reset: bool, as_json: bool) -> None:
    """Override keys of the config's `scheduler` section with those in a YAML file."""
    from postcard.bus.commands import ChangeScheduler
    from postcard.config import SchedulerSettings
    from postcard.settings import convert, parse_yaml

    text = _yaml(file, reset)
    convert(parse_yaml(text, file), SchedulerSettings, file)
    _queue(folder, ChangeScheduler(text), as_json)


@command.command()
@click.argument("file", type=PATH, required=False)
@reset_option
@json_option
@click.pass_obj
def contacts(folder: Path, file: Path | None, reset: bool, as_json: bool) -> None:
    """Replace the contact plan with a YAML file's."""
    from postcard.link.contacts import parse_schedule
    from postcard.link.telecommands import ChangeContacts

    text = _yaml(file, reset)
    if not reset:
        plan = parse_schedule(text, file, rate=1e12, lead_s=0)  # only the rover knows its rate
        if plan.next_window(time.time(), ()) is None:
            warn(f"{file} has no pass to come by this machine's clock; --reset undoes the change")
    _queue(folder, ChangeContacts(text), as_json)


@command.command("pass")
@click.argument("budget", type=SIZE)
@json_option
@click.pass_obj
def open_pass(folder: Path, budget: int, as_json: bool) -> None:
    """Open an unplanned pass of this size."""
    from postcard.link.telecommands import StartPass

    _queue(folder, StartPass(budget), as_json)


@command.command()
@click.argument("name", metavar="MODEL")
@json_option
@click.pass_obj
def model(folder: Path, name: str, as_json: bool) -> None:
    """Upload a model file, or mars-navcam, and activate it."""
    from postcard.link.telecommands import UploadModel
    from postcard.models.files import load_model, model_to_bytes
    from postcard_ground.archive import Archive

    chosen = load_model(name)
    _require_station(folder)
    with closing(Archive(folder)) as archive:  # the rover will name the model only by its id
        archive.add_model(chosen)
    _queue(folder, UploadModel(model_to_bytes(chosen)), as_json)


@command.command()
@json_option
@click.pass_obj
def rollback(folder: Path, as_json: bool) -> None:
    """Return to the model that flew before this one."""
    from postcard.bus.commands import RollBackModel

    _queue(folder, RollBackModel(), as_json)
