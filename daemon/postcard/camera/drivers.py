"""Finding a camera's driver among those installed."""

from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from postcard.camera.settings import CameraSettings
from postcard.capture import Driver
from postcard.errors import InputError
from postcard.settings import convert

GROUP = "postcard.drivers"


def load_driver(camera: CameraSettings, folder: Path) -> tuple[Driver[Any], Any]:
    """The driver and its checked options, in which relative paths start from `folder`."""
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
