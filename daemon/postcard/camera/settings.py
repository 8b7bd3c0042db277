"""One camera's entry in the config."""

from pathlib import Path
from typing import Any

from postcard.bus.messages import Name
from postcard.science.view import View
from postcard.settings import Section


class CameraSettings(Section, frozen=True):
    """Without a `driver`, another program publishes this camera's frames.

    `options` are the driver's own settings. `mask` is an image that is black where the rover is in
    view. A camera that is the `partner_of` another is stored but not described.
    """

    name: Name
    driver: str | None = None
    options: dict[str, Any] = {}  # noqa: RUF012
    view: View | None = None
    mask: Path | None = None
    priority: int = 0
    partner_of: Name | None = None
