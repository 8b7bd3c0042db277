"""A recording through the real processes."""

import os
from pathlib import Path

from msgspec.structs import replace

from postcard import imaging, ladder
from postcard.camera.settings import CameraSettings
from postcard.capture import Capture
from postcard.config import (
    Config,
    PerceptionSettings,
    RecorderSettings,
    SchedulerSettings,
    StoreSettings,
)
from postcard.errors import InputError
from postcard.link.settings import LinkSettings
from postcard.science.view import View
from postcard.units import Size, format_size
from postcard_drivers.recordings.recording import Recording
from postcard_drivers.recordings.source import open_source
from postcard_ground.replay.conductor import Passes, Result, conduct

_LEAST_OVERHEAD_BYTES = 400
_NO_QUOTA = Size(10**15)


def replay_config(
    out: Path,
    camera: CameraSettings,
    model: str | None = None,
    workers: int | None = None,
    scheduler: SchedulerSettings | None = None,
) -> Config:
    """A daemon in `out`/rover, whose link is a spool folder and whose clock stands still."""
    rover = out.absolute() / "rover"
    return Config(
        state_dir=rover,
        link=LinkSettings(spool=rover / "spool"),
        model=str(Path(model).absolute()) if model and Path(model).is_file() else model,
        cameras=(camera,),
        clock="bus",
        perception=PerceptionSettings(workers=workers or min(len(os.sched_getaffinity(0)), 8)),
        store=StoreSettings(quota=_NO_QUOTA),
        scheduler=scheduler or SchedulerSettings(),
    )


def replay(
    source: Path,
    passes: Passes,
    out: Path,
    *,
    model: str | None = None,
    topic: str | None = None,
    every: str | None = None,
    view: View | None = None,
    mask: Path | None = None,
    workers: int | None = None,
    scheduler: SchedulerSettings | None = None,
    record: bool = False,
) -> Result:
    """Send a recording through the real processes. Run again on the same `out`, it resumes."""
    recording = open_source(source, topic, every)
    if out.resolve() == (source.parent if source.suffix == ".csv" else source).resolve():
        raise InputError(f"{out} is the source, which must stay as it is; name another --out")
    options = {"path": str(source.resolve()), "topic": topic, "every": every}
    camera = CameraSettings(
        name="camera", driver="recording", options=options, view=view, mask=mask and mask.absolute()
    )
    config = replay_config(out, camera, model, workers, scheduler)
    if record:
        recorder = RecorderSettings(folder=out.absolute() / "recording", quota=_NO_QUOTA)
        config = replace(config, recorder=recorder)
    _check_budget(source, recording, passes, config.scheduler.ladder[-1])
    return conduct(config, passes, out, recording.count)


def _check_budget(source: Path, recording: Recording, passes: Passes, rung: ladder.Rung) -> None:
    """Refuse at once what would only fail after every frame had been described."""
    cause = "it is empty"
    for item in recording:
        try:
            if not isinstance(item, Capture):
                raise InputError(item.cause)
            needed = len(ladder.encode(imaging.decode(item.image), rung)) + _LEAST_OVERHEAD_BYTES
        except InputError as error:
            cause = f"{item.name}: {error}"
            continue
        if passes.budget_bytes < needed:
            raise InputError(
                f"a pass of {format_size(passes.budget_bytes)} is too small for one frame of "
                f"{source}, even as a thumbnail; raise --budget to {format_size(2 * needed)}"
            )
        return
    raise InputError(f"{source} has no readable frame ({cause}); check the recording")
