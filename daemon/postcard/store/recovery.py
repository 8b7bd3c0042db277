"""Opening the catalogue after anything: a kill, a power cut, or damage to the file itself."""

import sqlite3
from collections.abc import Callable, Mapping

from postcard.camera.settings import CameraSettings
from postcard.database import is_damage
from postcard.downlink.products import parse_picture
from postcard.errors import InputError
from postcard.state import StateFolder
from postcard.store.catalogue import Catalogue, Delivery
from postcard.store.intake import Intake


def recover(
    state: StateFolder, cameras: Mapping[str, CameraSettings], report: Callable[[str], None]
) -> Catalogue:
    """The catalogue, made to agree with the frame files. Damage is set aside and reported."""
    try:
        return _reconciled(state, cameras, report)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        report(f"the catalogue is damaged ({error}); kept as {state.set_aside(state.catalogue)}")
        return _reconciled(state, cameras, report)


def open_ready(state: StateFolder) -> Catalogue | None:
    """The catalogue for anyone but its owner; None until the owner has created or rebuilt it."""
    if not state.catalogue.exists():
        return None
    catalogue = Catalogue(state)
    try:
        if catalogue.meta("ready"):
            return catalogue
    except sqlite3.Error:
        catalogue.db.close()
        raise
    catalogue.db.close()
    return None


def _reconciled(
    state: StateFolder, cameras: Mapping[str, CameraSettings], report: Callable[[str], None]
) -> Catalogue:
    catalogue = Catalogue(state)
    try:
        if (verdict := catalogue.value("PRAGMA quick_check(1)")) != "ok":
            raise sqlite3.DatabaseError(verdict)
        with catalogue.transaction():
            _reconcile(catalogue, cameras, report)
    except BaseException:
        catalogue.db.close()
        raise
    return catalogue


def _reconcile(
    catalogue: Catalogue, cameras: Mapping[str, CameraSettings], report: Callable[[str], None]
) -> None:
    rebuilding = not catalogue.meta("ready")
    files = catalogue.files
    on_disk = set(files.numbers())
    kept = set(catalogue.column("SELECT frame FROM frames WHERE disk_bytes > 0"))
    if missing := kept - on_disk:
        catalogue.erase(missing)
        report(f"{len(missing)} frame files are gone, from {min(missing)} on; counted as evicted")

    last_frame = catalogue.last_frame
    intake = Intake(catalogue, cameras)
    for number in sorted(on_disk - kept):
        try:
            frame = files.read(number) if number > last_frame else None
        except InputError as error:
            frame = None
            if rebuilding:  # otherwise it was torn before it had a receipt
                report(f"{error}; kept as {catalogue.state.set_aside(files.path(number))}")
        if frame and intake.adopt(number, frame, rebuilding=rebuilding):
            files.sync(number)
        else:
            files.remove(number)
    intake.save()

    if rebuilding:
        _adopt_outbox(catalogue)
        catalogue.set_meta("ready", "yes")
        if on_disk:
            report(f"the catalogue was rebuilt from {len(on_disk)} frame files")


def _adopt_outbox(catalogue: Catalogue) -> None:
    for path in catalogue.state.outbox.iterdir():
        if (picture := parse_picture(path.name)) and not picture.partner:
            catalogue.db.execute("INSERT INTO in_flight VALUES (?, ?)", (path.name, picture.frame))
            catalogue.set_delivery([picture.frame], Delivery.IN_FLIGHT)
