"""From a path to its frames, whatever recorded them."""

from pathlib import Path

from postcard.errors import InputError
from postcard_drivers.recordings.recording import Recording
from postcard_drivers.recordings.stills import list_stills, read_still
from postcard_drivers.recordings.thinning import thin
from postcard_drivers.recordings.traverse import open_traverse


def open_source(path: Path | str, topic: str | None = None, every: str | None = None) -> Recording:
    """Open a recording. `topic` picks a bag's camera; `every`, such as 2m or 5s, thins it."""
    recording = _open(Path(path))
    return thin(recording, every, path) if every else recording


def _open(path: Path) -> Recording:
    if not path.exists():
        raise InputError(f"{path} does not exist; give a folder of images or a recording")
    if (path / "index.csv").is_file():
        return open_traverse(path / "index.csv")
    folder, names = (path, list_stills(path)) if path.is_dir() else (path.parent, [path.name])
    if not names:
        raise InputError(f"{path} holds no images; give a folder of JPEG, PNG, TIFF or PGM files")
    return Recording(lambda: (read_still(folder / name, name) for name in names), len(names))
