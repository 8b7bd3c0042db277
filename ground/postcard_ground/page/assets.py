"""The files that make up the page, and pictures in a form that any browser shows."""

import io
from pathlib import Path

import PIL.Image

from postcard import ladder
from postcard.errors import InputError, require
from postcard.imaging import decode
from postcard_ground.holdings import Holdings, Snapshot
from postcard_ground.page.parts import legible

STATIC = Path(__file__).parent / "static"
TEMPLATES = Path(__file__).parent / "templates"
_JPEG_START = b"\xff\xd8\xff"
_JPEG_QUALITY = 88


def scripts(source: str) -> dict[str, Path]:
    """Each script by the name that others import it under. `source` is live or embedded."""
    files = {path.stem: path for path in sorted(STATIC.glob("*.js"))}
    sources = {name: files.pop(name) for name in ("live", "embedded")}
    return files | {"source": sources[source]}


def plotly_script() -> Path:
    return Path(require("plotly", "ground").__path__[0]) / "package_data" / "plotly.min.js"


def render(template: str, title: str, **values: object) -> str:
    jinja2 = require("jinja2", "ground")
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True)
    return str(templates.get_template(template).render(title=legible(title), **values))


def picture_jpeg(holdings: Holdings, snapshot: Snapshot, row: int, side_px: int) -> bytes | None:
    """A JPEG that is small enough is shown as it arrived. None if there is no readable picture."""
    image = holdings.image(snapshot, row)
    if image is None:
        return None
    try:
        as_it_is = image.encoding == "file" and image.data.startswith(_JPEG_START)
        if as_it_is and max(PIL.Image.open(io.BytesIO(image.data)).size) <= side_px:
            return image.data
        return ladder.encode(decode(image), ladder.Rung(side_px, "jpeg", _JPEG_QUALITY))
    except (InputError, OSError):
        return None
