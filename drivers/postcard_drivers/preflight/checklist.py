"""The preflight, item by item. Nothing is stored, and nothing is sent down the link."""

import math
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from postcard import ladder
from postcard.bus.address import local_address
from postcard.bus.client import Node
from postcard.bus.hub import hub
from postcard.bus.messages import Frame, Gnss, Odometry
from postcard.camera.mask import load_mask
from postcard.camera.settings import CameraSettings
from postcard.camera.trigger import parse_every
from postcard.config import Config
from postcard.durable import write_durably
from postcard.errors import InputError
from postcard.imaging import grey
from postcard.link.keys import load_key
from postcard.link.transport import open_transport
from postcard.models.files import load_model
from postcard.named_files import file_faults
from postcard.science.descriptor import Describer
from postcard.science.model import Model
from postcard.state import lock_folder
from postcard.units import format_size
from postcard_drivers.preflight.cameras import Sample, draw_view, judge_lens, judge_odometry, watch
from postcard_drivers.preflight.finding import Finding

_POOR_QUALITY = 0.3
_SMALLEST_PASS_BYTES = 1000


def check(config: Config, pictures: Path | None = None, timeout_s: float = 10) -> Iterator[Finding]:
    """Try everything that the daemon will need. If it is running, look on through its bus."""
    config.state_dir.mkdir(mode=0o750, parents=True, exist_ok=True)
    address = local_address(config.state_dir)
    with ExitStack() as stack:
        try:
            stack.callback(os.close, lock_folder(config.state_dir, "daemon", patience_s=0))
            running = False
        except InputError:
            running = True
        if not running:
            stack.enter_context(hub(address, config.bus))
        node = stack.enter_context(Node("check", address))
        node.subscribe(Odometry, Gnss, Frame, timeout_s=timeout_s + 10)
        try:
            model = load_model(config.model)
            yield Finding("model", "ok", f"{model.name} ({model.id})")
        except InputError as error:
            model = load_model()
            yield Finding("model", "failed", str(error))
        if not config.cameras:
            yield Finding("camera", "warning", "none is listed; other programs must publish frames")
        for camera in config.cameras:
            try:
                sample = watch(config, camera, node, timeout_s, running or not camera.driver)
            except Exception as error:  # a third party's driver may raise anything
                yield Finding(f"camera {camera.name}", "failed", str(error))
                continue
            yield from _judge(config, camera, sample, model, pictures or config.state_dir / "check")
        if config.localiser:
            fault = file_faults(config).get("localiser.map")
            yield Finding("map", "failed" if fault else "ok", fault or str(config.localiser.map))
        yield _link(config, running)
        yield _disk(config)


def _judge(
    config: Config, camera: CameraSettings, sample: Sample, model: Model, pictures: Path
) -> Iterator[Finding]:
    view = camera.view or config.perception.view or model.view
    try:
        mask = load_mask(camera.mask) if camera.mask else None
        describer = Describer(model, view, mask)
        quality = describer.describe(grey(sample.pixels)).quality
    except InputError as error:
        yield Finding(f"mask {camera.name}", "failed", str(error))
        return
    height, width = sample.pixels.shape[:2]
    colour = "colour" if sample.pixels.ndim == 3 else "grey"
    text = f"{width}×{height} {colour} {sample.pixels.dtype}, quality {quality:.2f}"
    poor = quality < _POOR_QUALITY
    advice = "; check the lens cap, focus and exposure" if poor else ""
    yield Finding(f"camera {camera.name}", "warning" if poor else "ok", text + advice)
    yield judge_odometry(camera, sample.pose)
    yield from judge_lens(camera, sample, view)
    yield draw_view(camera.name, sample.pixels, view, mask, pictures)
    yield _speed(config, camera, sample, describer)


def _speed(config: Config, camera: CameraSettings, sample: Sample, describer: Describer) -> Finding:
    start_s = time.perf_counter()
    for _ in range(3):
        describer.describe(grey(sample.pixels))
        ladder.encode(sample.pixels, config.scheduler.ladder[0])
    able = 3 * config.perception.workers / (time.perf_counter() - start_s)
    subject, text = f"speed {camera.name}", f"perception can take {able:.1f} frames a second"
    step_m, step_s = parse_every(camera.trigger) if camera.trigger else (math.inf, 0.0)
    if step_m < math.inf:
        return Finding(subject, "ok", f"{text}, enough for {able * step_m:.1f} m/s")
    if sample.frames_per_s is None:
        return Finding(subject, "ok", text)
    needed = 1 / max(1 / sample.frames_per_s, step_s)
    text += f", and the camera gives {needed:.1f}"
    if needed > able:
        return Finding(subject, "failed", f"{text}; set a `trigger`, or a smaller max_side_px")
    return Finding(subject, "ok", text)


def _link(config: Config, running: bool) -> Finding:
    link, now_s = config.link, time.time() if config.clock == "system" else 0.0
    try:
        signed = load_key(link.key) is not None
        window = link.schedule().next_window(now_s, ())
        if not running:
            open_transport(link).close()
    except (InputError, OSError) as error:
        return Finding("link", "failed", str(error))
    text = "in use by the daemon" if running else "opens"
    text += "" if signed else "; without a `key` it takes no commands"
    if window is None:
        return Finding(
            "link", "warning", f"{text}; no pass is to come, so add `period` or `passes`"
        )
    budget, wait_s = format_size(window.budget_bytes), max(window.start_s - now_s, 0)
    text += f"; the next pass, of {budget}, is in {wait_s:.0f} s"
    if window.budget_bytes < _SMALLEST_PASS_BYTES:
        return Finding("link", "warning", f"{text}; no picture fits, so check the size's unit")
    return Finding("link", "ok", text)


def _disk(config: Config) -> Finding:
    trial = config.state_dir / "check.trial"
    try:
        start_s = time.perf_counter()
        write_durably(trial, os.urandom(1_000_000))
        took_s = time.perf_counter() - start_s
        trial.unlink()
    except OSError as error:
        return Finding("disk", "failed", f"{config.state_dir}: {error.strerror}; choose another")
    free, store = shutil.disk_usage(config.state_dir).free, config.store
    text = f"{format_size(free)} free; 1 MB is on the medium in {took_s * 1000:.0f} ms"
    if free <= store.free_floor:
        return Finding("disk", "failed", f"{text}; that is below store.free_floor, so make room")
    if free < store.quota + store.free_floor:
        return Finding("disk", "warning", f"{text}; the disk may fill before store.quota does")
    return Finding("disk", "ok", text)
