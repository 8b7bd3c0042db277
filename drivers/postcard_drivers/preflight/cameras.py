"""Does each camera give frames and positions, and is the right part of its view looked at?"""

import io
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image
from msgspec.structs import replace
from numpy.typing import NDArray

from postcard.bus.client import Node
from postcard.bus.messages import Frame
from postcard.camera.calibration import Calibration
from postcard.camera.drivers import Items, Offer, load_driver
from postcard.camera.settings import CameraSettings
from postcard.camera.shutter import Shutter
from postcard.camera.trigger import parse_every
from postcard.capture import Capture, Driver, Pose, Unreadable
from postcard.config import Config
from postcard.durable import write_durably
from postcard.errors import InputError
from postcard.imaging import Image, Pixels, decode, eight_bit
from postcard.science.view import View
from postcard_drivers.preflight.finding import Finding

_WATCH_S = 2.0
_PICTURE_PX = 1024


@dataclass(frozen=True)
class Sample:
    """The latest frame of a short watch. `frames_per_s` is None unless the camera sets a pace."""

    pixels: Pixels
    pose: Pose
    calibration: Calibration | None
    frames_per_s: float | None


def watch(
    config: Config, camera: CameraSettings, node: Node, timeout_s: float, through_bus: bool
) -> Sample:
    """Read a camera for a moment: by its driver, or as another program publishes it."""
    shutter = Shutter(replace(camera, trigger=None, skyline_trigger=None), lambda *_: None)
    items: Items = iter(lambda: None, False)
    live = paced = True
    if not through_bus:
        driver, settings = load_driver(camera, config.folder)
        items, live, paced = (
            driver.read(settings),
            driver.live,
            type(driver) is Driver and driver.live,
        )
    arrivals_s: list[float] = []
    latest: Capture | Unreadable | None = None
    stop_s = time.monotonic() + timeout_s
    for item in items:
        for _ in range(1000):
            if (message := node.receive(0.01 if through_bus else 0)) is None:
                break
            shutter.hear(message, time.monotonic())
            if through_bus and isinstance(message, Frame) and message.camera == camera.name:
                image = Image(message.payload, message.encoding, message.width, message.height)
                latest = Capture(image, message.time_s, message.pose)
                arrivals_s.append(time.monotonic())
        now_s = time.monotonic()
        shutter.hear(item, now_s)
        if isinstance(item, Capture | Offer):
            latest, _ = shutter.expose(item, *shutter.stamp(item, now_s, None))
            arrivals_s.append(now_s)
        elif isinstance(item, Unreadable):
            latest = latest or item
        if now_s > (arrivals_s[0] + _WATCH_S if arrivals_s else stop_s) or (
            arrivals_s and not live
        ):
            break
    if not isinstance(latest, Capture):
        cause = f"{latest.name}: {latest.cause}" if latest else f"no frame in {timeout_s:g} s"
        raise InputError(f"{cause}; check that the camera is on, or wait longer with --timeout")
    pose = latest.pose if latest.pose != Pose() else shutter.odometer.pose
    settled_s = [at_s for at_s in arrivals_s if at_s > arrivals_s[0] + _WATCH_S / 4]  # past buffers
    rate = len(settled_s) / (0.75 * _WATCH_S) if paced and len(settled_s) > 1 else None
    return Sample(decode(latest.image), pose, shutter.calibration, rate)


def judge_odometry(camera: CameraSettings, pose: Pose) -> Finding:
    subject = f"odometry {camera.name}"
    if pose.distance_m is not None or pose.x_m is not None:
        fields = {"driven": pose.distance_m, "east": pose.x_m, "north": pose.y_m}
        known = [f"{value:.1f} m {name}" for name, value in fields.items() if value is not None]
        return Finding(subject, "ok", ", ".join(known))
    if camera.trigger and parse_every(camera.trigger)[0] < math.inf:
        text = f"none came, and trigger {camera.trigger} needs it; publish odometry or GNSS"
        return Finding(subject, "failed", text)
    return Finding(subject, "warning", "none came; frames will be placed by their order alone")


def judge_lens(camera: CameraSettings, sample: Sample, view: View) -> Iterator[Finding]:
    subject = f"lens {camera.name}"
    if sample.calibration is None:
        if camera.skyline_trigger:
            yield Finding(subject, "failed", "skyline_trigger needs a `calibration`; add one")
        return
    height, width = sample.pixels.shape[:2]
    sideways = camera.mounting and camera.mounting.quarter_turns % 2
    focal_px = sample.calibration.for_frame(*((height, width) if sideways else (width, height)))[0]

    def angle_deg(offset_px: float) -> float:
        fisheye = sample.calibration and sample.calibration.fisheye
        return math.degrees(offset_px / focal_px if fisheye else math.atan(offset_px / focal_px))

    text = f"{2 * angle_deg(width / 2):.0f}° × {2 * angle_deg(height / 2):.0f}°"
    top_deg = (camera.mounting.pitch_deg if camera.mounting else 0) + angle_deg(
        (0.5 - view.roi[1]) * height
    )
    if top_deg > 1:
        text += f"; the roi reaches {top_deg:.0f}° above the horizon, so lower its top"
    yield Finding(subject, "warning" if top_deg > 1 else "ok", text)


def draw_view(
    name: str, pixels: Pixels, view: View, mask: NDArray[np.bool_] | None, folder: Path
) -> Finding:
    """Save the frame, dimmed outside the region of interest and red where it is masked."""
    picture = PIL.Image.fromarray(eight_bit(pixels)).convert("RGB")
    picture.thumbnail((_PICTURE_PX, _PICTURE_PX))
    rgb = np.array(picture)
    inside = np.zeros(rgb.shape[:2], bool)
    left, top, right, bottom = np.multiply(view.roi, picture.size * 2)
    inside[int(top) : math.ceil(bottom), int(left) : math.ceil(right)] = True
    usable = np.ones_like(inside)
    if mask is not None:
        usable = np.asarray(PIL.Image.fromarray(mask).resize(picture.size), bool)
    rgb[~usable] = rgb[~usable] // 2 + np.array([127, 0, 0], np.uint8)
    rgb[~inside] //= 3
    file, path = io.BytesIO(), folder / f"{name}.png"
    PIL.Image.fromarray(rgb).save(file, "png")
    folder.mkdir(parents=True, exist_ok=True)
    write_durably(path, file.getvalue())
    share = usable[inside].mean()
    text = f"{share:.0%} of the region of interest is usable; look at {path}"
    return Finding(f"mask {name}", "ok" if share > 0.25 else "warning" if share else "failed", text)
