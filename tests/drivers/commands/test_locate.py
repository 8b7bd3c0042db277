import json
import math

import numpy as np
import PIL.Image
import pytest
import rasterio
from click.testing import CliRunner
from rasterio.transform import from_origin

from postcard.errors import InputError
from postcard.localisation.camera import Pinhole, Strip
from postcard.localisation.site import Site
from postcard_drivers.commands.locate import locate
from postcard_drivers.commands.map import build_map
from postcard_drivers.commands.places import parse_place
from tests.daemon.localisation.hills import CELL_M, hills, picture

SITE, AT = Site(-33.4, -70.2), (217.0, -341.0)
AREA = "--near", "-33.4,-70.2", "--radius", "700m"
LENS = Pinhole(400, 260, 300, (-0.15, 0.02))


def run(command, *arguments):
    result = CliRunner().invoke(command, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def miss_m(result):
    return math.dist(SITE.to_local(result["lat"], result["lon"]), AT)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, edge_m = tmp_path_factory.mktemp("site"), CELL_M * len(hills()) / 2
    placed = {
        "crs": f"+proj=aeqd +lat_0={SITE.lat} +lon_0={SITE.lon} +ellps=WGS84",
        "transform": from_origin(-edge_m, edge_m, CELL_M, CELL_M),
    }
    with rasterio.open(
        folder / "dem.tif", "w", "GTiff", 201, 201, 1, dtype="float32", **placed
    ) as out:
        out.write(hills().astype(np.float32), 1)
    for name, camera, angles in (
        ("frame", Pinhole(400, 260, 300), (358, 8, -2)),
        ("left", LENS, (100, 9, 0)),
        ("right", LENS, (160, 9, 0)),
        ("round", Strip(900, 220, cylindrical=True), (250, 0, 0)),
    ):
        PIL.Image.fromarray(picture(camera, *AT, angles)).save(folder / f"{name}.png")
    run(build_map, folder / "dem.tif", *AREA, "--out", folder / "site.map")
    return folder


def test_a_frame_a_map_and_a_drawing(postcard, folder, tmp_path):
    angles = "--heading", 1, "--pitch", 8.3, "--roll", -2.4
    options = "--dem", folder / "dem.tif", *AREA, "--focal-px", 300, "--draw", tmp_path / "a.png"
    result = json.loads(
        postcard("locate", folder / "frame.png", *options, *angles, "--json").stdout
    )
    assert result["status"] == "fix" and miss_m(result) < result["radius_95_m"] < 150
    assert result["heading_deg"] == pytest.approx(358, abs=1)
    assert result["peaks"][0]["extent_deg"] > 0 and result["stages"][0]["work"] > 0
    drawn = np.asarray(PIL.Image.open(tmp_path / "a.png"))
    seen, matched = (
        (drawn[:600] == colour).all(axis=2) for colour in ((255, 196, 0), (0, 220, 255))
    )
    both = seen.any(axis=0) & matched.any(axis=0)
    assert np.median(np.abs(seen.argmax(axis=0) - matched.argmax(axis=0))[both]) <= 3


def test_distorted_frames_at_mast_angles_then_their_saved_skyline(folder, tmp_path):
    frames, saved = (folder / "left.png", folder / "right.png"), tmp_path / "a.skyline"
    lens = (
        "--focal-px",
        300,
        "--distortion",
        "-0.15,0.02",
        "--mast-angles",
        "0,60",
        "--mast-pitch",
        9,
    )
    first = run(locate, *frames, "--dem", folder / "site.map", *lens, "--save-skyline", saved)
    again = run(locate, saved, "--dem", folder / "site.map")
    assert first["status"] == again["status"] == "fix" and max(miss_m(first), miss_m(again)) < 20


@pytest.mark.parametrize("lens", [("--panorama", 360, "--cylindrical"), ("--focal-px", 143.24)])
def test_a_panorama(folder, lens):
    result = run(locate, folder / "round.png", "--dem", folder / "site.map", *lens)
    assert result["status"] == "fix" and miss_m(result) < 10


def test_a_blank_picture_is_no_fix_and_no_error(folder, tmp_path):
    PIL.Image.new("L", (200, 100), 128).save(tmp_path / "fog.png")
    options = "--dem", folder / "site.map", "--focal-px", 200, "--draw", tmp_path / "a.png"
    result = run(locate, tmp_path / "fog.png", *options)
    assert (result["status"], result["lat"], result["radius_95_m"]) == ("no-fix", None, None)


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("frame.png --dem site.map", r"frame\.png.*--focal-px"),
        ("frame.png --dem site.map --focal-px 8", r"frame\.png.*in pixels"),
        ("frame.png --dem dem.tif --focal-px 300", r"dem\.tif.*--near"),
        (
            "frame.png --dem left.png --focal-px 300 --near 1,2 --radius 1km",
            r"left\.png.*elevation",
        ),
        ("frame.png --dem site.map --focal-px 300 --near 1,2 --radius 1km", r"site\.map.*--near"),
        ("left.png right.png --dem site.map --focal-px 300", "--mast-angles"),
        ("frame.png --dem site.map --focal-px 300 --mast 9m", r"site\.map.*rebuild"),
        ("frame.png --dem site.map --focal-px 300 --draw frame.png", "another name"),
    ],
)
def test_mistakes_are_named(folder, monkeypatch, arguments, words):
    monkeypatch.chdir(folder)
    with pytest.raises(InputError, match=words):
        run(locate, *arguments.split())


@pytest.mark.parametrize("text", ["-4.6,137.4", "4.6S 137.4E", "(−4.6°, 137.4°)", "-4.6; +137.4"])
def test_places_as_people_write_them(text):
    assert parse_place(text) == (-4.6, 137.4)


@pytest.mark.parametrize("text", ["137.4,-4.6", "46.5", "nan,3", "46,5,8,6"])
def test_what_is_no_place_is_refused(text):
    with pytest.raises(InputError, match="latitude, then longitude"):
        parse_place(text)


def test_a_real_photograph_with_no_angles(data):
    folder = data / "photos" / "alps"
    options = "--dem", folder / "N46E008.tif", "--near", "46.38,8.91", "--radius", "3km"
    result = run(locate, folder / "2011-10-07_10.52.05_01024.jpg", *options, "--focal-px", 1008.8)
    error_m = math.hypot(*Site(46.373, 8.9205).to_local(result["lat"], result["lon"]))
    assert result["status"] == "fix" and error_m < result["radius_95_m"] < 400
