"""msgspec's complaints about a settings file, reworded to give the key, the cause and a remedy."""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import inspect

from postcard.units import Duration, Length, Rate, Size

_EXAMPLES = {
    Path: "a path (in quotes, if it looks like a number)",
    Size: "a size, such as 120kB",
    Rate: "a rate, such as 2400bit/s",
    Length: "a length, such as 500m",
    Duration: "a duration, such as 20min",
}
_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
_NAME_PATTERN = "^[A-Za-z0-9_-]"


def explain(complaint: str, kind: type, data: Any) -> str:
    """`complaint` is what msgspec said when it could not convert `data` to `kind`."""
    cause, _, place = complaint.partition(" - at `")
    where = place.partition("$")[2].strip(".`")
    root = inspect.type_info(kind)
    wanted, value = root, data
    for key, index in re.findall(r"(\w+)|\[(\d+)\]", where):
        wanted = _fields(wanted).get(key, inspect.AnyType()) if key else _item(wanted, int(index))
        value = _part(value, key or int(index))
    inside = f" in `{where}`" if where else ""
    if place.startswith("key`"):
        return f"a key{inside} is not a word; the keys are {', '.join(_fields(wanted))}"
    if found := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
        key = " ".join(found[1].split())[:60]
        return f"unknown key `{key}`{inside}; {_instead_of(key, wanted, root)}"
    if found := re.fullmatch(r"Object missing required field `(.*)`", cause):
        needed = _fields(wanted).get(found[1], inspect.AnyType())
        return f"`{found[1]}` is missing{inside}; give {_describe(needed)}"
    if re.match("(?i)expected |invalid enum", cause):
        subject = f"`{where}`" if where else "the top level"
        optional = isinstance(wanted, inspect.UnionType) and wanted.includes_none
        ending = ", or leave it out" if optional else ""
        return f"{subject} cannot be {_shown(value)}; give {_describe(wanted)}{ending}"
    return f"in `{where}`, {cause}" if where else cause


def _part(value: Any, key: str | int) -> Any:
    try:
        return value[key]
    except (LookupError, TypeError):
        return value


def _members(info: inspect.Type) -> tuple[inspect.Type, ...]:
    members = info.types if isinstance(info, inspect.UnionType) else (info,)
    return tuple(one for one in members if not isinstance(one, inspect.NoneType))


def _fields(info: inspect.Type) -> dict[str, inspect.Type]:
    sections = (one for one in _members(info) if isinstance(one, inspect.StructType))
    return {field.encode_name: field.type for one in sections for field in one.fields}


def _item(info: inspect.Type, index: int) -> inspect.Type:
    for one in _members(info):
        if isinstance(one, inspect.CollectionType):
            return one.item_type
        if isinstance(one, inspect.TupleType):
            return one.item_types[index]
    return info


def _instead_of(key: str, section: inspect.Type, root: inspect.Type) -> str:
    known = list(_fields(section))
    homes = list(_homes(key, root, ""))
    if close := difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.8 if homes else 0.6):
        return f"did you mean `{close[0]}`?"
    if "options" in known and not homes:
        return f"a driver's own keys go in `options`, and the others are {', '.join(known)}"
    if 0 < len(homes) <= 2:
        places = " or ".join(f"in `{home}`" if home else "at the top level" for home in homes)
        return f"it belongs {places}, and the keys here are {', '.join(known)}"
    return f"the keys are {', '.join(known)}"


def _homes(key: str, info: inspect.Type, path: str) -> Iterator[str]:
    """The sections that do have this key."""
    for name, inner in _fields(info).items():
        if name == key:
            yield path
        yield from _homes(key, inner, f"{path}.{name}".lstrip("."))


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return "a section"
    if isinstance(value, list):
        return f"a list of {len(value)}"
    return str(value).lower() if isinstance(value, bool) else f"{value!r:.60}"


def _may_be_empty(section: type) -> bool:
    try:
        section()
    except (TypeError, ValueError):
        return False
    return True


def _describe(info: inspect.Type) -> str:
    return ", or ".join(_describe_one(one) for one in _members(info))


def _describe_one(info: inspect.Type) -> str:
    match info:
        case inspect.IntType() | inspect.FloatType():
            limits = ((words, getattr(info, name)) for name, words in _BOUNDS.items())
            bounds = " and ".join(f"{words} {at:.15g}" for words, at in limits if at is not None)
            noun = "a whole number" if isinstance(info, inspect.IntType) else "a plain number"
            return f"{noun}, {bounds}" if bounds else noun
        case inspect.BoolType():
            return "true or false"
        case inspect.StrType(pattern=str(pattern)) if pattern.startswith(_NAME_PATTERN):
            return "a short name of ASCII letters, digits, _ and - (in quotes, if all digits)"
        case inspect.StrType(pattern=pattern):
            return f"text that matches {pattern}" if pattern else "text, with any unit or host"
        case inspect.LiteralType(values=values):
            return ("one of " if len(values) > 1 else "") + ", ".join(map(str, values))
        case inspect.StructType(cls=cls):
            defaults = ", or {} for its defaults" if _may_be_empty(cls) else ""
            return f"a section with keys from {', '.join(_fields(info))}{defaults}"
        case inspect.DictType():
            return "a section of `key: value` lines"
        case inspect.TupleType(item_types=items):
            return f"a list of {len(items)} values in [ ]"
        case inspect.CollectionType(min_length=least, max_length=most):
            count = f" of {least or 0} to {most} items" if most else ""
            return f"a list{count}, in [ ] or with `- ` before each item"
        case inspect.CustomType(cls=cls) if cls in _EXAMPLES:
            return _EXAMPLES[cls]
    return "it a value"
