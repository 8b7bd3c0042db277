import json

import numpy as np
import PIL.Image
import pytest


@pytest.fixture
def picture(tmp_path):
    pixels = np.random.default_rng(0).integers(60, 100, (90, 120), np.uint8)
    pixels[:40] = 200
    pixels[:, :6] = 0
    PIL.Image.fromarray(pixels).save(tmp_path / "view.png")
    return tmp_path / "view.png"


def test_a_row_for_each_column_and_a_drawing(postcard, picture, tmp_path):
    drawing = tmp_path / "new" / "drawn.png"
    result = json.loads(postcard("skyline", picture, "--json", "--draw", drawing).stdout)
    assert result["rows"][:6] == [None] * 6
    assert result["rows"][8:] == pytest.approx([40] * 112, abs=0.3)
    assert len(result["confidence"]) == 120
    red, green, blue = np.asarray(PIL.Image.open(drawing))[40, 60]
    assert green > red and blue == 0


def test_the_picture_is_not_drawn_over(postcard, picture):
    assert "another name" in postcard("skyline", picture, "--draw", picture, ok=False).stderr


def test_a_damaged_picture_is_named(postcard, picture):
    picture.write_bytes(picture.read_bytes()[:200])
    assert "view.png" in postcard("skyline", picture, ok=False).stderr
