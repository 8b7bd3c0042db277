"""The layout of a daemon's state folder."""

import fcntl
import os
import time
from dataclasses import dataclass
from pathlib import Path

from postcard.durable import sync_folder
from postcard.errors import InputError


@dataclass(frozen=True)
class StateFolder:
    root: Path

    @property
    def catalogue(self) -> Path:
        return self.root / "catalogue.db"

    @property
    def frames(self) -> Path:
        return self.root / "frames"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def queue(self) -> Path:
        """Other instruments' files, until a plan takes them."""
        return self.root / "queue"

    @property
    def staging(self) -> Path:
        """A plan's files, until the plan is committed."""
        return self.root / "staging"

    @property
    def outbox(self) -> Path:
        """Planned files. The scheduler writes them and the radio sends them."""
        return self.root / "outbox"

    @property
    def acknowledged(self) -> Path:
        """The radio moves a file here once the ground has it, for the scheduler to note."""
        return self.root / "acknowledged"

    @property
    def inbox(self) -> Path:
        """Files uploaded from the ground."""
        return self.root / "inbox"

    @property
    def damaged(self) -> Path:
        return self.root / "damaged"

    def create(self) -> None:
        self.root.mkdir(mode=0o750, parents=True, exist_ok=True)
        folders = self.frames, self.models, self.queue, self.outbox, self.acknowledged, self.inbox
        for folder in (*folders, self.staging, self.damaged):
            folder.mkdir(exist_ok=True)
        sync_folder(self.root)

    def set_aside(self, path: Path) -> Path:
        """Move a damaged file, with its SQLite journals if it has any, out of the way."""
        self.damaged.mkdir(exist_ok=True)  # operators delete it
        number = len(list(self.damaged.iterdir()))
        while (target := self.damaged / f"{number}-{path.name}").exists():
            number += 1
        for suffix in ("-wal", "-shm", ""):
            if (source := Path(f"{path}{suffix}")).exists():
                source.replace(f"{target}{suffix}")
        return target


def lock_folder(folder: Path, holder: str, patience_s: float = 2.0) -> int:
    """Take the folder for as long as the returned descriptor, or a child's copy of it, is open.

    The patience covers the moment that a killed holder's children take to follow it.
    """
    descriptor = os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
    give_up = time.monotonic() + patience_s
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return descriptor
        except BlockingIOError:
            if time.monotonic() > give_up:
                os.close(descriptor)
                raise InputError(
                    f"{folder} is in use by another {holder}; stop that one or use another folder"
                ) from None
            time.sleep(0.05)
