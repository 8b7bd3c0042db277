"""Files that hold one frame each, and what their names and tags say of when and where."""

import io
import math
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import PIL.Image
from msgspec.structs import replace
from PIL.ExifTags import GPS, IFD, Base

from postcard.bus.wire import MAX_PAYLOAD_BYTES
from postcard.camera.odometry import Odometer
from postcard.capture import Capture, Pose, Unreadable
from postcard.cells import parse_time
from postcard.errors import InputError
from postcard.imaging import Image, decode
from postcard_drivers.recordings import pds
from postcard_drivers.recordings.missions import MissionCapture, SiteChain, parse_product_name
from postcard_drivers.recordings.recording import Frames

SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .tif .tiff .pgm .ppm .pnm .bmp .webp .gif .jp2 .avif".split()  # noqa: SIM905
)
_STAMP = re.compile(r"(1\d{9})(?:\.(\d+)|(\d{9}))")


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key under which frame2 precedes frame10."""
    parts = re.split(r"([0-9]+)", name.lower())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], name


def list_stills(folder: Path) -> list[str]:
    """Images and archive products in natural order, a product once however many files it has."""
    files = [path for path in folder.iterdir() if path.name[0] != "." and not path.is_dir()]
    data = {path.stem.lower(): path for path in files if path.suffix.lower() in pds.DATA_SUFFIXES}
    images = [p for p in files if p.suffix.lower() in SUFFIXES and p.stem.lower() not in data]
    listed = data.keys() | {path.stem.lower() for path in images}
    labels = [path for path in files if path.stem.lower() not in listed and pds.is_label(path)]
    labelled = {name for label in labels for name in pds.files_named_in(label)}
    others = [path for path in (*images, *data.values()) if path.name.lower() not in labelled]
    return sorted((path.name for path in (*others, *labels)), key=natural_order)


def read_file(path: Path, name: str) -> Capture | Unreadable:
    """One frame. An ordinary image stays as the file's bytes, undecoded and so unchecked."""
    try:
        if not path.is_file():
            return Unreadable(name, "there is no such file")
        if path.stat().st_size > MAX_PAYLOAD_BYTES:
            return Unreadable(name, "larger than 128 MB; crop it or scale it down")
        if path.suffix.lower() not in SUFFIXES and pds.is_product(path):
            return pds.read_product(path, name)
        return Capture(Image(path.read_bytes()), name=name)
    except (OSError, InputError) as error:
        if isinstance(error.__cause__, ImportError):  # a missing extra is no fault of this frame
            raise
        return Unreadable(name, getattr(error, "strerror", None) or str(error))


def verified(frame: Capture | Unreadable) -> Capture | Unreadable:
    """The frame, if it decodes."""
    try:
        if isinstance(frame, Capture):
            decode(frame.image)
    except InputError as error:
        return Unreadable(frame.name, str(error))
    return frame


def read_stills(files: Iterable[tuple[Path, str]]) -> Frames:
    """Frames with the time and position that the files themselves give."""
    satellites, sites = Odometer(), SiteChain()
    for path, name in files:
        frame = read_file(path, name)
        if isinstance(frame, Capture) and frame.image.encoding == "file":
            frame = _with_tags(frame, path.stem, satellites)
        yield sites.place(frame) if isinstance(frame, MissionCapture) else frame


def _with_tags(frame: Capture, stem: str, satellites: Odometer) -> Capture:
    if product := parse_product_name(stem):
        return MissionCapture(frame.image, product.clock_s, Pose(), frame.name, product.stop)
    tags, gps = _exif(frame.image.data)
    time_s, pose = _exif_time(tags), Pose()
    if stamp := _STAMP.fullmatch(stem):
        time_s = float(f"{stamp[1]}.{stamp[2] or stamp[3]}")
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        lat = _degrees(gps[GPS.GPSLatitude], gps.get(GPS.GPSLatitudeRef))
        lon = _degrees(gps[GPS.GPSLongitude], gps.get(GPS.GPSLongitudeRef))
        heading_deg = float(gps.get(GPS.GPSImgDirection, math.nan))
        if math.isfinite(lat + lon) and (lat or lon):
            pose = satellites.fix(lat, lon, heading_deg if math.isfinite(heading_deg) else None)
    return replace(frame, time_s=time_s, pose=pose)


def _exif(data: bytes) -> tuple[dict[int, Any], dict[int, Any]]:
    """The camera's tags and the GPS tags."""
    head = data[:65536]
    if data[:2] in (b"II", b"MM") or b"Exif\0" in head or b"eXIf" in head:
        # Damaged tags raise many kinds of error, and are no reason to lose the picture.
        with suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exif = PIL.Image.open(io.BytesIO(data), formats=("JPEG", "TIFF", "PNG")).getexif()
            return {**exif, **exif.get_ifd(IFD.Exif)}, exif.get_ifd(IFD.GPSInfo)
    return {}, {}


def _exif_time(tags: dict[int, Any]) -> float | None:
    def tag(original: int, modified: int) -> str:
        return str(tags.get(original) or tags.get(modified) or "").strip("\0 :")

    fraction = tag(Base.SubsecTimeOriginal, Base.SubsecTime)
    try:
        return parse_time(
            tag(Base.DateTimeOriginal, Base.DateTime)
            + (f".{fraction}" if fraction.isdecimal() else "")
            + tag(Base.OffsetTimeOriginal, Base.OffsetTime)
        )
    except ValueError:
        return None


def _degrees(sexagesimal: Iterable[float], hemisphere: object) -> float:
    degrees = math.fsum(float(part) / 60**place for place, part in enumerate(sexagesimal))
    return -degrees if str(hemisphere).upper().startswith(("S", "W")) else degrees
