"""The labels and what follows from them, as CSV files in the other commands' formats."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from postcard.attributes_csv import write_attributes
from postcard.tables import format_table
from postcard_ground.estimates import estimate_columns
from postcard_ground.holdings import Snapshot
from postcard_ground.workbench import Given


def estimated(all_given: Sequence[Given]) -> dict[str, NDArray[np.float64]]:
    return estimate_columns({each.label: each.estimate for each in all_given if each.has_estimate})


def attributes_csv(snapshot: Snapshot) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "attributes.csv"
        write_attributes(path, snapshot.survey.attributes, snapshot.survey.model, snapshot.files)
        return path.read_bytes()


def estimate_csv(snapshot: Snapshot, all_given: Sequence[Given]) -> bytes:
    return _csv({"frame": snapshot.survey.attributes.frame, **estimated(all_given)})


def labels_csv(snapshot: Snapshot, all_given: Sequence[Given]) -> bytes:
    used = [given for given in all_given if len(given.rows)]
    columns: dict[str, NDArray[Any]] = {"frame": snapshot.survey.attributes.frame}
    columns |= {given.label: given.by_row() for given in used}
    labelled = sorted({row for given in used for row in given.rows.tolist()})
    return _csv({name: column[labelled] for name, column in columns.items()})


def _csv(columns: Mapping[str, NDArray[Any]]) -> bytes:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return format_table(list(columns), rows)
