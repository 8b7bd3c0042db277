"""From labels.csv to estimate.csv."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from postcard.attributes_csv import open_attributes, refuse_cells, whole_numbers
from postcard.errors import InputError
from postcard.science.attributes import Attributes
from postcard.science.covariance import Floats, Indices
from postcard.science.reconstruction import MAX_LABELS, Estimate, reconstruct
from postcard.science.request import Mask
from postcard.tables import Table, column_name, read_table, write_table
from postcard_drivers.outputs import check_output
from postcard_ground.labels import ESTIMATE_SUFFIXES


def read_labels(path: Path, attributes: Attributes) -> dict[str, tuple[Indices, Floats]]:
    """For each label column, the rows of the attributes that it labels, and their values."""
    table = read_table(path, ["frame"])
    names = [name for name in table.columns if name == "label" or name.startswith("label_")]
    if not names:
        raise InputError(f"{path} has no label column; name one label, or label_NAME")
    for name in {name + suffix for name in names for suffix in ESTIMATE_SUFFIXES[1:]} & {*names}:
        raise InputError(
            f"{path}: the estimate needs the name {name} for itself; rename that column"
        )
    frames = whole_numbers(table, "frame")
    rows = np.searchsorted(attributes.frame, frames).clip(max=len(attributes) - 1)
    listed = attributes.frame[rows] == frames
    return {_as_given(table, name): _column(table, name, rows, listed) for name in names}


def estimate_columns(estimates: Mapping[str, Estimate]) -> dict[str, Floats]:
    """The columns of estimate.csv that follow `frame`."""
    return {
        label + suffix: column
        for label, each in estimates.items()
        for suffix, column in zip(
            ESTIMATE_SUFFIXES, (each.mean, each.sd, each.low_90, each.high_90), strict=True
        )
    }


def write_estimates(path: Path, attributes: Attributes, estimates: Mapping[str, Estimate]) -> None:
    columns = {"frame": attributes.frame, **estimate_columns(estimates)}
    write_table(path, list(columns), zip(*(one.tolist() for one in columns.values()), strict=True))


def reconstruct_files(
    attributes_csv: Path, labels_csv: Path, out: Path, model: str | Path | None = None
) -> dict[str, Estimate]:
    """Estimate every label column for every frame, and write the result."""
    check_output(out, (attributes_csv, labels_csv, model), b"frame,label")
    loaded, attributes, _ = open_attributes(attributes_csv, model)
    labels = read_labels(labels_csv, attributes)
    trained = any(column_name(name) in loaded.labels for name in labels)
    if not trained and not any(len(rows) for rows, _ in labels.values()):
        raise InputError(f"{labels_csv} labels no frame; fill in a label for at least one")
    estimates = {
        name: reconstruct(loaded, attributes, column_name(name), *given)
        for name, given in labels.items()
    }
    write_estimates(out, attributes, estimates)
    return estimates


def _as_given(table: Table, name: str) -> str:
    """The NAME of label_NAME is the user's own, so label_CaCO3 keeps its capitals."""
    heading = table.headings[name]
    return heading if heading.startswith("label_") else name


def _column(table: Table, name: str, rows: Indices, listed: Mask) -> tuple[Indices, Floats]:
    values = table.numbers(name)
    given = ~np.isnan(values)
    refuse_cells(table, name, np.abs(values) > 1e18, "write its real value or leave it empty")
    refuse_cells(table, "frame", given & ~listed, "the attributes list no such frame, so check it")
    distinct, first, which = np.unique(rows[given], return_index=True, return_inverse=True)
    kept = values[given][first]
    differs = np.zeros(len(values), bool)
    differs[given] = values[given] != kept[which]
    refuse_cells(table, name, differs, "an earlier row gives that frame another value, so keep one")
    if len(distinct) > MAX_LABELS:
        raise InputError(f"{table.path} has over {MAX_LABELS} values of {name}; split the traverse")
    return distinct, kept
