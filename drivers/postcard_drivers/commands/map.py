"""`postcard map`."""

from pathlib import Path

import click

from postcard.terminal import LENGTH, PATH, json_option, show
from postcard_drivers.commands.places import PLACE, crs_option, error_option, mast_option


@click.command("map")
@click.argument("dem", type=PATH)
@click.option("--near", type=PLACE, required=True, help="The middle of the area, and its origin.")
@click.option("--radius", type=LENGTH, required=True, help="How far from it the rover may be.")
@click.option("--out", type=PATH, required=True, help="The table file to write.")
@click.option("--cell", type=LENGTH, help="The table's spacing. Default: from map and radius.")
@click.option("--azimuths", default=360, help="720 suits lenses narrower than 30°. Default: 360.")
@mast_option
@error_option
@crs_option
@json_option
def build_map(
    dem: Path,
    near: tuple[float, float],
    radius: float,
    out: Path,
    cell: float | None,
    azimuths: int,
    mast: float | None,
    map_error: float | None,
    crs: str | None,
    as_json: bool,
) -> None:
    """Build the horizon table that a rover carries, from an elevation map."""
    from postcard.errors import InputError
    from postcard.map_file import write_map
    from postcard.units import format_size
    from postcard_drivers.maps.tables import table_from_dem

    if out.exists() and out.samefile(dem):
        raise InputError(f"{out} is the elevation map itself; give --out another name")
    table = table_from_dem(
        dem, near, radius, cell_m=cell, azimuths=azimuths, mast_m=mast, error_m=map_error, crs=crs
    )
    write_map(out, table)
    at, size_bytes, known = table.lattice, out.stat().st_size, float(table.known.mean())
    is_open = float((table.angles[table.known][::7] & 1).mean()) if known else 1.0
    result = {
        "rows": at.rows,
        "columns": at.columns,
        "cell_m": at.cell_m,
        "azimuths": azimuths,
        "bytes": size_bytes,
        "known_share": known,
        "open_share": is_open,
    }
    text = (
        f"{out}: {at.rows}×{at.columns} cells of {at.cell_m:.3g} m, {format_size(size_bytes)}. "
        f"{known:.0%} of the ground is known; unknown terrain could hide {is_open:.0%} of horizons."
    )
    show(result, text, as_json)
