"""`postcard skyline`: the sky's lower edge in one picture."""

import math
from pathlib import Path

import click

from postcard.errors import InputError
from postcard.terminal import PATH, json_option, show


@click.command()
@click.argument("image", type=PATH)
@click.option("--draw", type=PATH, help="Write the picture with its skyline, as PNG.")
@json_option
def skyline(image: Path, draw: Path | None, as_json: bool) -> None:
    """Find the sky's lower edge in IMAGE: a frame or a panorama, in colour or grey."""
    from postcard_drivers.skylines import draw_skyline, read_skyline

    if draw and draw.exists() and draw.samefile(image):
        raise InputError(f"{draw} is the picture itself; give --draw another name")
    pixels, found = read_skyline(image)
    if draw:
        draw_skyline(pixels, found, draw)
    rows = [None if math.isnan(row) else round(row, 2) for row in found.rows.tolist()]
    seen = [row for row in rows if row is not None]
    text = f"No skyline in {image}"
    if seen:
        text = (
            f"Skyline in {len(seen)} of {len(rows)} columns, between rows {min(seen):.0f} and "
            f"{max(seen):.0f}, with mean confidence {found.confidence.sum() / len(seen):.2f}"
        )
    show({"rows": rows, "confidence": found.confidence.round(3).tolist()}, text, as_json)
