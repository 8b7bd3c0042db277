import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks.problems import determinant_formula, made_up_attributes, own_columns
from postcard.attributes_csv import write_attributes
from postcard.commands.select import select
from postcard.errors import InputError
from postcard.models.files import load_model
from postcard.selecting import select_columns

POINTS = np.column_stack([10.0 * np.arange(50), np.random.default_rng(0).normal(size=50).round(3)])
OWN = ["--frames", "4", "--columns", "a,b", "--length-scales", "60,1", "--noise", "0.1"]


def run(*arguments):
    return CliRunner().invoke(select, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def plain(tmp_path):
    path = tmp_path / "plain.csv"
    path.write_text("a,b\n" + "".join(f"{a},{b}\n" for a, b in POINTS))
    return path


def test_own_columns_give_the_determinant_formula(plain, postcard):
    result = json.loads(postcard("select", plain, *OWN, "--json").stdout)
    expected = determinant_formula(own_columns(POINTS / [60, 1], 0.1).dense(), result["frames"])
    assert len(result["frames"]) == 4 and result["information_nats"] == pytest.approx(expected)
    assert run(plain, *OWN).count("stands for") == 4


def test_own_columns_load_neither_scipy_nor_numba(plain):
    command = [sys.executable, "-X", "importtime", "-m", "postcard", "select", plain, *OWN]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numpy" in imports and "scipy" not in imports and "numba" not in imports


def test_a_spreadsheet_with_its_own_frame_numbers_in_any_order(plain, tmp_path):
    rows = [f"{100 + 2 * at};{a};{b}".replace(".", ",") for at, (a, b) in enumerate(POINTS)]
    saved = tmp_path / "saved.csv"
    saved.write_text("\r\n".join(["Survey", "Frame;A;B", *rows[::-1], ";;"]), encoding="utf-8-sig")
    expected = [100 + 2 * at for at in json.loads(run(plain, *OWN, "--json"))["frames"]]
    assert json.loads(run(saved, *OWN, "--json"))["frames"] == expected


@pytest.mark.parametrize("name", ["built-in", "mars-navcam"])
def test_attributes_by_count_and_by_budget(name, tmp_path):
    model, path = load_model(name), tmp_path / "attributes.csv"
    attributes = made_up_attributes(model, 80)
    write_attributes(path, attributes, model, [f"{at}.jpg" for at in range(80)])
    result = json.loads(run(path, "--frames", 5, "--json"))
    assert len(result["frames"]) == 5 and result["information_nats"] > 0
    assert all(pick["file"] == f"{pick['frame']}.jpg" for pick in result["picks"])
    frames = json.loads(run(path, "--budget", "60kB", "--json"))["frames"]
    room = 60_000 - attributes.size_bytes[frames].sum()
    assert 0 <= room < np.delete(attributes.size_bytes, frames).min()
    assert len(json.loads(run(path, "--budget", "1GB", "--json"))["frames"]) == 80
    with pytest.raises(InputError, match="too small for one frame"):
        run(path, "--budget", "1kB")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "either --frames"),
        ("--frames 2 --budget 1kB", "either --frames"),
        ("--frames 2 --noise 1", "need --columns"),
        ("--frames 2 --columns a --model x", "give one of them"),
        ("--frames 2 --columns a", "length scale"),
        ("--frames 2 --columns a,b --length-scales 1,2,3", "length scale"),
        ("--frames 2 --columns a --length-scales 0", "length scale"),
        ("--frames 2 --columns a --length-scales wide", "plain numbers"),
        ("--frames 2 --columns a --length-scales 1e-320", "lengthen"),
        ("--frames 2 --columns a --length-scales 1 --noise 0", "noise is 0"),
        ("--frames 2 --columns a --length-scales 1 --noise nan", "noise is nan"),
        ("--frames 2 --columns a,c --length-scales 1", r"\bc\b"),
        ("--budget 1kB --columns a --length-scales 1", "bytes column"),
    ],
)
def test_bad_options_name_the_file_and_the_cause(plain, arguments, cause):
    with pytest.raises(InputError, match=f"plain.csv.*{cause}"):
        run(plain, *arguments.split())


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a,b\n1,2\n3,\n", "line 3"), ("a,b\n", "no rows"), ("frame,a,b\n1,1,1\n1,2,2\n", "line 3")],
)
def test_bad_files(tmp_path, text, cause):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        select_columns(tmp_path / "bad.csv", ["a", "b"], [1], frames=1)
