"""Cuts the power at every sync: what was not synced by then is dropped or torn."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from postcard.bus.messages import Receipt
from postcard.downlink import outbox
from tests.daemon.onboard import Onboard, frame


class Medium:
    """Tracks which contents and names have been synced. SQLite answers for its own commits."""

    def __init__(self, root, sync):
        self.root, self.sync = root, sync
        self.contents, self.names = set(), {}
        self.cuts = []
        self.receipted = 0

    def fsync(self, descriptor):
        self.cut()
        self.sync(descriptor)
        path = Path(f"/proc/self/fd/{descriptor}").readlink()
        if path.is_dir():
            self.names[path] = set(path.iterdir())
        else:
            self.contents.add(path.stat().st_ino)

    def cut(self):
        for keep_names in (False, True):
            after = Path(tempfile.mkdtemp(dir=self.root.parent))
            shutil.copytree(self.root, after / "state", ignore=shutil.ignore_patterns("*-shm"))
            for path in sorted(self.root.glob("*/**/*"), reverse=True):
                copy = after / "state" / path.relative_to(self.root)
                moved = path.parent.name == "outbox"  # a rename is atomic: one name or the other
                if not keep_names and path not in self.names.get(path.parent, ()):
                    if moved:
                        copy.replace(after / "state" / "staging" / path.name)
                    else:
                        shutil.rmtree(copy) if path.is_dir() else copy.unlink()
                elif path.is_file() and path.stat().st_ino not in self.contents:
                    os.truncate(copy, path.stat().st_size // 2)
            self.cuts.append((after, self.receipted))


def mission(folder, patch):
    medium = Medium(folder / "state", os.fsync)
    (folder / "state").mkdir()
    patch.setattr(os, "fsync", medium.fsync)
    rover = Onboard(folder)
    medium.cuts.clear()
    for first in (0, 3):
        out = rover.feed(frame(n, resend_from=first) for n in range(first, first + 3))
        medium.receipted = max(m.next_sequence for m in out if isinstance(m, Receipt))
        medium.cut()
    rover.describe(fake=lambda n: 10 * n)
    plan = rover.plan(14_000)
    medium.cut()
    patch.undo()
    return medium.cuts, plan


def check(after, receipted, plan):
    rover = Onboard(after)
    stored = rover.next_sequence()
    assert stored >= receipted and rover.kept() == list(range(stored))
    assert all(rover.catalogue.files.read(n).payload == frame(n).payload for n in range(stored))
    assert not rover.reported("STATE_DAMAGED") and rover.keeper.health().dropped == {}
    committed = outbox.latest_plan(rover.catalogue)
    assert {path.name for path in rover.state.outbox.iterdir()} == set(
        plan.files if committed else ()
    )


def test_no_receipted_frame_and_no_planned_file_is_lost(tmp_path, monkeypatch):
    cuts, plan = mission(tmp_path, monkeypatch)
    assert len(cuts) > 30 and plan.choices
    for after, receipted in cuts:
        check(after, receipted, plan)


def test_the_check_fails_if_frame_folders_are_not_synced(tmp_path, monkeypatch):
    monkeypatch.setattr("postcard.store.frame_files.sync_folder", lambda _: None)
    cuts, plan = mission(tmp_path, monkeypatch)
    with pytest.raises(AssertionError):
        for after, receipted in cuts:
            check(after, receipted, plan)
