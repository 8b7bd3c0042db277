"""Keeping the state folder under its quota and the disk above its floor."""

import os
import shutil
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from postcard.config import StoreSettings
from postcard.science.model import LEVELS_PER_UNIT
from postcard.state import StateFolder
from postcard.store.catalogue import Catalogue
from postcard.store.rows import Rows, read_rows

ERASABLE = (
    "disk_bytes > 0 AND NOT pinned AND frame NOT IN"
    " (SELECT source FROM in_flight UNION ALL SELECT source FROM requests)"
)

_SLACK = 0.03
"""Each eviction frees this share more than it must, so that few are needed."""
_GROWTH_BYTES = 2_000_000
"""Room left for the journals and the outbox to grow between two looks."""
_CHANGE_PER_FRAME = 0.02
"""Squared descriptor change that one step along the traverse is worth, however alike it looks."""


class Space:
    """Makes room for new frames."""

    def __init__(self, catalogue: Catalogue, settings: StoreSettings) -> None:
        self._catalogue = catalogue
        self._settings = settings
        self._ceiling = 0
        self._below_floor = False

    def used_bytes(self) -> int:
        return self._catalogue.counts().get("frame_bytes", 0) + _other_bytes(self._catalogue.state)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._catalogue.state.root).free

    def make_room(self, incoming_bytes: int) -> tuple[list[int], bool]:
        """Evict what is needed. Returns the frames evicted, and whether there is room now.

        When something else fills the disk the store stops growing, but it does not empty itself
        for the other's sake. On a disk so full that the new frames might not be written anyway,
        it gives up only what the ground has.
        """
        used = self.used_bytes()
        quota = self._settings.quota - min(_GROWTH_BYTES, self._settings.quota // 10)
        free = self.free_bytes()
        if above_floor := max(free - max(self._settings.free_floor, _GROWTH_BYTES), 0):
            self._ceiling = used + above_floor
        else:
            self._ceiling = self._ceiling if self._below_floor else used
        self._below_floor = not above_floor
        excess = used + incoming_bytes - min(quota, self._ceiling)
        if excess <= 0:
            return [], True
        with self._catalogue.transaction():
            wanted = excess + _SLACK * used
            victims, freed = _spent_frames(self._catalogue, wanted)
            if freed < wanted and free >= _GROWTH_BYTES:
                thinned, thinned_bytes = _thinned_frames(self._catalogue, wanted - freed)
                victims, freed = victims + thinned, freed + thinned_bytes
            if freed < excess:
                return [], False
            self._catalogue.erase(victims)
        self._catalogue.files.prune()
        return victims, True


def _other_bytes(state: StateFolder) -> int:
    """All but the frames' files. Their folders count, as ext4 never shrinks one that was full."""
    total = 0
    link = state.staging, state.outbox, state.acknowledged, state.queue, state.inbox
    for folder in (state.root, state.frames, state.models, state.damaged, *link):
        with suppress(FileNotFoundError), os.scandir(folder) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    total += entry.stat().st_blocks * 512
    return total


def _evictable(catalogue: Catalogue) -> str:
    """The newest file stays, so that a rebuilt catalogue never gives out a number twice."""
    return f"FROM frames INDEXED BY kept WHERE {ERASABLE} AND frame < {catalogue.last_frame}"


def _spent_frames(catalogue: Catalogue, wanted_bytes: float) -> tuple[list[int], int]:
    """Faulty frames, then those that the ground has; and their bytes."""
    victims, freed = [], 0
    for frame, size in catalogue.db.execute(
        f"SELECT frame, disk_bytes {_evictable(catalogue)}"
        " AND (fault > 0 OR delivery > 0) ORDER BY fault = 0, frame"
    ).fetchall():
        if freed < wanted_bytes:
            victims.append(frame)
            freed += size
    return victims, freed


def _thinned_frames(catalogue: Catalogue, wanted_bytes: float) -> tuple[list[int], int]:
    """The least informative of the unsent frames, lowest bin first; and their bytes."""
    model_id = catalogue.model_id
    query = "SELECT length(descriptor) FROM frames WHERE disk_bytes > 0 AND model_id = ?"
    columns = catalogue.value(query, model_id) or 1
    rows = read_rows(catalogue, model_id, columns, "disk_bytes > 0 AND fault = 0")
    frames = rows.attributes.frame
    unsent = catalogue.column(f"SELECT frame {_evictable(catalogue)} AND delivery = 0")
    thinned = least_informative(rows, np.isin(frames, unsent), wanted_bytes)
    return frames[thinned].tolist(), int(rows.disk_bytes[thinned].sum())


def least_informative(
    rows: Rows, candidates: NDArray[np.bool_], wanted_bytes: float
) -> NDArray[np.bool_]:
    """Thin the traverse where it changes least, never taking two neighbours on one judgement."""
    gone = np.zeros(len(candidates), bool)
    by_camera = np.argsort(rows.attributes.camera, kind="stable")
    while wanted_bytes > 0 and (left := candidates & ~gone).any():
        chain = by_camera[~gone[by_camera]]
        open_now = left[chain] & (rows.priority[chain] == rows.priority[left].min())
        loss = np.where(open_now, _loss(rows, chain), np.inf)
        rank = np.lexsort((np.arange(len(chain)) % 2, loss)).argsort()
        padded = np.pad(rank, 1, constant_values=len(chain))
        at = np.flatnonzero(open_now & (rank < padded[:-2]) & (rank < padded[2:]))
        cheap = at[rank[at] <= open_now.sum() // 10]
        taken = chain[cheap[np.argsort(rank[cheap])]]
        taken = taken[: np.searchsorted(rows.disk_bytes[taken].cumsum(), wanted_bytes) + 1]
        gone[taken] = True
        wanted_bytes -= rows.disk_bytes[taken].sum()
    return gone


def _loss(rows: Rows, chain: NDArray[np.int64]) -> NDArray[np.float64]:
    """Quality times a frame's variance given its two neighbours, for content that random-walks.

    With changes a and b to the neighbours, that variance is 1 / (1/a + 1/b).
    """
    attributes = rows.attributes
    change = np.mean((np.diff(attributes.descriptor[chain], axis=0) / LEVELS_PER_UNIT) ** 2, axis=1)
    change = np.where(np.isnan(change), np.where(rows.partner[chain[1:]], 0, 1), change)
    change += _CHANGE_PER_FRAME * np.abs(np.diff(attributes.frame[chain]))
    closeness = np.pad(np.where(np.diff(attributes.camera[chain]) == 0, 1 / change, 0), 1)
    quality = np.nan_to_num(attributes.quality[chain], nan=1.0) * ~rows.excluded[chain]
    loss: NDArray[np.float64] = quality / np.maximum(closeness[:-1] + closeness[1:], 1e-9)
    return loss
