"""Carries out accepted commands, once they are safely recorded."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from postcard.bus.commands import ActivateModel
from postcard.bus.events import EventCode
from postcard.bus.messages import Message, OpenPass, Order, Outcome
from postcard.durable import write_durably
from postcard.errors import InputError
from postcard.link.commanding import conclude
from postcard.link.contacts import Schedule, parse_schedule
from postcard.link.memory import Accepted, Journal, Report
from postcard.link.packets import Malformed
from postcard.link.settings import LinkSettings
from postcard.link.telecommands import (
    ChangeContacts,
    Part,
    StartPass,
    UploadModel,
    decode_command,
    encode_command,
)
from postcard.state import StateFolder

REPEAT_S = 1.0
MOST_UNPLANNED = 16

Publish = Callable[[Message], None]


class Executor:
    """The link's own commands run here. The scheduler's go to it one at a time, in order."""

    def __init__(
        self,
        journal: Journal,
        folder: StateFolder,
        settings: LinkSettings,
        publish: Publish,
        report: Report,
    ) -> None:
        self._journal, self._folder, self._settings = journal, folder, settings
        self._publish, self._report = publish, report
        self._memory, self._ledger = journal.memory, journal.memory.ledger
        self._recorded: set[int] = set()
        self._order_id: int | None = None
        self._repeat_at = 0.0
        self._configured = settings.schedule()
        self.schedule = self._configured
        try:
            self.schedule = self._parse(self._memory.contacts_yaml)
        except InputError as error:
            report(EventCode.BAD_SETTING, f"{error}; the config's plan applies")

    def _parse(self, text: str) -> Schedule:
        if not text.strip():
            return self._configured
        rate, lead = self._settings.rate_bit_s, self._settings.lead
        return parse_schedule(text, "the uplinked contact plan", rate, lead)

    def work(self, monotonic_s: float) -> None:
        accepted = self._ledger.accepted
        if accepted.keys() - self._recorded and self._journal.save(both=True):
            new = [command for command in accepted if command not in self._recorded]
            self._recorded = set(accepted)
            for command in new:
                try:
                    self._run(command, accepted[command])
                except (InputError, Malformed, OSError) as error:
                    self._conclude(command, False, str(error))
            self._journal.save(both=True)
        for command, entry in accepted.items():
            due = entry.order_id != self._order_id or monotonic_s >= self._repeat_at
            if due and command in self._recorded:
                order = decode_command(entry.data)
                assert not isinstance(order, StartPass | ChangeContacts | UploadModel | Part)
                self._publish(Order(id=entry.order_id, command=order))
                self._order_id, self._repeat_at = entry.order_id, monotonic_s + REPEAT_S
            break

    def _run(self, command: int, entry: Accepted) -> None:
        match decode_command(entry.data):
            case StartPass(budget_bytes):
                if len(self._memory.unplanned) >= MOST_UNPLANNED:
                    raise InputError("too many unplanned passes are waiting")
                self._memory.unplanned.append(OpenPass(budget_bytes=budget_bytes))
                self._conclude(command, True, "")
            case ChangeContacts(text):
                self.schedule = self._parse(text)
                self._memory.contacts_yaml = text
                self._conclude(command, True, "")
            case UploadModel(data):
                write_durably(self._upload(command), data)
                entry.data = encode_command(ActivateModel(self._upload(command).name))
            case Part():
                raise Malformed("a part cannot hold another part")

    def _upload(self, command: int) -> Path:
        return self._folder.inbox / f"upload-{command}.model"

    def take_outcome(self, outcome: Outcome) -> None:
        for command, entry in self._ledger.accepted.items():
            if entry.order_id == outcome.id:
                self._conclude(command, outcome.done, outcome.text)
                if self._journal.save(both=True):
                    with suppress(OSError):
                        self._upload(command).unlink()
                return

    def _conclude(self, command: int, done: bool, text: str) -> None:
        conclude(self._ledger, command, done, text)
        code = EventCode.COMMAND_DONE if done else EventCode.COMMAND_REFUSED
        self._report(code, f"command {command}" + (f": {text}" if text else ""))
