"""Setting a scenario up on a rig, running it, and taking it down."""

import time
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec.structs import replace

from postcard.bus.client import Node
from postcard.bus.curve import create_keys
from postcard.config import Config
from postcard.errors import InputError
from postcard.link.keys import KEY_NAME, create_key
from postcard.link.transport import open_transport
from postcard.models.files import load_model, model_to_bytes
from postcard.settings import to_plain
from postcard_ground.archive import Archive
from postcard_ground.bench.agent import CONFIG_NAME
from postcard_ground.bench.antenna import Antenna
from postcard_ground.bench.camera import Camera
from postcard_ground.bench.rig import KEYS, Rig
from postcard_ground.bench.rover import Miss, Rover
from postcard_ground.bench.run import Run
from postcard_ground.bench.scenario import CAMERA_FAULTS, MAP_NAME, Scenario
from postcard_ground.bench.timeline import timeline
from postcard_ground.bench.verdicts import Verdict, judge
from postcard_ground.link.terminal import Terminal
from postcard_ground.sim_map import write_rover_table

_MODEL_NAME = "flying.model"
_ROVER_KEYS = ("hub.key_secret", "client.key", KEY_NAME)


class Result(msgspec.Struct, frozen=True):
    """`folder` holds what the ground received, and the rover's log."""

    scenario: str
    verdicts: list[Verdict]
    seconds: float
    folder: str

    @property
    def passed(self) -> bool:
        return all(verdict.outcome != "missed" for verdict in self.verdicts)


def check_scenario(file: Path, scenario: Scenario) -> None:
    """Refuse now what would otherwise stop a long suite halfway, or pass without being tried."""
    try:
        load_model(scenario.model)
        camera = Camera(scenario, frames=False)
        timeline(scenario, camera.end_s)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    except OSError as error:
        raise InputError(f"{file}: {error.filename}: {error.strerror}; correct the path") from error
    for fault in scenario.faults_of("slip", *CAMERA_FAULTS):
        if fault.at > camera.end_s:
            raise InputError(
                f"{file}: the {fault.kind} fault at {fault.at:g} s comes after the drive ends at "
                f"{camera.end_s:g} s; move it, or lengthen the drive"
            )


def run_scenario(name: str, scenario: Scenario, rig: Rig, out: Path) -> Result:
    """Run it in a new folder within `out`."""
    if rig.camera and scenario.faults_of(*CAMERA_FAULTS):
        return Result(name, [Verdict("run", "skipped", "a real camera takes no faults")], 0.0, "")
    started_s = time.monotonic()
    folder = next(path for number in count(1) if not (path := out / f"{name}-{number}").exists())
    with ExitStack() as stack:
        run = _set_up(stack, scenario, rig, folder)
        try:
            run.play()
            verdicts = judge(run, run.rover.finish())
        except Miss as miss:
            verdicts = [Verdict("run", "missed", str(miss))]
        if run.archive.arrivals():
            run.archive.export()
    return Result(name, verdicts, time.monotonic() - started_s, str(folder))


def _set_up(stack: ExitStack, scenario: Scenario, rig: Rig, folder: Path) -> Run:
    model = load_model(scenario.model)
    camera = Camera(scenario, frames=rig.camera is None)
    times = timeline(scenario, camera.end_s)
    config = replace(rig.connect(scenario), model=_MODEL_NAME)
    scratch = Path(stack.enter_context(TemporaryDirectory()))
    files = _rover_files(scenario, config, scratch) | {_MODEL_NAME: model_to_bytes(model)}

    link = replace(config.link, key=scratch, spool=rig.spool.ground if rig.spool else None)
    transport = stack.enter_context(closing(open_transport(link, ground=True)))
    archive = stack.enter_context(closing(Archive(folder)))
    archive.add_model(model)
    terminal = stack.enter_context(Terminal(folder, link, archive.add_file))
    antenna = Antenna(scenario, times.windows, transport, terminal, link.framing_bytes)
    assert config.bus is not None
    node = stack.enter_context(Node("bench", replace(config.bus, keys=scratch)))
    rover = stack.enter_context(closing(Rover(rig, files, folder)))
    return Run(scenario, rig, times, node, rover, camera, antenna, archive)


def _rover_files(scenario: Scenario, config: Config, scratch: Path) -> dict[str, bytes]:
    """The config, with keys and a map that are made in `scratch` for this run alone."""
    create_key(scratch)
    create_keys(scratch)
    files = {str(KEYS / name): (scratch / name).read_bytes() for name in _ROVER_KEYS}
    if config.localiser:
        write_rover_table(scenario.drive, scratch / MAP_NAME)
        files[MAP_NAME] = (scratch / MAP_NAME).read_bytes()
    return files | {CONFIG_NAME: msgspec.json.encode(to_plain(config))}
