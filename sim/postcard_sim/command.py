"""`postcard sim`: write a simulated traverse."""

from pathlib import Path
from typing import Any

import click

from postcard.terminal import LENGTH, PATH, json_option, show


def _waypoint(text: str) -> tuple[float, float]:
    try:
        east_m, north_m = map(float, text.split(","))
    except ValueError:
        raise ValueError(f"{text!r} is not EAST,NORTH in metres; write it like 100,-20") from None
    return east_m, north_m


@click.command()
@click.option("--out", type=PATH, required=True, help="A new or empty folder.")
@click.option("--seed", type=int, help="Chooses the world. Default: 0.")
@click.option("--length", "length_m", type=LENGTH, help="Of the whole drive. Default: 250m.")
@click.option("--spacing", "spacing_m", type=LENGTH, help="Between frames. Default: 2m.")
@click.option("--speed", "speed_m_per_s", type=float, help="Metres a second. Default: 1.")
@click.option("--shadows", is_flag=True, help="A low sun behind casts the rover's shadow.")
@click.option("--slip", type=float, help="Odometry's excess, such as 0.05. Default: 0.")
@click.option("--route", type=click.Choice(["line", "loop"]), help="Default: line.")
@click.option("--laps", type=int, help="Times round a loop, or through the waypoints.")
@click.option("--heading", "heading_deg", type=float, help="At the start. Default: 90, east.")
@click.option(
    "--waypoint",
    "waypoints_m",
    type=_waypoint,
    multiple=True,
    metavar="EAST,NORTH",
    help="Metres from the start; repeat it. Replaces --route and --length.",
)
@click.option("--terrain", type=click.Choice(["plain", "mountains"]), help="Default: plain.")
@click.option("--map", "map_file", type=click.Path(), help="Heights to drive on, .npy or .npz.")
@click.option("--map-cell", "map_cell_m", type=LENGTH, help="The map's cell size.")
@click.option("--map-error", "map_error_m", type=LENGTH, help="World less map. Default: 3m.")
@click.option(
    "--panorama-every", "panorama_every_m", type=LENGTH, help="Also write panoramas and the map."
)
@json_option
def sim(out: Path, as_json: bool, **settings: Any) -> None:
    """Drive a simulated rover over basalt and sediment, and write a labelled traverse."""
    from postcard_sim.traverse import Drive, write_traverse

    drive = Drive(**{name: value for name, value in settings.items() if value is not None})
    frames = write_traverse(drive, out)
    show({"frames": frames, "folder": str(out)}, f"Wrote {frames} frames to {out}", as_json)
