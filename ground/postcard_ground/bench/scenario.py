"""A scenario file: the drive, the passes, the faults and what is expected. See docs/bench.md."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field
from msgspec.structs import asdict, replace

from postcard.config import (
    Config,
    PerceptionSettings,
    SchedulerSettings,
    StoreSettings,
    model_beside,
)
from postcard.errors import InputError
from postcard.link.settings import LinkSettings
from postcard.localisation.settings import LocaliserSettings
from postcard.processes.table import processes
from postcard.settings import Section, load_yaml
from postcard.units import Duration, Length
from postcard_sim.channel import ChannelSettings
from postcard_sim.drive import Drive

CAMERA_FAULTS = ("dropout", "frozen", "dark", "corrupt")
MAP_NAME = "rover.map"

Pace = Literal["lock-step"] | Annotated[float, Meta(gt=0, le=1e6)]


class Fault(Section, frozen=True):
    """`process` is the one to kill. `share` is how much further slipping wheels count."""

    kind: Literal["dropout", "frozen", "dark", "corrupt", "slip", "outage", "kill", "power"]
    at: Duration
    lasts: Duration = field(default=Duration(0), name="for")
    process: str | None = None
    share: Annotated[float, Meta(gt=0, le=100)] = 0.5

    def __post_init__(self) -> None:
        if (self.kind == "kill") != (self.process is not None):
            raise ValueError("a kill needs a `process`, and no other fault takes one")
        if self.kind not in ("kill", "power") and not self.lasts:
            raise ValueError(f"say how long the {self.kind} fault lasts, such as `for: 20s`")

    def covers(self, time_s: float) -> bool:
        return self.at <= time_s < self.at + self.lasts


class Expectations(Section, frozen=True):
    no_loss: bool = False
    budget_kept: bool = False
    no_bad_pictures: bool = False
    pictures: Annotated[int, Meta(ge=1)] | None = None
    latency: Duration | None = None
    recovery: Duration | None = None
    content_error: Annotated[float, Meta(ge=0)] | None = None
    position_error: Length | None = None
    separation: Length | None = None

    def stated(self) -> dict[str, float]:
        pairs = asdict(self).items()
        return {name: value for name, value in pairs if value is not None and value is not False}

    def __post_init__(self) -> None:
        if not self.stated():
            raise ValueError("nothing is expected, so nothing could fail; add `no_loss: true`")


class Scenario(Section, frozen=True):
    """Times count from the start of the drive. The rig adds the link's transport and key."""

    link: LinkSettings
    expect: Expectations
    drive: Drive = Drive()
    channel: ChannelSettings = ChannelSettings()
    faults: Annotated[tuple[Fault, ...], Meta(max_length=10_000)] = ()
    pace: Pace = "lock-step"
    step: Duration = Duration(1)
    further_passes: Annotated[int, Meta(ge=0, le=1000)] = 5
    model: str | None = None
    perception: PerceptionSettings = PerceptionSettings()
    store: StoreSettings = StoreSettings()
    scheduler: SchedulerSettings = SchedulerSettings()

    def __post_init__(self) -> None:
        link = self.link
        if link.udp or link.serial or link.spool or link.key or link.contact_plan:
            raise ValueError("give `link` its passes in place, and its transport in the rig file")
        if not (link.period or link.passes):
            raise ValueError("there are no passes; give `link` a `period` or `passes`")
        if self.step < 0.01:
            raise ValueError("`step` must be at least 0.01s")
        names = processes(self.config())
        for fault in self.faults:
            if fault.process is not None and fault.process not in names:
                raise ValueError(f"no process {fault.process}; kill one of {', '.join(names)}")
        if self.expect.recovery is not None and not self.faults_of("kill", "power"):
            raise ValueError("`recovery` is expected, but no kill or power fault needs one")

    def faults_of(self, *kinds: str) -> list[Fault]:
        return sorted((one for one in self.faults if one.kind in kinds), key=lambda one: one.at)

    def config(self) -> Config:
        """The daemon, before a rig connects it. Paths start from its folder on the rover."""
        sights = self.drive.panorama_every_m is not None
        return Config(
            state_dir=Path("state"),
            link=self.link,
            model=self.model,
            clock="bus",
            perception=self.perception,
            store=self.store,
            scheduler=self.scheduler,
            localiser=LocaliserSettings(Path(MAP_NAME)) if sights else None,
        )


def load_scenario(path: Path) -> Scenario:
    scenario = load_yaml(path, Scenario)
    scenario = replace(scenario, model=model_beside(path.parent, scenario.model))
    if chart := scenario.drive.map_file:
        drive = replace(scenario.drive, map_file=str(path.parent / Path(chart).expanduser()))
        scenario = replace(scenario, drive=drive)
    return scenario


def scenario_files(path: Path) -> list[Path]:
    """The file itself, or the YAML files in a folder."""
    if not path.is_dir():
        return [path]
    files = sorted(one for one in path.glob("[!.]*") if one.suffix.lower() in (".yaml", ".yml"))
    if not files:
        raise InputError(f"{path} holds no scenario; name a .yaml file, or a folder of them")
    return files
