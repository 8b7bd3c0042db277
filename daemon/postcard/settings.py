"""YAML files into checked, frozen structures, with errors that say what to change."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from postcard.errors import InputError
from postcard.mistakes import explain
from postcard.units import PARSERS

MAX_YAML_BYTES = 4_000_000
MAX_YAML_VALUES = 1_000_000

T = TypeVar("T")


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Base of everything that users configure."""


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value} is given twice; keep one", key.start_mark
                )
            if isinstance(key, yaml.ScalarNode):
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        """YAML 1.1 would take 14:30 for 870 and 045 for 37, and give no line for 30 February."""
        kind = node.tag.rpartition(":")[2]
        if not isinstance(node, yaml.ScalarNode) or kind not in ("int", "float", "timestamp"):
            return super().construct_object(node, deep)
        if kind != "timestamp" and ":" in node.value:
            return node.value
        try:
            if kind == "int" and node.value.lstrip("+-").isdecimal():
                return int(node.value)
            return self.yaml_constructors[node.tag](self, node)
        except (ValueError, AttributeError, IndexError):
            return node.value


def parse_yaml(text: str | bytes, origin: object) -> object:
    """Plain data. A key without a value is left out, so that it keeps its default."""
    if len(text) > MAX_YAML_BYTES:
        raise InputError(f"{origin} is larger than 4 MB; is it the right file?")
    if isinstance(text, bytes):
        text = text.decode(json.detect_encoding(text), "replace")
    text = text.replace("\u00a0", " ")  # what a web page or a word processor gives for a space
    remaining = MAX_YAML_VALUES

    def tidy(value: object) -> object:
        nonlocal remaining
        remaining -= 1
        if remaining < 0:  # aliases can expand a small file without limit
            raise InputError(f"{origin} expands to over a million values; write fewer")
        if isinstance(value, dict):
            return {key: tidy(item) for key, item in value.items() if item is not None}
        return [tidy(item) for item in value] if isinstance(value, list) else value

    try:
        data = tidy(yaml.load(text, _Loader))
    except yaml.MarkedYAMLError as error:
        raise InputError(f"{origin}, {_syntax_fault(error)}") from error
    except InputError:
        raise
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{origin}: {cause}; write UTF-8 YAML, indented with spaces") from error
    return {} if data is None else data


def _syntax_fault(error: yaml.MarkedYAMLError) -> str:
    marks = (error.context_mark, error.problem_mark)
    lines = sorted({mark.line + 1 for mark in marks if mark})
    place = f"line{'s' * (len(lines) > 1)} {' to '.join(map(str, lines))}"
    cause = " ".join(str(error.problem).split())
    if "; " in cause:
        return f"{place}: {cause}"
    return (
        f"{place}: {cause}; write YAML, indented with spaces, with a space after each colon "
        "and with brackets and quotes closed"
    )


def convert(data: object, kind: type[T], origin: object, folder: Path | None = None) -> T:
    """Check plain data against a structure. Relative paths start from `folder`."""

    def from_plain(wanted: type, value: object) -> object:
        if wanted is Path and isinstance(value, str):
            return ((folder or Path()) / Path(value).expanduser()).absolute()
        if wanted in PARSERS and isinstance(value, int | float | str):
            return wanted(PARSERS[wanted](value))
        raise ValueError(f"expected a {wanted.__name__.lower()}, got {value!r:.60}")

    try:
        return msgspec.convert(data, kind, strict=False, dec_hook=from_plain)
    except msgspec.ValidationError as error:
        raise InputError(f"{origin}: {explain(str(error), kind, data)}") from error


def to_plain(settings: object) -> Any:
    """The reverse of `convert`."""

    def plain(value: object) -> object:
        if isinstance(value, Path):
            return str(value)
        return int(value) if isinstance(value, int) else f"{value:f}"

    return msgspec.to_builtins(settings, enc_hook=plain)


def load_yaml(path: Path, kind: type[T]) -> T:
    with path.open("rb") as file:
        text = file.read(MAX_YAML_BYTES + 1)
    return convert(parse_yaml(text, path), kind, path, path.parent)
