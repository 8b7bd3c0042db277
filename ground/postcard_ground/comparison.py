"""Where two runs chose differently."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path

import msgspec

from postcard.bus.messages import Message, Plan
from postcard.config import Config
from postcard.errors import InputError
from postcard.recorder.channels import Setup
from postcard.recorder.files import read_recording, recording_files
from postcard.science.model import Model
from postcard_ground.archive import DATABASE, Archive
from postcard_ground.rerun import rerun

Picks = Mapping[int, list[int]]
"""The frames chosen in each pass."""


class PassDifference(msgspec.Struct, frozen=True):
    pass_number: int
    both: list[int]
    only_first: list[int]
    only_second: list[int]


def compare(
    first: Path,
    second: Path | None = None,
    *,
    model: Model | None = None,
    config: Config | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> list[PassDifference]:
    """Two runs, each a recording or a ground folder; or one recording against its own rerun."""
    ours = _picks(first, warn)
    if not ours:
        raise InputError(f"{first} holds no planned pass, so there is nothing to compare")
    theirs = (
        _picks(second, warn) if second else _planned(rerun(_read(first, warn), warn, model, config))
    )
    sets = [(n, set(ours.get(n, ())), set(theirs.get(n, ()))) for n in sorted({*ours, *theirs})]
    return [PassDifference(n, sorted(a & b), sorted(a - b), sorted(b - a)) for n, a, b in sets]


def _picks(path: Path, warn: Callable[[str], None]) -> Picks:
    if not (path / DATABASE).exists():
        return _planned(_read(path, warn))
    with closing(Archive(path)) as archive:
        return {m.pass_number: [note.frame for note in m.notes] for m in archive.manifests()}


def _planned(messages: Iterable[Message | Setup]) -> Picks:
    plans = (message for message in messages if isinstance(message, Plan))
    return {plan.pass_number: [choice.frame for choice in plan.choices] for plan in plans}


def _read(path: Path, warn: Callable[[str], None]) -> Iterator[Message | Setup]:
    files = recording_files(path)
    if not files:
        raise InputError(f"{path} holds no Postcard recording; make one with `replay --record`")
    return read_recording(files, lambda cut: warn(f"{cut} is cut short; using what it holds"))
