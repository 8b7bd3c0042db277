"""What one page works on, and how its handlers read requests and answer them."""

from dataclasses import dataclass
from typing import TypeVar

import msgspec
from flask import Response, current_app, request

from postcard.errors import InputError
from postcard_ground.page.parts import to_json
from postcard_ground.recorded import Recorded
from postcard_ground.retraining import Trial
from postcard_ground.station import Station
from postcard_ground.workbench import Workbench

T = TypeVar("T")


@dataclass
class Desk:
    """A station's folder or a recording. `trial` is the latest retraining."""

    bench: Workbench
    source: Station | Recorded
    trial: Trial | None = None

    @property
    def station(self) -> Station:
        if not isinstance(self.source, Station):
            raise InputError("a recording has no rover; this needs a station's folder")
        return self.source


def desk() -> Desk:
    found: Desk = current_app.extensions["desk"]
    return found


def body(kind: type[T]) -> T:
    """The request's JSON, checked. No form on another site can send that type."""
    try:
        return msgspec.convert(request.get_json(), kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("`$.", "`")) from error


def answer(part: object) -> Response:
    return Response(to_json(part), mimetype="application/json")
