"""A recording on the page, before flight: every frame has its picture, and can be labelled."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from postcard.capture import Capture
from postcard.imaging import Image
from postcard.science.model import Model
from postcard.tables import write_table
from postcard_drivers.converting import convert
from postcard_drivers.describing import Described, describe
from postcard_drivers.recordings.datasets import open_dataset
from postcard_drivers.recordings.stills import list_stills, read_file
from postcard_drivers.recordings.traverse import PLACE_COLUMNS
from postcard_ground.holdings import Snapshot
from postcard_ground.index_labels import picture_keys, save_labels
from postcard_ground.merging import Survey
from postcard_ground.workbench import Workbench


class Recorded:
    """The frames of the traverse whose index is, or would be, `index`."""

    def __init__(self, title: str, index: Path, model: Model, described: Described) -> None:
        self.title = title
        self.index = index
        count, skipped = len(described.files), described.skipped
        self._snapshot = Snapshot(
            "0",
            Survey(model, described.attributes, [], np.ones(count, bool)),
            np.ones(count, np.int32),
            described.files,
            dict(enumerate(picture_keys(described.files))),
            described.labels,
            recording=True,
            warning=f"Unreadable frames left out: {len(skipped)}, such as {skipped[0].name} "
            f"({skipped[0].cause})."
            if skipped
            else "",
        )

    def revision(self) -> str:
        return self._snapshot.revision

    def snapshot(self) -> Snapshot:
        return self._snapshot

    def image(self, snapshot: Snapshot, row: int) -> Image | None:
        name = snapshot.files[row]
        for spelling in (name, name.replace("\\", "/")):
            if isinstance(frame := read_file(self.index.parent / spelling, name), Capture):
                return frame.image
        return None

    def unsaved(self, bench: Workbench) -> dict[str, dict[str, float | None]]:
        """The entries that index.csv does not hold yet."""
        keys = set(self._snapshot.keys.values())
        entries = {label: bench.book.values(label) for label in bench.label_names()}
        return {
            label: {key: values[key] for key in keys & values.keys()}
            for label, values in entries.items()
            if not keys.isdisjoint(values)
        }

    def save(self, bench: Workbench) -> Path | None:
        """Move the entries into index.csv. Returns the copy of the old file, if there was one."""
        with bench.unchanging():
            snapshot, all_given = bench.everything()
            existed = self.index.exists()
            if not existed:
                _write_index(self.index, snapshot)
            changes = self.unsaved(bench)
            copy = save_labels(self.index, changes)
            labels = {given.label: given.by_row() for given in all_given if given.label in changes}
            self._snapshot = replace(
                snapshot,
                revision=str(int(snapshot.revision) + 1),
                labels={**snapshot.labels, **labels},
            )
            bench.book.forget(changes)
        if not existed:
            copy.unlink()
        return copy if existed else None


def open_recording(source: Path, model: Model, topic: str | None, work: Path) -> Recorded:
    """Describe a recording. One whose frames are not files is first made a traverse, in `work`."""
    index = _own_index(source)
    if index is None:
        # A recording that has changed numbers its frames anew, so it gets a traverse of its own.
        files = (
            [path for path in source.rglob("*") if path.is_file()] if source.is_dir() else [source]
        )
        index = work / f"traverse-{sum(path.stat().st_size for path in files)}" / "index.csv"
        if not index.exists():
            convert(source, index.parent, topic=topic)
    described = describe(index if index.exists() else index.parent, model)
    return Recorded(source.resolve().name, index.absolute(), model, described)


def _own_index(source: Path) -> Path | None:
    """The index of a traverse, or the one that a bare folder of images would have."""
    if not source.is_dir():
        return source if source.suffix.lower() == ".csv" else None
    found = [path for path in source.iterdir() if path.name.lower() == "index.csv"]
    if found or (list_stills(source) and not open_dataset(source, None)):
        return found[0] if found else source / "index.csv"
    return None


def _write_index(index: Path, snapshot: Snapshot) -> None:
    places = [getattr(snapshot.survey.attributes, name).tolist() for name in PLACE_COLUMNS]
    write_table(index, ["file", *PLACE_COLUMNS], zip(snapshot.files, *places, strict=True))
