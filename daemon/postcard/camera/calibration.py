"""A camera's lens, from the config, from a calibration file or from the camera itself."""

import math
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from postcard.errors import InputError
from postcard.settings import MAX_YAML_BYTES, Section, parse_yaml

Positive = Annotated[float, Meta(gt=0, le=1e7)]


class Calibration(msgspec.Struct, frozen=True):
    """A pinhole, for frames `width` pixels wide, and OpenCV's distortion coefficients.

    They are k1, k2, p1, p2, k3, k4, k5, k6 or, for a `fisheye`, k1 to k4. Those left out are 0.
    The centre defaults to the middle of the frame.
    """

    width: float
    focal_px: tuple[float, float]
    centre_px: tuple[float, float] | None = None
    distortion: tuple[float, ...] = ()
    fisheye: bool = False

    def for_frame(self, width: int, height: int) -> tuple[float, float, float, float]:
        """fx, fy, cx and cy in the pixels of a frame that may have been binned or scaled."""
        scale = width / self.width
        centre = ((width - 1) / 2, (height - 1) / 2)
        if self.centre_px:
            centre = (
                (self.centre_px[0] + 0.5) * scale - 0.5,
                (self.centre_px[1] + 0.5) * scale - 0.5,
            )
        return self.focal_px[0] * scale, self.focal_px[1] * scale, *centre


class CalibrationSettings(Section, frozen=True):
    """A ROS or EuRoC calibration `file`; or the horizontal `fov_deg`; or `width` and `focal_px`."""

    file: Path | None = None
    fov_deg: Annotated[float, Meta(gt=0, lt=180)] | None = None
    width: Positive | None = None
    focal_px: Positive | None = None
    centre_px: tuple[float, float] | None = None
    distortion: Annotated[tuple[float, ...], Meta(max_length=8)] = ()
    fisheye: bool = False

    def __post_init__(self) -> None:
        if sum(way is not None for way in (self.file, self.fov_deg, self.focal_px)) != 1:
            raise ValueError("give one of `file`, `fov_deg` and `focal_px`")
        if (self.focal_px or self.centre_px) and not self.width:
            raise ValueError("add the `width` of the frames that these pixels were measured in")

    def load(self) -> Calibration:
        if self.file:
            return read_calibration(self.file)
        width = self.width or 1.0
        half = math.radians(self.fov_deg or 0) / 2
        focal_px = self.focal_px or width / 2 / (half if self.fisheye else math.tan(half))
        return Calibration(width, (focal_px,) * 2, self.centre_px, self.distortion, self.fisheye)


def from_matrix(width: Any, matrix: Any, distortion: Any, model: str) -> Calibration:
    """From a 3×3 camera matrix in row order, as ROS gives it. Raises ValueError if it is unset."""
    fx, _, cx, _, fy, cy, *_ = map(float, matrix)
    coefficients = tuple(map(float, distortion))[:8]
    if not (min(float(width), fx, fy) > 0 and math.isfinite(fx + fy + cx + cy + sum(coefficients))):
        raise ValueError("its size or focal length is not a positive number")
    fisheye = model in ("equidistant", "fisheye")
    return Calibration(float(width), (fx, fy), (cx, cy), coefficients, fisheye)


def read_calibration(path: Path) -> Calibration:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_YAML_BYTES + 1)
        # OpenCV marks its files in two ways that YAML does not allow.
        data: Any = parse_yaml(re.sub(rb"%YAML:[\d.]+|!!opencv-matrix", b"", text), path)
        model = data.get("distortion_model", "")
        distortion = data.get("distortion_coefficients", ())
        if "intrinsics" in data:
            fx, fy, cx, cy = data["intrinsics"]
            return from_matrix(data["resolution"][0], (fx, 0, cx, 0, fy, cy), distortion, model)
        distortion = distortion.get("data", ()) if isinstance(distortion, dict) else distortion
        return from_matrix(data["image_width"], data["camera_matrix"]["data"], distortion, model)
    except InputError:
        raise
    except (OSError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is not a camera calibration ({cause}); "
            "give the YAML file that ROS's camera_calibration saves"
        ) from error
