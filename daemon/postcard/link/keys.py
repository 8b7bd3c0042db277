"""The secret that the ground and the rover share."""

import re
import secrets
from pathlib import Path

from postcard.durable import write_durably
from postcard.errors import InputError

KEY_NAME = "command.secret"


def create_key(folder: Path) -> None:
    """Make the command key, unless it exists."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (folder / KEY_NAME).exists():
        write_durably(folder / KEY_NAME, secrets.token_hex(32).encode() + b"\n", 0o600)


def load_key(path: Path | None) -> bytes | None:
    """The key in a file, or in the folder that `postcard keys` made."""
    if path is None:
        return None
    path = path / KEY_NAME if path.is_dir() else path
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(200).strip()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; `postcard keys FOLDER` makes a key") from error
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text):
        raise InputError(f"{path} is not a key of 64 hex digits; `postcard keys FOLDER` makes one")
    return bytes.fromhex(text)
