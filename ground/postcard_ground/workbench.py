"""Frames and labels together, and what follows from them, each worked out once.

The science is imported where it is used: a report without labels should not wait for it.
"""

import functools
import threading
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from postcard.errors import InputError
from postcard.models.files import load_model
from postcard.science.attributes import Attributes
from postcard_ground.holdings import Holdings, Snapshot
from postcard_ground.labels import LabelBook, parse_value

if TYPE_CHECKING:
    from postcard.science.reconstruction import Estimate, Reconstructor

OUTLINE_ROWS = 3000
"""A few for each pixel of the strip."""


@dataclass(frozen=True, eq=False)
class Given:
    """One label's values, at rising rows of a snapshot."""

    snapshot: Snapshot
    label: str
    rows: NDArray[np.int64]
    values: NDArray[np.float64]

    @property
    def frames(self) -> NDArray[np.int64]:
        return self.snapshot.survey.attributes.frame[self.rows]

    @property
    def has_estimate(self) -> bool:
        """A model that was trained on the label needs no values to start from."""
        trained = self.label in self.snapshot.survey.model.labels
        return bool(len(self.rows) or (trained and len(self.snapshot.picture)))

    def by_row(self) -> NDArray[np.float64]:
        """A value for every row of the snapshot, NaN where none was given."""
        column = np.full(len(self.snapshot.picture), np.nan)
        column[self.rows] = self.values
        return column

    @functools.cached_property
    def estimate(self) -> "Estimate":
        from postcard.science.reconstruction import Estimate

        if len(self.rows) == len(self.snapshot.picture):
            return Estimate(self.values, np.zeros(len(self.rows)), self.values, self.values)
        return _reconstructor(self.snapshot, self.label).estimate(self.rows, self.values)

    @property
    def needs_outline(self) -> bool:
        count = len(self.snapshot.picture)
        return count > 2 * OUTLINE_ROWS and len(self.rows) < count

    @functools.cached_property
    def outline(self) -> "Estimate":
        """The estimate at the labelled rows and at evenly spread ones, joined by straight lines.

        Its cost hardly grows with the traverse, so the page can draw it after each label.
        """
        from postcard.science.reconstruction import Estimate

        every = np.arange(len(self.snapshot.picture))
        some = np.union1d(np.linspace(0, every[-1], OUTLINE_ROWS).astype(np.int64), self.rows)
        reconstructor = _reconstructor(self.snapshot, self.label).take(some)
        found = reconstructor.estimate(np.searchsorted(some, self.rows), self.values)
        return Estimate(*(np.interp(every, some, column) for column in vars(found).values()))


class Workbench:
    """Threads may share one."""

    def __init__(self, holdings: Holdings, book: LabelBook) -> None:
        self.holdings = holdings
        self.book = book
        self._lock = threading.RLock()
        self._snapshot = holdings.snapshot()
        self._given: dict[str, Given] = {}
        self.stand_ins = functools.lru_cache(1)(_stand_ins)
        self.suggestion = functools.lru_cache(4)(_suggestion)
        self._rows_by_key = functools.lru_cache(1)(_rows_by_key)

    def unchanging(self) -> AbstractContextManager[object]:
        """Within this, other threads enter no label."""
        return self._lock

    def snapshot(self) -> Snapshot:
        with self._lock:
            if self._snapshot.revision != self.holdings.revision():
                self._snapshot = self.holdings.snapshot()
            return self._snapshot

    def label_names(self) -> list[str]:
        """Those that came with the frames, those that the model knows, and those named here."""
        snapshot = self.snapshot()
        names = *snapshot.labels, *snapshot.survey.model.labels, *self.book.names()
        return list(dict.fromkeys(names))

    def everything(self) -> tuple[Snapshot, list[Given]]:
        """A snapshot, and every label on it."""
        with self._lock:
            snapshot = self.snapshot()
            return snapshot, [self._gather(snapshot, label) for label in self.label_names()]

    def given(self, label: str) -> Given:
        if label not in self.label_names():
            raise InputError(f"there is no label {label!r:.80}; name it first")
        with self._lock:
            return self._gather(self.snapshot(), label)

    def enter(self, label: str, frame: int, text: str) -> None:
        """Label a picture, or withdraw its label with empty text. Durable on return."""
        snapshot = self.given(label).snapshot
        row = row_of(snapshot, frame)
        if row is None or row not in snapshot.keys:
            raise InputError(f"frame {frame} has no picture here; request it, then label it")
        with self._lock:
            self.book.enter(label, snapshot.keys[row], parse_value(text))

    def _gather(self, snapshot: Snapshot, label: str) -> Given:
        values = np.full(len(snapshot.picture), np.nan)
        values[:] = snapshot.labels.get(label, np.nan)
        rows_by_key = self._rows_by_key(snapshot)
        for key, value in self.book.values(label).items():
            if key in rows_by_key:
                values[rows_by_key[key]] = np.nan if value is None else value
        rows = np.flatnonzero(np.isfinite(values))
        new, old = Given(snapshot, label, rows, values[rows]), self._given.get(label)
        if not old or not _same(old, new):
            self._given[label] = new
        return self._given[label]


def warm_up() -> None:
    """Load, and if need be compile, what the first label will need, before anyone waits for it."""
    from postcard.science.reconstruction import reconstruct

    model, frame = load_model(), np.arange(3)
    descriptor = np.zeros((3, len(model.columns)))
    ones = np.ones(3)
    attributes = Attributes(
        frame, 0 * frame, frame, ones, ones, ones, ones, ones, descriptor, model.id
    )
    reconstruct(model, attributes, "", frame[:1], np.ones(1))


def row_of(snapshot: Snapshot, frame: int) -> int | None:
    rows = np.flatnonzero(snapshot.survey.attributes.frame == frame)
    return int(rows[0]) if len(rows) else None


@functools.lru_cache(4)
def _reconstructor(snapshot: Snapshot, label: str) -> "Reconstructor":
    from postcard.science.reconstruction import Reconstructor

    return Reconstructor(snapshot.survey.model, snapshot.survey.attributes, label)


def _same(one: Given, other: Given) -> bool:
    return (
        one.snapshot is other.snapshot
        and np.array_equal(one.rows, other.rows)
        and np.array_equal(one.values, other.values)
    )


def _rows_by_key(snapshot: Snapshot) -> dict[str, int]:
    return {key: row for row, key in snapshot.keys.items()}


def _stand_ins(snapshot: Snapshot) -> NDArray[np.int64]:
    """For each row, the pictured row that best stands for it, or −1."""
    if snapshot.picture.all():
        return np.arange(len(snapshot.picture))
    from postcard.science.reconstruction import stand_ins

    survey = snapshot.survey
    return stand_ins(survey.model, survey.attributes, np.flatnonzero(snapshot.picture))


def _suggestion(given: Given, refused: frozenset[int]) -> int | None:
    """The frame to see next: one not sent nor refused or, in a recording, one not yet labelled."""
    from postcard.science.reconstruction import suggest

    snapshot, survey = given.snapshot, given.snapshot.survey
    unseen = snapshot.recording | (snapshot.picture == 0)
    unseen &= ~np.isin(survey.attributes.frame, list(refused))
    unseen[given.rows] = False
    if not unseen.any():
        return None
    row = suggest(survey.model, survey.attributes, given.label, given.rows, given.values, unseen)
    return None if row is None else int(survey.attributes.frame[row])
