"""Planetary archive products: PDS3 with attached or detached labels, PDS4, and plain VICAR."""

import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from postcard.capture import Pose
from postcard.errors import InputError, require
from postcard_drivers.pixels import from_samples
from postcard_drivers.recordings import vicar
from postcard_drivers.recordings.missions import MissionCapture, Stop, parse_product_name

DATA_SUFFIXES = frozenset({".img", ".vic", ".vicar"})
_LABEL_SUFFIXES = (".lbl", ".xml", ".lblx")
_LONGEST_LABEL_BYTES = 256_000
_SIGNS = re.compile(rb"\ALBLSIZE|(PDS|ODL)_VERSION_ID|\ACCSD|pds\.nasa\.gov/pds4")


class _Facts(NamedTuple):
    """A label's clock, motion counter and offset from the site (north, east), as it spells them."""

    clock: object
    counter: object
    offset: object


def _head(path: Path, size: int = 2048) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(size)
    return b""


def is_label(path: Path) -> bool:
    return path.suffix.lower() in _LABEL_SUFFIXES and bool(_SIGNS.search(_head(path)))


def is_product(path: Path) -> bool:
    return bool(_SIGNS.search(_head(path))) or _detached_label(path) is not None


def files_named_in(label: Path) -> list[str]:
    """The data files that a label points to, in lower case."""
    text = _head(label, _LONGEST_LABEL_BYTES).decode("latin-1").lower()
    return re.findall(r'(?:\^image\s*=[\s(]*"|<file_name>)([^"<]+)', text)


def _detached_label(path: Path) -> Path | None:
    names = (path.stem + suffix for suffix in _LABEL_SUFFIXES)
    spellings = (
        spelling
        for name in names
        for spelling in (name, name.lower(), name.upper(), path.stem + Path(name).suffix.upper())
    )
    return next(filter(is_label, map(path.with_name, spellings)), None)


def read_product(path: Path, name: str) -> MissionCapture:
    """The product's image as stored, neither scaled nor stretched."""
    label = path if is_label(path) else _detached_label(path)
    vicar_at = _vicar_start(path) if label is None else None
    if vicar_at is not None:
        samples, items = vicar.read_vicar(path.read_bytes()[vicar_at:])
        keys = ("SPACECRAFT_CLOCK_START_COUNT", "ROVER_MOTION_COUNTER")
        facts = _Facts(*map(items.get, (*keys, "ROVER_COORDINATE_SYSTEM.ORIGIN_OFFSET_VECTOR")))
    else:
        samples, facts = _read_with_pdr(label or path)
    named = parse_product_name(path.stem)
    clock, counter, offset = (_numbers(fact) for fact in facts)
    return MissionCapture(
        from_samples(samples),
        clock[0] if clock else named.clock_s if named else None,
        Pose(x_m=offset[1], y_m=offset[0]) if len(offset) > 1 else Pose(),
        name,
        Stop(int(counter[0]), int(counter[1])) if len(counter) > 1 else named and named.stop,
    )


def _vicar_start(path: Path) -> int | None:
    """Where a VICAR label begins, if it is the one to trust.

    Rover products carry one after their PDS3 label. When it does not start on a record, the PDS3
    label has been edited, or its line ends converted, and points to the wrong bytes.
    """
    head = _head(path, _LONGEST_LABEL_BYTES)
    inner = re.search(rb"LBLSIZE *= *\d+ +FORMAT *=", head)
    record = re.search(rb"RECORD_BYTES\s*=\s*([1-9]\d{0,9})", head)
    if head.startswith(vicar.MAGIC):
        return 0
    return inner.start() if inner and record and inner.start() % int(record[1]) else None


def _numbers(fact: object) -> list[float]:
    """The numbers in a label's value, without a clock's partition."""
    text = re.sub(r"^\d+/", "", str(fact))
    return [float(each) for each in re.findall(r"-?\d{1,18}\.?\d*(?:[eE][-+]?\d\d?)?", text)]


def _read_with_pdr(label: Path) -> tuple[NDArray[Any], _Facts]:
    pdr = require("pdr", "pds")
    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        try:
            product = pdr.read(str(label))
            samples = _image_of(product)
            facts = _pds4_facts(label) if product.standard == "PDS4" else _pds3_facts(product)
        except Exception as error:  # pdr passes on whatever its parsers raise
            raise InputError(_cause(str(error))) from error
    if samples is None:  # pdr only warns of what it could not load
        causes = (str(each.message) for each in complaints if each.category is UserWarning)
        raise InputError(_cause(next(causes, "")))
    if samples.ndim == 3:
        samples = np.moveaxis(samples, int(np.argmin(samples.shape)), 2)
    return samples, facts


def _cause(complaint: str) -> str:
    complaint = " ".join(complaint.split())[:200]
    if not complaint:
        return "its label describes no image"
    if re.search("reshape|buffer|size|broadcast", complaint):
        return f"cut short: it holds fewer pixels than its label says ({complaint})"
    if re.search("not found|No such file|find", complaint):
        return f"its data file is missing; put it beside the label ({complaint})"
    return f"its label or data is damaged or cut short ({complaint})"


def _image_of(product: Any) -> NDArray[Any] | None:
    keys = [key for key in product.keys() if not re.search("(?i)header|label|table|desc", key)]  # noqa: SIM118
    for key in sorted(keys, key=lambda key: (key != "IMAGE", "image" not in key.lower())):
        samples = product[key]
        if isinstance(samples, np.ndarray) and samples.ndim in (2, 3) and not samples.dtype.names:
            return np.asarray(samples)
        if key == "IMAGE":
            break
    return None


def _pds3_facts(product: Any) -> _Facts:
    groups = ("ROVER_COORDINATE_SYSTEM", "ROVER_COORDINATE_SYSTEM_PARMS")
    rover: Any = next(filter(None, map(product.metablock_, groups)), {})
    return _Facts(
        product.metaget_("SPACECRAFT_CLOCK_START_COUNT"),
        product.metaget_("ROVER_MOTION_COUNTER"),
        rover.get("ORIGIN_OFFSET_VECTOR"),
    )


def _pds4_facts(label: Path) -> _Facts:
    root = ElementTree.parse(label).getroot()
    clock = root.findtext(".//{*}spacecraft_clock_start") or root.findtext(
        ".//{*}spacecraft_clock_start_count"
    )
    counter = [index.text for index in root.iterfind(".//{*}Motion_Counter//{*}index_value_number")]
    for space in root.iterfind(".//{*}Coordinate_Space_Definition"):
        frame = space.findtext("{*}Coordinate_Space_Present//{*}coordinate_space_frame_type")
        if frame in ("ROVER_NAV_FRAME", "ROVER_FRAME"):
            offset = [axis.text for axis in space.iterfind("{*}Vector_Origin_Offset/*")]
            return _Facts(clock, counter, offset)
    return _Facts(clock, counter, None)
