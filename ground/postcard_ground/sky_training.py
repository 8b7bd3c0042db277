"""Fit the sky network to pictures with sky masks.

python -m postcard_ground.sky_training FOLDER... --out daemon/postcard/models/sky.npz
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
import PIL.Image
from numpy.typing import NDArray
from scipy import ndimage

from postcard.durable import write_durably
from postcard.errors import InputError, require
from postcard.imaging import Image, Pixels, decode, grey
from postcard.localisation.sky_features import (
    WORKING_PIXELS,
    Scene,
    Singles,
    boundary_features,
    edge_strength,
    reduce_scene,
)
from postcard.localisation.skyline import Floats, Network
from postcard.models.sky import network_to_bytes
from postcard.terminal import PATH, progress

_HIDDEN = (64, 32)
_EPOCHS = 10
_POSITIVES, _NEGATIVES = 200, 900


@dataclass(frozen=True)
class Examples:
    """(n, features) boundaries, and whether each is the skyline."""

    features: Singles
    is_skyline: NDArray[np.bool_]


def labelled_pictures(folder: Path) -> list[Path]:
    pictures = [path for path in sorted(folder.glob("*.jpg")) if _mask_path(path).is_file()]
    if not pictures:
        raise InputError(f"{folder} has no NAME.jpg with a NAME_sky.png; add pictures and masks")
    return pictures


def _mask_path(picture: Path) -> Path:
    return picture.with_name(f"{picture.stem}_sky.png")


def read_labelled(picture: Path) -> tuple[Pixels, Floats]:
    """The pixels, and in each column the row under the mask's lowest sky, or 0 if it has none."""
    sky = grey(decode(Image(_mask_path(picture).read_bytes()))) == 255
    rows = np.where(sky.any(axis=0), len(sky) - sky[::-1].argmax(axis=0), 0)
    return decode(Image(picture.read_bytes())), rows.astype(np.float64)


def draw_examples(picture: Path, seed: int) -> Examples:
    """Boundaries from the picture, and from versions of it as other cameras would have seen it."""
    random = np.random.default_rng(seed)
    parts = [
        _sample(reduce_scene(pixels, working_pixels), rows, share, random)
        for pixels, rows, working_pixels, share in _versions(*read_labelled(picture), random)
    ]
    return _join(parts)


def _versions(
    pixels: Pixels, rows: Floats, random: np.random.Generator
) -> Iterator[tuple[Pixels, Floats, float, float]]:
    """Pixels, true rows, working size, and a weight."""
    yield pixels, rows, WORKING_PIXELS, 1
    height, width = pixels.shape[:2]
    for colour in (True, True, False) * 2:
        factor = int(random.choice([1, 2, 2, 2, 3, 4]))
        columns = min(width, 256 * factor)
        left = random.integers(width - columns + 1)
        truth = rows[left : left + columns]
        top = int(random.uniform(0, 1) * np.quantile(truth, 0.3)) * int(random.integers(2))
        bottom = int(random.uniform(min(truth.max() + 40, height), height))
        crop = pixels[top:bottom, left : left + columns]
        if random.random() < 0.6:
            crop = _add_clouds(crop, truth - top, random)
        crop = _develop(crop, colour, factor, random)
        yield crop, truth - top, (bottom - top) * columns / factor**2, 0.7
    for top, bottom in (int(rows.max()) + 10, height), (0, int(rows.min()) - 10):
        if bottom - top > 60:
            left = random.integers(max(1, width - 400))
            crop = _develop(pixels[top:bottom, left : left + 400], random.random() < 0.5, 2, random)
            yield crop, rows[left : left + 400] - top, (bottom - top) * 100, 0.2


def _add_clouds(pixels: Pixels, rows: Floats, random: np.random.Generator) -> Pixels:
    """Heaps or sheets of cloud, and perhaps cables: edges that the photographs have too few of."""
    height, width = min(len(pixels), max(1, int(rows.max()))), pixels.shape[1]
    size_px, stretch = random.uniform(40, 160), random.choice([1.5, 3, 12])
    billows = np.zeros((height, width), np.float32)
    for octave in range(6):
        shape = 2**octave * np.array([height * stretch**0.5, width / stretch**0.5]) / size_px + 2
        lattice = PIL.Image.fromarray(random.standard_normal(shape.astype(int), np.float32))
        billows += 0.5**octave * np.asarray(
            lattice.resize((width, height), PIL.Image.Resampling.BICUBIC)
        )
    thickness = (billows - random.uniform(-0.3, 1)).clip(0)
    opacity = random.uniform(0.4, 1) * np.tanh(thickness * random.uniform(1, 6))
    shade = random.uniform(0.8, 1.15) * np.quantile(pixels[::8, ::8], 0.995)
    if random.random() < 0.25:
        shade = random.uniform(0.5, 0.9) * np.median(pixels[:height:4, ::4])
    cloud = shade * (1 - random.uniform(0, 0.2) * np.tanh(thickness))
    row, column = np.ogrid[:height, :width]
    for _ in range(random.choice([0, 0, 2])):
        line = random.uniform(0, height) + random.normal(0, 0.5) * (column - width / 2)
        cable = np.abs(row - line) < random.uniform(0.6, 2)
        opacity[cable], cloud[cable] = 0.6, 0.2 * shade
    clouded = np.atleast_3d(pixels).astype(np.float32)
    opacity *= (row < rows - 1) & (clouded[:height, :, 0] > 12)
    clouded[:height] += opacity[..., None] * (cloud[..., None] - clouded[:height])
    return clouded.clip(0, 255).reshape(pixels.shape)


