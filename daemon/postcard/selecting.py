"""Selection from a CSV file: the functions behind `postcard select`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from postcard.attributes_csv import open_attributes, refuse_cells, whole_numbers
from postcard.errors import InputError
from postcard.science.covariance import Covariance, Factor, Floats, Indices, Term
from postcard.science.request import Request, Selection
from postcard.science.selection import MAX_FRAMES, select
from postcard.tables import Table, read_table
from postcard.units import format_size

NOISE_RANGE = (1e-8, 1e8)
MAX_COLUMNS = 4096
_MOST_LENGTH_SCALES = 1e15


@dataclass(frozen=True)
class Chosen:
    """A selection, whose indices are rows of `frame`, `files` and `size_bytes` (0 if unknown)."""

    selection: Selection
    frame: Indices
    files: list[str]
    size_bytes: Indices

    @property
    def frames(self) -> list[int]:
        """The numbers of the chosen frames, rising."""
        return sorted(int(self.frame[pick.index]) for pick in self.selection.picks)


def select_attributes(
    path: Path,
    *,
    frames: int | None = None,
    budget_bytes: int | None = None,
    model: str | Path | None = None,
) -> Chosen:
    """Choose a number of frames, or a budget's worth, from what `postcard describe` wrote."""
    # The model brings scipy, which would double the start-up time of `select_columns`.
    from postcard.science.choice import choose

    loaded, attributes, files = open_attributes(path, model)
    request = _request(path, attributes.frame, attributes.size_bytes, frames, budget_bytes)
    selection = choose(loaded, attributes, request)
    if not selection.picks:
        raise InputError(f"{path}: no usable frame fits {format_size(request.budget)}; allow more")
    return Chosen(selection, attributes.frame, files, attributes.size_bytes)


def select_columns(
    path: Path,
    columns: Sequence[str],
    length_scales: Sequence[float],
    noise: float = 0.1,
    *,
    frames: int | None = None,
    budget_bytes: int | None = None,
) -> Chosen:
    """Choose by mutual information alone, under exp(−½ Σ (Δ/length)²) + noise·I.

    There is a length scale for each column, or one for all. Frames are numbered by the file's
    `frame` column, or by row from 0 if it has none.
    """
    if not 0 < len(columns) <= MAX_COLUMNS:
        raise InputError(f"{path}: name from 1 to {MAX_COLUMNS} columns")
    if len(length_scales) not in (1, len(columns)) or not all(at > 0 for at in length_scales):
        raise InputError(f"{path}: give a length scale above 0 for each of {', '.join(columns)}")
    if not NOISE_RANGE[0] <= noise <= NOISE_RANGE[1]:
        raise InputError(f"{path}: noise is {noise:g}; give a variance from 1e-8 to 1e8, like 0.1")
    table = read_table(path, columns)
    if not len(table):
        raise InputError(f"{path} has no rows below its header; add a row for each frame")
    frame = _frame_numbers(table)
    order = np.argsort(frame, kind="stable")
    lengths = np.broadcast_to(length_scales, len(columns)).tolist()
    axes = [_axis(table, name, length) for name, length in zip(columns, lengths, strict=True)]
    term = Term(np.ones(len(table)), (Factor("gaussian", np.column_stack(axes)[order]),))
    sizes = np.zeros(len(table), np.int64)
    if budget_bytes is not None:
        sizes = whole_numbers(table, "bytes", 0)[order]
    request = _request(path, frame[order], sizes, frames, budget_bytes)
    selection = select(Covariance((term,), np.full(len(table), float(noise))), request)
    files = table.text("file")
    return Chosen(selection, frame[order], [files[row] for row in order], sizes)


def _frame_numbers(table: Table) -> Indices:
    """The `frame` column if it holds a different whole number on each row, else the row's place."""
    cells = [cell.removesuffix(".0") for cell in table.text("frame")]
    if not any(cell.isdecimal() for cell in cells):
        return np.arange(len(table))
    frame = whole_numbers(table, "frame")
    repeated = np.ones(len(frame), bool)
    repeated[np.unique(frame, return_index=True)[1]] = False
    refuse_cells(
        table, "frame", repeated, "an earlier row has that number, so renumber one of them"
    )
    return frame


def _axis(table: Table, name: str, length: float) -> Floats:
    """A column in length scales, measured from its median so that timestamps keep their digits."""
    values = table.numbers(name)
    refuse_cells(table, name, ~np.isfinite(values), "write a number there, or remove the row")
    median = np.sort(values)[len(values) // 2]  # np.median would import numpy.ma
    with np.errstate(over="ignore", invalid="ignore"):
        axis: Floats = (values - median) / length
    refuse_cells(
        table, name, ~(np.abs(axis) < _MOST_LENGTH_SCALES), "correct it, or lengthen its scale"
    )
    return axis


def _request(
    path: Path, frame: Indices, size_bytes: Indices, frames: int | None, budget_bytes: int | None
) -> Request:
    if len(frame) > MAX_FRAMES:
        raise InputError(f"{path} lists more than {MAX_FRAMES:,} frames; split it")
    if frames is not None and frames > 0 and budget_bytes is None:
        return Request(frames, np.ones(len(frame), np.int64))
    if frames is not None or budget_bytes is None:
        raise InputError(f"{path}: ask for either a number of frames, from 1 up, or a budget")
    if not size_bytes.all():
        raise InputError(
            f"{path} gives no size for frame {frame[size_bytes.argmin()]}; "
            "fill in the bytes column, or use --frames"
        )
    if budget_bytes < size_bytes.min():
        raise InputError(
            f"{path}: a budget of {format_size(budget_bytes)} is too small for one frame; "
            f"allow at least {size_bytes.min()} bytes"
        )
    return Request(budget_bytes, size_bytes)
