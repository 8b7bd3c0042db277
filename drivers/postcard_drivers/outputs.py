"""Keeping a command's --out file from replacing what the command reads."""

from collections.abc import Iterable
from pathlib import Path

from postcard.errors import InputError


def check_output(out: Path, inputs: Iterable[Path | str | None], signature: bytes) -> None:
    """Refuse, before any work, an `out` that is a folder, an input, or a file of a traverse.

    A file among the frames that starts with `signature` is an earlier result, and may be replaced.
    """
    if out.is_dir():
        raise InputError(f"{out} is a folder; give --out the name of a file")
    if not out.is_file() or not out.stat().st_size:
        return
    paths = [Path(path).resolve() for path in inputs if path and Path(path).exists()]
    folders = {path.parent if path.name.lower() == "index.csv" else path for path in paths}
    if folders.isdisjoint([*out.resolve().parents, *(out.parent.resolve() / out.name).parents]):
        if not any(map(out.samefile, paths)):
            return
    else:
        with out.open("rb") as file:
            if file.read(len(signature)) == signature:
                return
    raise InputError(f"{out} is an input, and would be overwritten; give --out another name")