def _develop(pixels: Pixels, colour: bool, factor: int, random: np.random.Generator) -> Pixels:
    """Another gamma, white balance or filter, and sensor noise."""
    values = (pixels.astype(np.float32) / 255) ** float(random.lognormal(0, 0.25))
    if values.ndim == 3 and colour:
        values *= random.lognormal(0, 0.08, 3).astype(np.float32)
    elif values.ndim == 3:
        values = values @ random.dirichlet([2, 2, 1]).astype(np.float32)
    noise = 0.015 * factor * random.random() ** 3
    noisy: Pixels = values * (1 + noise * random.standard_normal(values.shape, np.float32))
    return noisy


def _sample(scene: Scene, rows: Floats, share: float, random: np.random.Generator) -> Examples:
    """True boundaries, and false ones chosen to be hard: the first edges down, and near misses."""
    height, width = scene.channels.shape[1:]
    truth = rows[scene.factor // 2 :: scene.factor][:width] / scene.factor
    truth = truth.clip(scene.top, scene.bottom)
    boundary = np.arange(height + 1)[:, None]
    miss = np.abs(boundary - truth)
    false = (miss > 1.6) & (boundary >= scene.top) & (boundary <= scene.bottom)
    strength = np.pad(edge_strength(scene), ((0, 1), (0, 0)), "edge") + 0.002
    crest = strength * (strength == ndimage.maximum_filter1d(strength, 3, axis=0))
    kinds = (
        (0.15, false),
        (0.3, (crest / np.maximum.accumulate(strength)) ** 2),
        (0.15, crest),
        (0.2, crest * (boundary < truth)),
        (0.12, np.exp(-miss / 5)),
        (0.05, boundary == scene.top),
        (0.03, boundary == scene.bottom),
    )
    chance = np.sum([part * on * false / max((on * false).sum(), 1e-9) for part, on in kinds], 0)
    negatives = random.choice(
        false.size, int(share * _NEGATIVES), p=np.ravel(chance / chance.sum())
    )
    columns = random.integers(width, size=int(share * _POSITIVES))
    row = np.concatenate([np.rint(truth[columns]).astype(np.intp), negatives // width])
    column = np.concatenate([columns, negatives % width])
    features = np.column_stack([plane[row, column] for plane in boundary_features(scene)])
    return Examples(features, np.arange(len(row)) < len(columns))


def _join(parts: Sequence[Examples]) -> Examples:
    return Examples(
        np.concatenate([part.features for part in parts]),
        np.concatenate([part.is_skyline for part in parts]),
    )


def fit_network(parts: Sequence[Examples]) -> Network:
    """A multilayer perceptron, with the standardisation of its inputs folded into it."""
    examples = _join(parts)
    mean, spread = examples.features.mean(axis=0), examples.features.std(axis=0) + 1e-6
    perceptron = require("sklearn.neural_network", "ground").MLPClassifier(
        _HIDDEN, alpha=0.03, batch_size=512, learning_rate_init=0.002, random_state=0
    )
    standard = (examples.features - mean) / spread
    # The weights of the later epochs are averaged, which takes out the noise of the last steps.
    epochs = []
    for _ in range(_EPOCHS):
        perceptron.partial_fit(standard, examples.is_skyline, classes=[False, True])
        pairs = zip(perceptron.coefs_, perceptron.intercepts_, strict=True)
        epochs.append([np.column_stack([weights.T, biases]) for weights, biases in pairs])
    layers = [np.mean(layer, axis=0) for layer in zip(*epochs[_EPOCHS // 2 :], strict=True)]
    layers[0][:, :-1] /= spread
    layers[0][:, -1] -= layers[0][:, :-1] @ mean
    return tuple(layer.astype(np.float32) for layer in layers)


@click.command()
@click.argument("folders", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, required=True)
def main(folders: tuple[Path, ...], out: Path) -> None:
    """Fit the sky network to FOLDERS of NAME.jpg and NAME_sky.png, in which white is sky."""
    pictures = [picture for folder in folders for picture in labelled_pictures(folder)]
    numbered = progress(enumerate(pictures), "measuring", len(pictures))
    network = fit_network([draw_examples(picture, seed) for seed, picture in numbered])
    write_durably(out, network_to_bytes(network))


if __name__ == "__main__":
    main()
