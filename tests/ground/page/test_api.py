import base64
import csv
import io
import json
from contextlib import contextmanager

import numpy as np
import pytest

from postcard.attributes_csv import open_attributes
from postcard.bus.commands import SendFrame
from postcard.downlink.manifest import Note
from postcard.errors import InputError
from postcard.link.keys import create_key
from postcard.link.telemetry import FixReport
from postcard.models.files import load_model, model_from_bytes
from postcard.science.reconstruction import reconstruct
from postcard_drivers.recordings.source import open_source
from postcard_ground import workbench
from postcard_ground.geojson import find_anchor
from postcard_ground.link import views
from postcard_ground.link.commanding import queue_command
from postcard_ground.page.app import create_app
from postcard_ground.page.guard import Guard
from postcard_ground.page.server import open_desk
from tests.ground.arrivals import FRAMES, PICTURED, fill, manifest, picture, write_traverse
from tests.rig import wait_until


@contextmanager
def opened(*arguments, **options):
    with open_desk(*arguments, **options) as desk:
        client = create_app(desk, Guard()).test_client()
        client.desk = desk
        yield client


@pytest.fixture
def client(tmp_path):
    with opened(fill(tmp_path / "ground")) as client:
        yield client


@pytest.fixture
def linked(tmp_path):
    create_key(tmp_path / "keys")
    (tmp_path / "link.yaml").write_text("spool: spool\nkey: keys\n")
    with opened(fill(tmp_path / "ground"), tmp_path / "link.yaml") as client:
        yield client


def label(client, name, values):
    column = client.post("/api/labels/add", json={"label": name}).json["label"]
    for frame, value in values.items():
        entry = {"label": column, "frame": frame, "text": str(value)}
        assert client.post("/api/labels", json=entry).status_code == 200
    return column


def rows(response):
    return list(csv.DictReader(io.StringIO(response.text)))


def test_the_exported_estimate_is_the_reconstruction_of_the_exported_files(client, tmp_path):
    label(client, "rock", {3: 0, 17: "90%", 30: 0.4})
    label(client, "unused", {})
    assert client.get("/export/labels.csv").text == "frame,label_rock\n3,0\n17,0.9\n30,0.4\n"
    (tmp_path / "attributes.csv").write_bytes(client.get("/export/attributes.csv").data)
    _, attributes, _ = open_attributes(tmp_path / "attributes.csv", "built-in")
    given = np.array(PICTURED), np.array([0, 0.9, 0.4])
    expected = reconstruct(load_model(), attributes, "label_rock", *given)
    exported = rows(client.get("/export/estimate.csv"))
    assert ",".join(exported[0]).replace("label_rock", "x") == "frame,x,x_sd,x_low_90,x_high_90"
    assert [float(row["label_rock"]) for row in exported] == pytest.approx(expected.mean)
    assert [float(row["label_rock_sd"]) for row in exported] == pytest.approx(expected.sd)


def test_a_long_traverses_outline_is_its_estimate_at_some_frames(client, monkeypatch):
    def drawn(query):
        part = client.get(f"/api/estimate?label=label_rock{query}").json
        lines = [base64.b64decode(part[name]["base64"]) for name in ("mean", "low", "high")]
        return part["outline"], np.array([np.frombuffer(line, "<f4") for line in lines])

    label(client, "rock", {3: 0, 17: 0.9, 30: 0.4})
    assert not drawn("&quick")[0]
    monkeypatch.setattr(workbench, "OUTLINE_ROWS", 4)
    (outlined, outline), (cut, whole) = drawn("&quick"), drawn("")
    assert outlined and not cut
    some = [0, 13, 26, 39, *PICTURED]
    np.testing.assert_allclose(outline[:, some], whole[:, some], atol=1e-5)
    assert not np.allclose(outline, whole)


