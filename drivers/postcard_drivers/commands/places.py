"""The options that `locate` and `map` share."""

import math
import re
from typing import Any

import click

from postcard.errors import InputError
from postcard.terminal import LENGTH

_DEGREES = r"([+-]?(?:\d+\.?\d*|\.\d+))\s*°?\s*"
_PLACE = re.compile(rf"\s*\(?\s*{_DEGREES}([NS]?)\s*[,; ]\s*{_DEGREES}([EW]?)\s*\)?\s*", re.I)


def parse_place(text: str) -> tuple[float, float]:
    """Latitude and longitude, from 46.5,8.6 or 4.6S 137.4E."""
    match = _PLACE.fullmatch(text.replace("−", "-")[:100])
    if match:
        lat = -abs(float(match[1])) if match[2].upper() == "S" else float(match[1])
        lon = -abs(float(match[3])) if match[4].upper() == "W" else float(match[3])
        if abs(lat) <= 90 and -180 <= lon <= 360:
            return lat, lon
    raise InputError(f"{text!r} is not a place; write latitude, then longitude, like 46.55,8.56")


def parse_numbers(text: str) -> tuple[float, ...]:
    try:
        numbers = tuple(float(part) for part in text.split(","))
    except ValueError:
        numbers = (math.nan,)
    if not all(map(math.isfinite, numbers)):
        raise InputError(f"{text!r} is not a list of numbers; write it like -30,0,30")
    return numbers


class Number(click.FloatRange):
    """A range that also refuses NaN."""

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number: float = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


PLACE = click.types.FuncParamType(parse_place)
NUMBERS = click.types.FuncParamType(parse_numbers)
PLACE.name, NUMBERS.name = "lat,lon", "a,b,..."

mast_option = click.option("--mast", type=LENGTH, help="The camera's height. Default: 2m.")
error_option = click.option(
    "--map-error", type=LENGTH, help="The map's height error (1σ). Default: from its cell size."
)
crs_option = click.option(
    "--crs", help="For a map that names no coordinate system: EPSG:CODE, earth, moon or mars."
)
