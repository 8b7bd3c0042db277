"""attributes.csv: what is known of every frame, as `describe` writes it and users edit it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from postcard.errors import InputError
from postcard.models.files import SHIPPED, load_model
from postcard.science.attributes import Attributes
from postcard.science.model import Model
from postcard.tables import Table, read_table, write_table

MAX_WHOLE_NUMBER = 2**53
_MEASURED = ("time_s", "distance_m", "x_m", "y_m", "quality")


def write_attributes(
    path: Path, attributes: Attributes, model: Model, files: Sequence[str]
) -> None:
    columns = [
        attributes.frame.tolist(),
        files,
        attributes.size_bytes.tolist(),
        attributes.camera.tolist(),
        *(getattr(attributes, name).tolist() for name in _MEASURED),
        [attributes.model_id] * len(attributes),
        *attributes.descriptor.T.tolist(),
    ]
    header = ["frame", "file", "bytes", "camera", *_MEASURED, "model", *model.columns]
    write_table(path, header, zip(*columns, strict=True))


def open_attributes(path: Path, model: str | Path | None) -> tuple[Model, Attributes, list[str]]:
    """Read under the named model or, given none, under the shipped model that made the file.

    Returns that model, the attributes in frame order, and each frame's file name.
    """
    table = read_table(path, ["frame"])
    if model is None:
        makers = _makers(table)
        model = next((name for name in SHIPPED if load_model(name).id in makers), None)
    loaded = load_model(model)
    return loaded, *_parse(table, loaded)


def whole_numbers(table: Table, name: str, empty: float = np.nan) -> NDArray[np.int64]:
    """A column of counts, in which an empty cell stands for `empty` if that is given."""
    values = table.numbers(name)
    values[np.isnan(values)] = empty
    sound = (values >= 0) & (values <= MAX_WHOLE_NUMBER) & (values == np.floor(values))
    refuse_cells(table, name, ~sound, "write a whole number from 0 up")
    return values.astype(np.int64)


def refuse_cells(table: Table, name: str, wrong: NDArray[np.bool_], remedy: str) -> None:
    for row in np.flatnonzero(wrong)[:1]:
        cell = table.text(name)[row]
        raise InputError(f"{table.path}, line {table.lines[row]}: {name} is {cell!r}; {remedy}")


def _makers(table: Table) -> set[str]:
    return {cell.lower() for cell in table.text("model") if cell}


def _parse(table: Table, model: Model) -> tuple[Attributes, list[str]]:
    if not len(table):
        raise InputError(f"{table.path} lists no frames; make it with postcard describe")
    frame = whole_numbers(table, "frame")
    order = np.argsort(frame, kind="stable")
    repeated = np.zeros(len(frame), bool)
    repeated[order[1:]] = np.diff(frame[order]) == 0
    refuse_cells(table, "frame", repeated, "an earlier row has that number, so remove one of them")
    descriptor = _descriptor(table, model)
    time_s, distance_m, x_m, y_m, quality = (_finite(table, name) for name in _MEASURED)
    refuse_cells(table, "quality", (quality < 0) | (quality > 1), "write a number from 0 to 1")
    attributes = Attributes(
        frame,
        whole_numbers(table, "camera", 0),
        whole_numbers(table, "bytes", 0),
        time_s,
        distance_m,
        x_m,
        y_m,
        quality,
        descriptor,
        model.id,
    )
    files = table.text("file")
    return attributes.take(order), [files[row] for row in order]


def _finite(table: Table, name: str) -> NDArray[np.float64]:
    values = table.numbers(name)
    refuse_cells(table, name, np.abs(values) > 1e18, "write its real value or leave it empty")
    return values


def _descriptor(table: Table, model: Model) -> NDArray[np.float64]:
    for maker in sorted(_makers(table) - {model.id}):
        raise InputError(
            f"{table.path} was made under model {maker!r:.40}, not {model.name} ({model.id}); "
            "name that model with --model, or run postcard describe again"
        )
    missing = [name for name in model.columns if name not in table.columns]
    if 0 < len(missing) < len(model.columns):
        raise InputError(
            f"{table.path} lacks column {missing[0]} of model {model.name}; "
            "name the model that made it with --model, or run postcard describe again"
        )
    descriptor = np.column_stack([table.numbers(name) for name in model.columns])
    for name, values in zip(model.columns, descriptor.T, strict=True):
        refuse_cells(table, name, np.abs(values) > 127, "run postcard describe again")
    descriptor[np.isnan(descriptor).any(axis=1)] = np.nan
    return descriptor
