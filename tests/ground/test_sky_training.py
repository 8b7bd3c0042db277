import numpy as np
import PIL.Image
import pytest

from postcard.errors import InputError
from postcard.localisation.skyline import extract_skyline
from postcard_ground.sky_training import (
    draw_examples,
    fit_network,
    labelled_pictures,
    read_labelled,
)


def test_a_network_fitted_to_masks_finds_another_pictures_skyline(tmp_path):
    random = np.random.default_rng(0)
    for number in range(4):
        rows = 50 + 15 * np.sin(np.arange(128) / 20 + 2 * number)
        sky = np.arange(120)[:, None] < rows
        pixels = np.where(sky, 200, random.integers(50, 110, sky.shape)).astype(np.uint8)
        PIL.Image.fromarray(pixels).save(tmp_path / f"{number}.jpg", quality=95)
        PIL.Image.fromarray(sky).save(tmp_path / f"{number}_sky.png")
    *seen, unseen = labelled_pictures(tmp_path)
    network = fit_network([draw_examples(picture, seed) for seed, picture in enumerate(seen)])
    pixels, truth = read_labelled(unseen)
    assert (truth == np.ceil(rows)).all()
    assert np.mean(np.abs(extract_skyline(pixels, network).rows - truth) < 1.5) > 0.95


def test_a_folder_without_masks_is_refused(tmp_path):
    with pytest.raises(InputError, match="_sky"):
        labelled_pictures(tmp_path)
