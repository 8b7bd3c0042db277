"""What every subcommand shares: option types, results on stdout and progress on stderr."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import click

from postcard.units import parse_duration, parse_length, parse_size

T = TypeVar("T")

PATH = click.Path(path_type=Path)
SIZE = click.types.FuncParamType(parse_size)
LENGTH = click.types.FuncParamType(parse_length)
DURATION = click.types.FuncParamType(parse_duration)
SIZE.name, LENGTH.name, DURATION.name = "size", "length", "duration"

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
model_option = click.option(
    "--model", help="A model file, or mars-navcam. Default: the built-in, label-free model."
)
topic_option = click.option("--topic", help="The image topic of a bag.")


def show(result: Mapping[str, object], text: str, as_json: bool) -> None:
    """Print a command's result, for a program or for a person."""
    click.echo(json.dumps(result, allow_nan=False) if as_json else text)


def warn(text: str) -> None:
    click.echo(text, err=True)


def progress(items: Iterable[T], doing: str, total: int | None = None) -> Iterator[T]:
    """Yield the items under a progress bar; into a log, write a line at each doubling instead."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(items, doing, total, console=Console(stderr=True), transient=True)
        return
    for done, item in enumerate(items, start=1):
        yield item
        if done >= 64 and done & (done - 1) == 0:
            warn(f"{doing}: {done}" + (f" of {total}" if total else ""))
