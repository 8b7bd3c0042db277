"""`postcard locate`."""

from pathlib import Path
from typing import Any

import click

from postcard.terminal import DURATION, LENGTH, PATH, json_option, show
from postcard_drivers.commands.places import (
    NUMBERS,
    PLACE,
    Number,
    crs_option,
    error_option,
    mast_option,
)


@click.command()
@click.argument("images", nargs=-1, required=True, type=PATH)
@click.option("--dem", type=PATH, required=True, help="An elevation map, or a table from `map`.")
@click.option("--near", type=PLACE, help="The middle of the search. A table has its own.")
@click.option("--radius", type=LENGTH, help="How far from there to search.")
@click.option("--prior", type=LENGTH, help="If --near comes from odometry, its error (1σ).")
@click.option("--focal-px", type=Number(0), help="The focal length, in pixels.")
@click.option("--distortion", type=NUMBERS, help="The lens's k1,k2,p1,p2,k3, as in OpenCV.")
@click.option("--centre-px", type=NUMBERS, help="The principal point: column,row.")
@click.option("--mast-angles", type=NUMBERS, help="For several frames, each one's turn in degrees.")
@click.option("--mast-pitch", type=Number(-90, 90), default=0.0, help="The mast's own pitch.")
@click.option(
    "--panorama", type=Number(1, 360), help="The picture is a strip this many degrees wide."
)
@click.option("--cylindrical", is_flag=True, help="The strip's rows are tangents, not angles.")
@click.option("--horizon-row", type=Number(-1e6, 1e6), help="Where elevation 0 lies in the strip.")
@click.option(
    "--heading", type=Number(-720, 720), help="Compass: degrees clockwise from true north."
)
@click.option("--pitch", type=Number(-90, 90), help="Tilt sensor: degrees, positive up.")
@click.option(
    "--roll", type=Number(-180, 180), help="Tilt sensor: degrees, positive right side down."
)
@click.option("--heading-sd", type=Number(0.01, 180), help="The compass's error. Default: 3.")
@click.option("--tilt-sd", type=Number(0.01, 15), help="The tilt sensor's error. Default: 0.5.")
@mast_option
@error_option
@crs_option
@click.option(
    "--likelihood",
    type=click.Choice(["skyline", "peaks"]),
    default="skyline",
    help="peaks screens the map by the paper's fixed-gap model.",
)
@click.option("--deadline", type=DURATION, help="Stop searching after this long.")
@click.option("--draw", type=PATH, help="Write the matched skyline and probability map as a PNG.")
@click.option("--save-skyline", type=PATH, help="Write the skyline, in a few hundred bytes.")
@json_option
def locate(images: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Find where pictures were taken from, by their skyline.

    IMAGES are one frame, several frames at known mast angles, a panorama, or a .skyline file.
    """
    from postcard_drivers.maps.photographs import Query, describe_location, locate_pictures, summary

    location, sighting = locate_pictures(images, Query(**options))
    show(summary(location, sighting), describe_location(location), as_json)
