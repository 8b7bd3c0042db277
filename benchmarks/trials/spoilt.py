"""Copies of a traverse with frames mixed in that must not be sent, or that must."""

import csv
from pathlib import Path

import numpy as np
import PIL.Image
from scipy.ndimage import gaussian_filter, uniform_filter1d

FAULTS = {
    "black": lambda pixels, random: 0 * pixels,
    "white": lambda pixels, random: 0 * pixels + 255,
    "grey": lambda pixels, random: 0 * pixels + 120,
    "dark noise": lambda pixels, random: random.normal(4, 2, pixels.shape),
    "overexposed": lambda pixels, random: pixels * 600 / pixels.mean(),
    "blur 2": lambda pixels, random: gaussian_filter(pixels, 2),
    "blur 3": lambda pixels, random: gaussian_filter(pixels, 3),
    "blur 6": lambda pixels, random: gaussian_filter(pixels, 6),
    "motion": lambda pixels, random: uniform_filter1d(pixels, 15),
}


def rows_of(traverse):
    """The rows of its index, with whole paths."""
    with (traverse / "index.csv").open() as file:
        return [row | {"file": str(traverse / row["file"])} for row in csv.DictReader(file)]


def write_traverse(rows, folder):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "index.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        for number, row in enumerate(rows):
            name = f"{number:04}{Path(row['file']).suffix}"
            (folder / name).write_bytes(Path(row["file"]).read_bytes())
            writer.writerow(row | {"file": name})
    return folder


def pixels_of(row):
    return np.asarray(PIL.Image.open(row["file"]).convert("L"), float)


def with_faults(rows, folder, seed):
    """Write the traverse with three frames of each fault in place of good ones. Name them."""
    random, rows = np.random.default_rng(seed), list(rows)
    folder.mkdir(parents=True)
    frames = random.choice(len(rows), 3 * len(FAULTS), replace=False).tolist()
    faults = dict(zip(frames, 3 * list(FAULTS), strict=True))
    for frame, fault in faults.items():
        pixels = FAULTS[fault](pixels_of(rows[frame]), random).round().clip(0, 255)
        rows[frame] = rows[frame] | {"file": folder / f"{frame:04}.jpg"}
        PIL.Image.fromarray(pixels.astype(np.uint8)).save(rows[frame]["file"], quality=90)
    write_traverse(rows, folder)
    return faults


def stop_of(row):
    """Curiosity's site and drive counters, which stand in each file's name."""
    return Path(row["file"]).name.split("_")[2][1:8]
