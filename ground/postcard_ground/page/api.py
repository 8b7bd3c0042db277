"""What the page's scripts ask for, and what they can change."""

import secrets
import zlib
from dataclasses import replace
from typing import Any

import msgspec
from flask import Blueprint, Response, request

from postcard.bus.commands import ChangeScheduler, SchedulerCommand
from postcard.config import SchedulerSettings
from postcard.errors import InputError
from postcard.link.contacts import parse_schedule
from postcard.link.telecommands import ChangeContacts, Command, StartPass
from postcard.settings import convert, parse_yaml
from postcard.units import parse_size
from postcard_ground import retraining
from postcard_ground.link import views
from postcard_ground.page import parts
from postcard_ground.page.desk import answer, body, desk
from postcard_ground.recorded import Recorded
from postcard_ground.station import Station

api = Blueprint("api", __name__, url_prefix="/api")
_ANY_RATE_BIT_S = 1e12
_START = secrets.token_hex(4)  # revisions count afresh when the station starts again


class _Named(msgspec.Struct):
    label: str


class _Entry(_Named):
    frame: int
    text: str


def _frames_revision() -> str:
    return f"{_START}.{desk().bench.holdings.revision()}"


def _labels_revision() -> str:
    return f"{_frames_revision()}.{desk().bench.book.revision()}"


@api.get("/revisions")
def revisions() -> Response:
    """A token for each part, which changes when the part does. The page polls this."""
    frames, labels = _frames_revision(), _labels_revision()
    trial = desk().trial
    tokens = {"traverse": frames, "downlink": frames, "labels": labels}
    tokens["learning"] = f"{labels}.{trial and (trial.model.id, trial.command)}"
    return answer(tokens | {"link": zlib.crc32(link().data)})


@api.get("/traverse")
def traverse() -> Response:
    return answer(parts.traverse(desk().bench.snapshot()))


@api.get("/stand_ins")
def stand_ins() -> Response:
    snapshot = desk().bench.snapshot()
    return answer(parts.stand_ins(snapshot, desk().bench.stand_ins(snapshot)))


@api.get("/labels")
def labels() -> Response:
    return answer(parts.labels(desk().bench.everything()[1]))


@api.get("/estimate")
def estimate() -> Response:
    given = desk().bench.given(request.args["label"])
    return answer(parts.estimate(given, quick="quick" in request.args))


@api.get("/suggestion")
def suggestion() -> Response:
    given = desk().bench.given(request.args["label"])
    part: parts.Part = {"traverse": given.snapshot.revision, "label": given.label}
    source = desk().source
    commands = views.commands(source.archive.folder) if isinstance(source, Station) else []
    refused = frozenset(one.frame for one in parts.requests(commands) if one.refused)
    try:
        return answer(part | {"frame": desk().bench.suggestion(given, refused)})
    except InputError as error:
        return answer(part | {"fault": str(error)})


@api.get("/downlink")
def downlink() -> Response:
    source = desk().source
    return answer(parts.downlink(source.archive) if isinstance(source, Station) else None)


@api.get("/link")
def link() -> Response:
    source = desk().source
    if not isinstance(source, Station):
        return answer(None)
    own = {"can_command": source.can_command, "fault": parts.legible(source.fault)}
    return answer(parts.link(source.archive.folder) | own)


@api.get("/learning")
def learning() -> Response:
    source, trial = desk().source, desk().trial
    part: parts.Part = {"trial": trial and parts.trial(trial)}
    if isinstance(source, Recorded):
        unsaved = sum(map(len, source.unsaved(desk().bench).values()))
        part["traverse"] = {"index": parts.legible(str(source.index)), "unsaved": unsaved}
    return answer(part)


@api.get("/budgets")
def budgets() -> Response:
    return answer(retraining.budgets(desk().bench.given(request.args["label"])))


@api.post("/labels")
def enter_label() -> Response:
    entry = body(_Entry)
    desk().bench.enter(entry.label, entry.frame, entry.text)
    return answer({"revision": _labels_revision()})


@api.post("/labels/add")
def add_label() -> Response:
    return answer({"label": desk().bench.book.add_name(body(_Named).label)})


@api.post("/labels/remove")
def remove_label() -> Response:
    desk().bench.book.remove_name(body(_Named).label)
    return answer({})


@api.post("/labels/save")
def save_labels() -> Response:
    source = desk().source
    if not isinstance(source, Recorded):
        raise InputError("only a recording has an index.csv; a station's labels are saved already")
    copy = source.save(desk().bench)
    return answer({"text": f"Saved. The old file is {copy.name}." if copy else "Saved."})


@api.post("/commands")
def command() -> Response:
    return answer({"id": desk().station.command(_typed_command())})


def _typed_command() -> Command:
    """YAML is checked here, since the rover's refusal would take a pass to come back."""
    typed = body(dict[str, Any])
    if typed.get("type") == "StartPass":
        return StartPass(parse_size(typed.get("budget", "")))
    if typed.get("type") == "ChangeContacts":
        if (contacts := body(ChangeContacts)).yaml:
            parse_schedule(contacts.yaml, "the contact plan", rate=_ANY_RATE_BIT_S, lead_s=0)
        return contacts
    order: Command = body(SchedulerCommand)  # type: ignore[arg-type]
    if isinstance(order, ChangeScheduler):
        convert(parse_yaml(order.yaml, "the settings"), SchedulerSettings, "the settings")
    return order


@api.post("/retrain")
def retrain() -> Response:
    desk().trial = retraining.try_retraining(*desk().bench.everything())
    return answer({})


@api.post("/uplink")
def uplink() -> Response:
    """The page names the model that it showed, so that another tab's is not sent in its place."""
    trial = desk().trial
    if trial is None or trial.model.id != body(dict[str, str]).get("id"):
        raise InputError("that model is no longer the latest; retrain, and look at the result")
    desk().trial = replace(trial, command=desk().station.uplink(trial.model))
    return answer({})
