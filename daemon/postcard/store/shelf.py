"""The models on board, and which one flies. Kept outside the catalogue, so as to outlive it."""

import msgspec

from postcard.durable import write_durably
from postcard.errors import InputError
from postcard.models.files import load_model, model_to_bytes
from postcard.science.model import Model
from postcard.state import StateFolder

NO_MODEL = "none"


class _Flying(msgspec.Struct, frozen=True):
    version: int = 1
    active: str = NO_MODEL
    previous: str = NO_MODEL
    configured: str = NO_MODEL
    order: int | None = None


class ModelShelf:
    def __init__(self, state: StateFolder) -> None:
        self._folder = state.models
        self._record = state.models / "flying.json"

    @property
    def active_id(self) -> str:
        return self._read().active

    def load(self, model_id: str) -> Model:
        if model_id == NO_MODEL:
            raise InputError("no model could be loaded; mend the config's `model`, or uplink one")
        return load_model(self._folder / f"{model_id}.model")

    def configure(self, name_or_path: str | None) -> None:
        """Fly the config's model, unless it is unchanged and the ground has chosen another."""
        model = load_model(name_or_path)
        flying = self._read()
        self._put(model)
        if model.id != flying.configured or not self._loads(flying.active):
            previous = flying.active if flying.active != model.id else flying.previous
            self._write(_Flying(active=model.id, previous=previous, configured=model.id))

    def activate(self, model: Model, order: int) -> None:
        """`order` names the command, so that running it again after a crash changes nothing."""
        flying = self._read()
        if order != flying.order and model.id != flying.active:
            self._put(model)
            self._write(_Flying(1, model.id, flying.active, flying.configured, order))

    def roll_back(self, order: int) -> None:
        flying = self._read()
        if order != flying.order:
            if flying.previous == NO_MODEL:
                raise InputError("no other model has flown, so there is none to roll back to")
            self.activate(self.load(flying.previous), order)

    def _loads(self, model_id: str) -> bool:
        try:
            self.load(model_id)
        except InputError:
            return False
        return True

    def _put(self, model: Model) -> None:
        if not self._loads(model.id):
            write_durably(self._folder / f"{model.id}.model", model_to_bytes(model))

    def _read(self) -> _Flying:
        try:
            return msgspec.json.decode(self._record.read_bytes(), type=_Flying)
        except (FileNotFoundError, ValueError):
            return _Flying()

    def _write(self, flying: _Flying) -> None:
        write_durably(self._record, msgspec.json.encode(flying))
        for path in self._folder.glob("*.model"):
            if path.stem not in (flying.active, flying.previous, flying.configured):
                path.unlink()
