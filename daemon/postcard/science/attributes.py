"""What is known of each frame without looking at it."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Attributes:
    """A row per frame, in rising frame order. Frame numbers may skip. NaN means unknown.

    `descriptor` is (frames, columns), in whole numbers from −127 to 127 so that a column costs one
    byte on the link; a frame that is not yet described has a row of NaN and a NaN `quality`.
    `quality` runs from 0 to 1 in hundredths. `camera` tells cameras apart. `model_id` names the
    model that made every descriptor here.
    """

    frame: NDArray[np.int64]
    camera: NDArray[np.int64]
    size_bytes: NDArray[np.int64]
    time_s: NDArray[np.float64]
    distance_m: NDArray[np.float64]
    x_m: NDArray[np.float64]
    y_m: NDArray[np.float64]
    quality: NDArray[np.float64]
    descriptor: NDArray[np.float64]
    model_id: str

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def described(self) -> NDArray[np.bool_]:
        return np.asarray(np.isfinite(self.descriptor).all(axis=1))

    def take(self, rows: NDArray[np.int64] | NDArray[np.bool_]) -> "Attributes":
        arrays = (field.name for field in fields(self) if field.name != "model_id")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})
