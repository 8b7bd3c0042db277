"""Carrying out the ground's commands, each exactly once."""

from pathlib import Path

import msgspec

from postcard.bus import commands
from postcard.bus.client import printable
from postcard.bus.messages import Order, Outcome
from postcard.config import Config, SchedulerSettings
from postcard.errors import InputError
from postcard.models.files import load_model
from postcard.settings import convert, parse_yaml, to_plain
from postcard.store.catalogue import Catalogue
from postcard.store.eviction import ERASABLE
from postcard.store.shelf import ModelShelf

_REMEMBERED = 1000
_STEREO_SKEW_S = 1.0


def obey(catalogue: Catalogue, config: Config, order: Order) -> Outcome:
    """The command's effects and its outcome are committed together."""
    if saved := catalogue.value("SELECT outcome FROM outcomes WHERE id = ?", order.id):
        return msgspec.json.decode(saved, type=Outcome)
    with catalogue.transaction():
        try:
            outcome = Outcome(id=order.id, done=True, text=_run(catalogue, config, order))
        except InputError as error:
            outcome = Outcome(id=order.id, done=False, text=printable(str(error)))
        row = (order.id, msgspec.json.encode(outcome))
        serial = catalogue.db.execute("INSERT INTO outcomes VALUES (NULL, ?, ?)", row).lastrowid
        catalogue.db.execute("DELETE FROM outcomes WHERE serial <= ? - ?", (serial, _REMEMBERED))
    return outcome


def scheduler_settings(catalogue: Catalogue, config: Config) -> SchedulerSettings:
    """The config's, with the ground's overrides."""
    return _overridden(config, msgspec.json.decode(catalogue.meta("scheduler") or "{}"))


def partner_of(catalogue: Catalogue, config: Config, frame: int) -> int | None:
    """The other eye's stored frame: the nearest in time or, without times, the same in sequence."""
    name, time_s, sequence = catalogue.db.execute(
        "SELECT cameras.name, time_s, sequence FROM frames JOIN cameras USING (camera)"
        " WHERE frame = ?",
        (frame,),
    ).fetchone()
    for camera in config.cameras:
        if camera.partner_of == name:
            partner: int | None = catalogue.value(
                "SELECT frame FROM frames JOIN cameras USING (camera)"
                " WHERE disk_bytes > 0 AND cameras.name = ?1"
                " AND coalesce(abs(time_s - ?2) <= ?4, sequence = ?3)"
                " ORDER BY abs(time_s - ?2), abs(frame - ?5) LIMIT 1",
                *(camera.name, time_s, sequence, _STEREO_SKEW_S, frame),
            )
            return partner
    return None


def _run(catalogue: Catalogue, config: Config, order: Order) -> str:
    shelf = ModelShelf(catalogue.state)
    match order.command:
        case commands.SendFrame() as command:
            return _request(catalogue, config, command)
        case commands.Prioritise(first, last, priority):
            return _set(catalogue, "priority", priority, first, last)
        case commands.Exclude(first, last, excluded):
            return _set(catalogue, "excluded", excluded, first, last)
        case commands.Pin(first, last, pinned):
            return _set(catalogue, "pinned", pinned, first, last)
        case commands.Delete(first, last):
            return _delete(catalogue, first, last)
        case commands.ChangeScheduler(text):
            return _change_scheduler(catalogue, config, text)
        case commands.ActivateModel(file):
            shelf.activate(load_model(catalogue.state.inbox / Path(file).name), order.id)
        case commands.RollBackModel():
            shelf.roll_back(order.id)
    catalogue.use_model(shelf.active_id)
    return f"model {shelf.active_id} is active"


def _request(catalogue: Catalogue, config: Config, command: commands.SendFrame) -> str:
    frame = command.frame
    kept = catalogue.value("SELECT disk_bytes FROM frames WHERE frame = ? AND fault = 0", frame)
    if kept is None:
        raise InputError(f"there is no readable frame {frame}")
    source = partner_of(catalogue, config, frame) if command.partner else frame
    if source is None:
        raise InputError(f"frame {frame} has no partner on board")
    if not kept and not command.partner:
        raise InputError(f"frame {frame} has been evicted")
    catalogue.db.execute(
        "INSERT OR IGNORE INTO requests VALUES (NULL, ?, ?, ?)", (frame, source, command.full)
    )
    return f"frame {frame} is queued"


def _set(catalogue: Catalogue, column: str, value: int, first: int, last: int) -> str:
    query = f"UPDATE frames SET {column} = ? WHERE frame BETWEEN ? AND ? AND disk_bytes > 0"
    if not (changed := catalogue.db.execute(query, (value, first, last)).rowcount):
        raise InputError(f"no frame from {first} to {last} is on board")
    return f"{changed} frames changed"


def _delete(catalogue: Catalogue, first: int, last: int) -> str:
    query = "SELECT frame FROM frames WHERE frame BETWEEN ? AND ? AND "
    frames = catalogue.column(query + ERASABLE, first, last)
    catalogue.erase(frames)
    spared = len(catalogue.column(query + "disk_bytes > 0", first, last))
    return f"{len(frames)} deleted" + (f", {spared} pinned or in flight kept" if spared else "")


def _change_scheduler(catalogue: Catalogue, config: Config, text: str) -> str:
    changes = parse_yaml(text, "the settings")
    if not isinstance(changes, dict):
        raise InputError("the settings must be YAML keys and values, such as `min_frames: 4`")
    overrides = (
        msgspec.json.decode(catalogue.meta("scheduler") or "{}") | changes if changes else {}
    )
    before, after = scheduler_settings(catalogue, config), _overridden(config, overrides)
    catalogue.set_meta("scheduler", msgspec.json.encode(overrides).decode())
    if after.ladder[0] != before.ladder[0]:
        catalogue.db.execute("UPDATE frames SET size_bytes = NULL WHERE disk_bytes > 0")
    return f"overriding {', '.join(overrides)}" if overrides else "the config's settings apply"


def _overridden(config: Config, overrides: dict[str, object]) -> SchedulerSettings:
    return convert(to_plain(config.scheduler) | overrides, SchedulerSettings, "the settings")
