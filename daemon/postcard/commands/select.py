"""`postcard select`: choose frames from a CSV file."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from postcard.errors import InputError
from postcard.terminal import PATH, SIZE, json_option, model_option, show

if TYPE_CHECKING:
    from postcard.selecting import Chosen

_RUNS_SHOWN = 4


@click.command()
@click.argument("table", type=PATH)
@click.option("--frames", type=click.IntRange(min=1), help="How many frames to choose.")
@click.option("--budget", type=SIZE, help="Choose as many as fit this size, such as 120kB.")
@model_option
@click.option("--columns", help="Use these columns of any CSV file, such as distance_m,slope.")
@click.option("--length-scales", help="How far each column must change to matter, such as 60,1.")
@click.option(
    "--noise", type=float, help="Noise variance with --columns, the signal's being 1. Default: 0.1."
)
@json_option
def select(
    table: Path,
    frames: int | None,
    budget: int | None,
    model: str | None,
    columns: str | None,
    length_scales: str | None,
    noise: float | None,
    as_json: bool,
) -> None:
    """Choose the frames that say most about the rest.

    TABLE is an attributes.csv from `postcard describe` or, with --columns, any CSV file.
    """
    if (frames is None) == (budget is None):
        raise InputError(f"{table}: give either --frames N or --budget SIZE")
    if columns is None and (length_scales is not None or noise is not None):
        raise InputError(f"{table}: --length-scales and --noise need --columns; name the columns")
    if columns is not None and model is not None:
        raise InputError(f"{table}: --columns takes the place of --model; give one of them")
    from postcard.selecting import select_attributes, select_columns

    if columns is None:
        chosen = select_attributes(table, frames=frames, budget_bytes=budget, model=model)
    else:
        names = [name.strip() for name in re.split("[,;]", columns) if name.strip()]
        chosen = select_columns(
            table,
            names,
            _lengths(table, length_scales or ""),
            0.1 if noise is None else noise,
            frames=frames,
            budget_bytes=budget,
        )
    show(_result(chosen), _text(chosen), as_json)


def _lengths(table: Path, text: str) -> list[float]:
    try:
        return [float(part) for part in re.findall(r"[^,;\s]+", text)]
    except ValueError:
        raise InputError(
            f"{table}: --length-scales is {text!r}; write plain numbers in the columns' own "
            "units, like 60,1"
        ) from None


def _result(chosen: "Chosen") -> dict[str, object]:
    picks = [
        {
            "frame": int(chosen.frame[pick.index]),
            "file": chosen.files[pick.index] or None,
            "bytes": int(chosen.size_bytes[pick.index]) or None,
            "gain_nats": pick.gain_nats,
            "novel": pick.novel,
            "stands_for": chosen.frame[pick.stands_for].tolist(),
        }
        for pick in chosen.selection.picks
    ]
    return {
        "frames": chosen.frames,
        "information_nats": chosen.selection.information_nats,
        "exact": chosen.selection.exact,
        "picks": picks,
    }


def _text(chosen: "Chosen") -> str:
    selection = chosen.selection
    lines = [f"{'frame':>7} {'nats':>7}  reason"]
    for pick in selection.picks:
        others = chosen.frame[pick.stands_for[pick.stands_for != pick.index]].tolist()
        reason = f"stands for {len(others)} more: {_runs(others)}" if others else "stands alone"
        file = "".join(filter(str.isprintable, chosen.files[pick.index]))
        lines.append(
            f"{chosen.frame[pick.index]:>7} {pick.gain_nats:>7.3f}  "
            f"{'unlike the rest; ' * pick.novel}{reason}{f'  ({file})' * bool(file)}"
        )
    spent = sum(int(chosen.size_bytes[pick.index]) for pick in selection.picks)
    size = f", {spent:,} bytes" if spent else ""
    nats = f"{'' if selection.exact else 'about '}{selection.information_nats:.3f} nats"
    lines.append(f"{len(selection.picks)} of {len(chosen.frame)} frames{size}: {nats} on the rest")
    return "\n".join(lines)


def _runs(frames: list[int]) -> str:
    """Rising numbers as ranges, like 3-7, 9, 12-15."""
    present = set(frames)
    firsts = [frame for frame in frames if frame - 1 not in present]
    lasts = [frame for frame in frames if frame + 1 not in present]
    runs = [f"{a}-{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True)]
    return ", ".join(runs[:_RUNS_SHOWN]) + ", ..." * (len(runs) > _RUNS_SHOWN)