def test_a_formula_in_a_name_starts_no_cell(client):
    column = label(client, '=cmd|"a",@b', {3: 1})
    for name in ("labels.csv", "estimate.csv"):
        assert list(rows(client.get(f"/export/{name}"))[0])[1] == column == 'label_=cmd|"a",@b'


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"frame": 4}, "no picture"),
        ({"frame": 10**30}, "no picture"),
        ({"text": "much"}, "not a label"),
        ({"label": "other"}, "name it first"),
        ({"frame": None}, "frame"),
    ],
)
def test_a_bad_entry_is_refused_in_one_line(client, change, cause):
    entry = {"label": label(client, "rock", {}), "frame": 3, "text": "1"} | change
    response = client.post("/api/labels", json=entry)
    assert (response.status_code, response.mimetype) == (400, "text/plain")
    assert cause in response.text
    assert client.get("/export/labels.csv").text == "frame\n"


def test_a_frame_whose_request_was_refused_is_not_suggested_again(tmp_path):
    (tmp_path / "link.yaml").write_text("spool: spool")  # without a key, commands are refused
    with opened(fill(tmp_path / "ground"), tmp_path / "link.yaml") as client:
        path = f"/api/suggestion?label={label(client, 'rock', {3: 0, 17: 1})}"
        first = client.get(path).json["frame"]
        queue_command(tmp_path / "ground", SendFrame(first))
        wait_until(lambda: views.commands(tmp_path / "ground")[0].state == "refused")
        assert len({first, client.get(path).json["frame"], None, *PICTURED}) == 6


def test_a_pick_is_listed_before_its_picture_and_a_picture_before_its_manifest(client):
    note = Note(9, "", "novel", 0.1, 0, [])
    client.desk.station.archive.add_file("m1", manifest(1, [], [], notes=[note]), 1)
    client.desk.station.archive.add_file("f8-0.jpg", picture(8), 2)
    picks = client.get("/api/downlink").json["picks"]
    found = [(pick["frame"], pick.get("reason"), pick["arrived"]) for pick in picks]
    assert found == [(frame, "informative", 0) for frame in PICTURED] + [
        (9, "novel", None),
        (8, None, 2),
    ]


def test_geojson_in_metres_says_so_and_in_degrees_follows_the_origin(client):
    label(client, "rock", {3: 1})
    local = json.loads(client.get("/export/traverse.geojson").data)
    route, *frames = local["features"]
    assert "LOCAL_CS" in local["crs"]["properties"]["name"]
    assert route["geometry"]["coordinates"] == [[2 * frame, 0] for frame in range(FRAMES)]
    assert frames[3]["properties"]["file"] == "images/000003.jpg"
    assert frames[3]["properties"]["label_rock"] == 1
    earth = json.loads(client.get("/export/traverse.geojson?body=earth&origin=60, 10").data)
    assert "crs" not in earth
    east_deg = 78 / 55_597.5  # a degree of longitude at 60° north is half of 111.195 km
    last = earth["features"][-1]["geometry"]["coordinates"]
    assert last == pytest.approx([10 + east_deg, 60], abs=1e-7)
    assert "no position fix" in client.get("/export/traverse.geojson?body=mars").text


def test_the_last_accepted_fix_anchors_the_route():
    fixes = [
        FixReport(0, "fix", accepted, 0, 100, 50, lat, 137.0, 30)
        for accepted, lat in ((True, -4.0), (True, -4.5), (False, 9.0))
    ]
    assert find_anchor("mars", "", fixes).degrees(100, 50) == (137, -4.5)


@pytest.mark.parametrize("frames", [[], [5]])
def test_every_address_answers_for_an_almost_empty_station(tmp_path, frames):
    (tmp_path / "link.yaml").write_text("link: {spool: spool}")
    with opened(tmp_path / "new", tmp_path / "link.yaml", "mars-navcam") as client:
        for frame in frames:
            client.desk.station.archive.add_file(f"f{frame}-0.jpg", picture(frame), 0)
        column = label(client, "rock", dict.fromkeys(frames, 1))
        parts = "revisions traverse stand_ins labels estimate suggestion downlink link learning"
        files = "report.html attributes.csv labels.csv estimate.csv traverse.geojson"
        paths = [f"/api/{part}?label={column}" for part in parts.split()]
        for path in ("/", *paths, *(f"/export/{name}" for name in files.split())):
            assert client.get(path).status_code == 200, path


