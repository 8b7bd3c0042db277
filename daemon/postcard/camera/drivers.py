"""Finding a camera's driver among those installed, and what drivers may use beyond `Driver`."""

from collections.abc import Callable, Container, Iterator
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import msgspec

from postcard.camera.settings import CameraSettings
from postcard.capture import Capture, Driver, Settings, Unreadable
from postcard.errors import InputError
from postcard.settings import convert

GROUP = "postcard.drivers"

Items = Iterator[msgspec.Struct | None]


class Offer(msgspec.Struct, frozen=True):
    """A frame, `age_s` old, that is converted only if a trigger wants it."""

    load: Callable[[], Capture | Unreadable]
    time_s: float | None = None
    age_s: float = 0.0
    key: str = ""


class SpoolDriver(Driver[Settings], frozen=True, kw_only=True):
    """A live source whose frames keep, as files do. It is made to wait, and so loses none.

    `read_new` yields Offers with keys, leaving out those taken before, even in an earlier run.
    """

    read_new: Callable[[Settings, Container[str]], Items]


def load_driver(camera: CameraSettings, folder: Path) -> tuple[Driver[Any], Any]:
    """The driver and its checked options, in which relative paths start from `folder`."""
    if camera.calibration:
        camera.calibration.load()  # so that a bad file is refused as early as a bad option
    installed = entry_points(group=GROUP)
    if camera.driver is None or camera.driver not in installed.names:
        raise InputError(
            f"camera {camera.name}: there is no driver {camera.driver!r}; "
            f"choose one of {', '.join(sorted(installed.names))}"
        )
    try:
        driver: Driver[Any] = installed[camera.driver].load()
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"camera {camera.name}: driver {camera.driver} does not load ({error}); reinstall it"
        ) from error
    return driver, convert(
        camera.options, driver.settings, f"camera {camera.name}, options", folder
    )
