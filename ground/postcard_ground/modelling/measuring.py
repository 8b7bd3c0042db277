"""The two passes over the training frames: one for the textons, and one to measure under them."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from postcard.capture import Capture, Unreadable
from postcard.errors import InputError, require
from postcard.imaging import Pixels, decode, grey
from postcard.science.attributes import Attributes
from postcard.science.covariance import Floats
from postcard.science.perception import Measurement, Perceiver, Recipe, sample_responses
from postcard.science.request import Mask
from postcard.science.view import View
from postcard.terminal import progress, warn
from postcard_drivers.parallel import parallel_map
from postcard_drivers.recordings.recording import Recording

Frame = Capture | Unreadable

TEXTON_FRAMES = 64
TEXTON_SAMPLES = 16_000
_FRAMES_PER_TASK = 8


@dataclass(frozen=True)
class Sight:
    """How frames are looked at."""

    recipe: Recipe
    view: View
    mask: Mask | None


@dataclass(frozen=True)
class Measured:
    """One traverse's readable frames. The attributes have no descriptor columns yet."""

    attributes: Attributes
    measurements: list[Measurement]
    labels: Mapping[str, Floats]


def pixels_of(frame: Frame) -> Pixels | Unreadable:
    if isinstance(frame, Unreadable):
        return frame
    try:
        return grey(decode(frame.image))
    except InputError as error:
        return Unreadable(frame.name, str(error))


def learn_textons(
    recordings: Sequence[Recording], sight: Sight, count: int, scheduler: str | None
) -> NDArray[np.float32]:
    """k-means on the filter responses of frames spread evenly over each recording."""
    cluster = require("sklearn.cluster", "ground")
    share = math.ceil(TEXTON_FRAMES / len(recordings))
    frames = (frame for recording in recordings for frame in _spread(recording, share))
    samples = list(parallel_map(partial(_sample, sight), enumerate(frames), scheduler=scheduler))
    responses = np.concatenate(samples, dtype=float)  # k-means++ is slower on float32
    if len(np.unique(responses, axis=0)) < count:
        raise InputError("the training frames show no texture; check the images, --roi and --mask")
    with threadpool_limits(1):  # threads would sum in an order that depends on the machine
        fitted = cluster.KMeans(count, n_init=1, max_iter=30, random_state=0).fit(responses)
    return np.asarray(fitted.cluster_centers_, np.float32)


def measure(
    recording: Recording, sight: Sight, textons: NDArray[np.float32], scheduler: str | None
) -> Measured:
    tasks = parallel_map(
        partial(_measure, sight, textons), _batches(recording), scheduler=scheduler
    )
    results = progress((result for task in tasks for result in task), "Measuring", recording.count)
    frames, places, measurements = [], [], []
    for frame, result in enumerate(results):
        if isinstance(result, Unreadable):
            warn(f"skipped {result.name}: {result.cause}")
            continue
        frames.append(frame)
        places.append(result[0])
        measurements.append(result[1])
    time_s, distance_m, x_m, y_m = np.array(places, float).reshape(-1, 4).T
    quality = np.round([measurement.quality for measurement in measurements], 2)
    zeros = np.zeros(len(frames), np.int64)
    attributes = Attributes(
        np.array(frames, np.int64),
        zeros,
        zeros,
        time_s,
        distance_m,
        x_m,
        y_m,
        quality,
        np.empty((len(frames), 0)),
        "",
    )
    labels = {name: values[attributes.frame] for name, values in recording.labels.items()}
    return Measured(attributes, measurements, labels)


def _spread(recording: Recording, wanted: int) -> Iterator[Frame]:
    count = sum(1 for _ in recording) if recording.count is None else recording.count
    return islice(recording, 0, None, max(math.ceil(count / wanted), 1))


def _batches(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    remaining = iter(frames)
    while batch := list(islice(remaining, _FRAMES_PER_TASK)):
        yield batch


def _sample(sight: Sight, numbered: tuple[int, Frame]) -> NDArray[np.float32]:
    seed, pixels = numbered[0], pixels_of(numbered[1])
    if isinstance(pixels, Unreadable):
        return np.empty((0, 8), np.float32)
    count = TEXTON_SAMPLES // TEXTON_FRAMES
    return sample_responses(pixels, sight.recipe, sight.view, count, seed, sight.mask)


def _measure(
    sight: Sight, textons: NDArray[np.float32], frames: list[Frame]
) -> list[tuple[tuple[float | None, ...], Measurement] | Unreadable]:
    perceiver = Perceiver(sight.recipe, textons, sight.view, sight.mask)
    results: list[tuple[tuple[float | None, ...], Measurement] | Unreadable] = []
    for frame in frames:
        pixels = pixels_of(frame)
        if isinstance(pixels, Unreadable):
            results.append(pixels)
        elif isinstance(frame, Capture):
            place = frame.time_s, frame.pose.distance_m, frame.pose.x_m, frame.pose.y_m
            results.append((place, perceiver.measure(pixels)))
    return results
