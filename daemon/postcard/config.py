"""The daemon's one configuration file. docs/configuration.md explains each key."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from postcard.bus.address import Address
from postcard.bus.messages import Name
from postcard.camera.settings import CameraSettings
from postcard.ladder import LADDER, Rung
from postcard.link.settings import LinkSettings
from postcard.localisation.settings import LocaliserSettings
from postcard.science.view import View
from postcard.settings import Section, load_yaml
from postcard.units import Duration, Size


class PerceptionSettings(Section, frozen=True):
    workers: Annotated[int, Meta(ge=1, le=64)] = 1
    view: View | None = None


class StoreSettings(Section, frozen=True):
    quota: Size = Size(4_000_000_000)
    free_floor: Size = Size(200_000_000)
    batch_wait: Duration = Duration(0.02)

    def __post_init__(self) -> None:
        if self.quota < 2_000_000:
            raise ValueError("`quota` must be at least 2MB, as the journals alone take 1.3 MB")


class Limit(Section, frozen=True):
    """Bounds, in each pass, on the frames of a camera, of a priority bin, or of both."""

    camera: Name | None = None
    priority: int | None = None
    min_frames: Annotated[int, Meta(ge=0)] = 0
    max_size: Size | None = None


class SchedulerSettings(Section, frozen=True):
    ladder: Annotated[tuple[Rung, ...], Meta(min_length=1, max_length=9)] = LADDER
    min_frames: Annotated[int, Meta(ge=1)] = 2
    attribute_share: Annotated[float, Meta(gt=0, le=1)] = 0.25
    limits: tuple[Limit, ...] = ()
    send_partners: bool = False


class RecorderSettings(Section, frozen=True):
    folder: Path | None = None
    quota: Size = Size(2_000_000_000)
    file_size: Size = Size(100_000_000)

    def __post_init__(self) -> None:
        if min(self.quota, self.file_size) < 1000:
            raise ValueError("a size under 1kB holds nothing; give its unit, as in 2GB")


class Resources(Section, frozen=True):
    cores: Annotated[int, Meta(ge=1)] | None = None
    nice: Annotated[int, Meta(ge=0, le=19)] = 0


class MetricsSettings(Section, frozen=True):
    port: Annotated[int, Meta(ge=1, le=65535)]
    host: str = "127.0.0.1"


class Config(Section, frozen=True):
    state_dir: Path
    link: LinkSettings
    model: str | None = None
    cameras: tuple[CameraSettings, ...] = ()
    clock: Literal["system", "bus"] = "system"
    perception: PerceptionSettings = PerceptionSettings()
    store: StoreSettings = StoreSettings()
    scheduler: SchedulerSettings = SchedulerSettings()
    localiser: LocaliserSettings | None = None
    recorder: RecorderSettings | None = None
    bus: Address | None = None
    metrics: MetricsSettings | None = None
    resources: Resources = Resources()
    hang_timeout: Duration = Duration(30)
    folder: Path = msgspec.field(default_factory=Path.cwd)
    """Where relative paths in the cameras' `options` start: the config file's folder."""

    def __post_init__(self) -> None:
        names = [camera.name for camera in self.cameras]
        if len(set(names)) < len(names):
            raise ValueError("two cameras have the same name; give each its own")
        for camera in self.cameras:
            if camera.partner_of and camera.partner_of not in set(names) - {camera.name}:
                raise ValueError(
                    f"{camera.name} is the partner of no other camera listed here; "
                    "set `partner_of` to the other eye's name"
                )
        if self.hang_timeout < 1:
            raise ValueError("hang_timeout must be at least 1s")

    def camera(self, name: str) -> CameraSettings | None:
        return next((camera for camera in self.cameras if camera.name == name), None)


def load_config(path: Path) -> Config:
    config = load_yaml(path, Config)
    folder = path.absolute().parent
    return replace(config, model=model_beside(folder, config.model), folder=folder)


def model_beside(folder: Path, name: str | None) -> str | None:
    """A `model` setting names a file in the settings' folder or, failing that, a shipped model."""
    return str(folder / name) if name and (folder / name).is_file() else name