def test_commands_need_a_link(client):
    response = client.post("/api/commands", json={"type": "SendFrame", "frame": 1})
    assert response.status_code == 400 and "--link" in response.text


def test_commands_are_checked_and_queued(linked):
    def queue(**command):
        return linked.post("/api/commands", json=command).status_code

    assert queue(type="SendFrame", frame="7", full=False) == 200
    assert queue(type="StartPass", budget="40kB") == 200
    assert queue(type="ChangeContacts", yaml="") == 200
    assert queue(type="Delete", first="9", last="2") == 400
    assert queue(type="Delete", first="", last="2") == 400
    assert queue(type="ChangeScheduler", yaml="min_frame: 2") == 400
    assert queue(type="StartPass", budget="lots") == 400
    assert queue(type="Other") == 400
    link = linked.get("/api/link").json
    assert [command["text"].partition("(")[0] for command in link["commands"]] == [
        "SendFrame",
        "StartPass",
        "ChangeContacts",
    ]
    assert link["requested"] == [{"frame": 7, "full": False, "refused": False}]


def test_only_the_model_that_was_shown_is_uplinked_and_the_ground_keeps_it(linked):
    assert "label some more" in linked.post("/api/retrain", json={}).text
    label(linked, "rock", {3: 0, 17: 1, 30: 0.4})
    linked.post("/api/retrain", json={})
    trial = linked.get("/api/learning").json["trial"]
    assert [(one["label"], one["labelled"]) for one in trial["comparisons"]] == [("label_rock", 3)]
    archive, new = linked.desk.station.archive, trial["model"]["id"]
    assert model_from_bytes(linked.get("/export/retrained.model").data).id == new
    assert linked.post("/api/uplink", json={"id": "a0000000"}).status_code == 400
    assert not views.commands(archive.folder)
    assert linked.post("/api/uplink", json={"id": new}).status_code == 200
    assert archive.model(new).labels == ("label_rock",)
    assert len(views.commands(archive.folder)) == 1


def test_a_folder_has_one_station(client):
    with pytest.raises(InputError, match="in use"), open_desk(client.desk.station.archive.folder):
        pass


@pytest.mark.parametrize("index", ["file,distance_m\n{rows}", None])
def test_a_recording_is_untouched_until_its_labels_are_saved(tmp_path, index):
    traverse, work = write_traverse(tmp_path / "drive", 6, index), tmp_path / "work"
    before = {path: path.read_bytes() for path in traverse.iterdir()}
    with opened(traverse, work=work) as client:
        column = label(client, "rock", {0: 0, 2: 0.5, 3: 1, 5: 1})
        assert client.get("/pictures/2").data == picture(6)
        assert [one["frames"] for one in client.get(f"/api/budgets?label={column}").json] == [
            1,
            2,
            3,
        ]
    assert {path: path.read_bytes() for path in traverse.iterdir()} == before
    with opened(traverse, work=work) as client:
        assert client.get("/api/learning").json["traverse"]["unsaved"] == 4
        assert client.post("/api/labels/save", json={}).status_code == 200
        assert client.get("/api/learning").json["traverse"]["unsaved"] == 0
        assert len(rows(client.get("/export/labels.csv"))) == 4
    saved = open_source(traverse).labels[column]
    np.testing.assert_array_equal(saved, [0, np.nan, 0.5, 1, np.nan, 1])
    assert (traverse / "index.csv.1.bak").exists() == bool(index)


def test_a_recording_that_is_no_traverse_becomes_one(tmp_path):
    (tmp_path / "one.jpg").write_bytes(picture(1))
    with opened(tmp_path / "one.jpg", work=tmp_path / "work") as client:
        label(client, "label", {0: 0.5})
        client.post("/api/labels/save", json={})
        index = client.desk.source.index
    assert index.is_relative_to(tmp_path / "work")
    assert open_source(index.parent).labels["label"].tolist() == [0.5]
