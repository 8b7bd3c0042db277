"""One camera's entry in the config."""

from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from postcard.bus.commands import Priority
from postcard.bus.messages import Name
from postcard.camera.calibration import CalibrationSettings
from postcard.camera.trigger import parse_every
from postcard.science.view import View
from postcard.settings import Section


class Mounting(Section, frozen=True):
    """How the camera sits on a level rover: turned right, tilted up, and its right side down."""

    yaw_deg: Annotated[float, Meta(ge=-360, le=360)] = 0.0
    pitch_deg: Annotated[float, Meta(ge=-90, le=90)] = 0.0
    roll_deg: Annotated[float, Meta(ge=-360, le=360)] = 0.0

    @property
    def quarter_turns(self) -> int:
        """Clockwise, to set a frame upright."""
        return round(self.roll_deg / 90) % 4


class CameraSettings(Section, frozen=True):
    """Without a `driver`, another program publishes this camera's frames.

    `options` are the driver's own settings. `mask` is an image that is black where the rover is in
    view. A camera that is the `partner_of` another is stored but not described. `trigger` spaces
    the frames that are kept, and `skyline_trigger` those that the localiser is shown.
    """

    name: Name
    driver: str | None = None
    options: dict[str, Any] = {}  # noqa: RUF012
    view: View | None = None
    mask: Path | None = None
    priority: Priority = 0
    partner_of: Name | None = None
    trigger: str | None = None
    skyline_trigger: str | None = None
    calibration: CalibrationSettings | None = None
    mounting: Mounting | None = None

    def __post_init__(self) -> None:
        for spacing in filter(None, (self.trigger, self.skyline_trigger)):
            parse_every(spacing)
        if not self.driver and self.options:
            raise ValueError("`options` are a driver's; add `driver`, such as `driver: folder`")
        if not self.driver and (self.trigger or self.skyline_trigger or self.mounting):
            raise ValueError(
                "triggers and mounting are applied by a driver; name one, or remove them"
            )
