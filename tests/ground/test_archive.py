import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from postcard import ladder
from postcard.attributes_csv import open_attributes
from postcard.errors import InputError
from postcard.models.files import load_model
from postcard_ground.archive import Archive
from postcard_ground.holdings import Received
from tests.ground.arrivals import FRAMES, PICTURED, fill, manifest, picture


@pytest.fixture
def archive(tmp_path):
    with closing(Archive(tmp_path / "ground")) as opened:
        yield opened


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.glob("*/*"))


VERSIONS = {
    "f12-1.jpg": picture(12, ladder.Rung(48)),
    "f12-0.jpg": picture(12),
    "f12-full.png": picture(12, ladder.Rung(1024, "png")),
}


@settings(max_examples=12)
@given(st.lists(st.sampled_from(list(VERSIONS)), min_size=1, max_size=4))
def test_a_frame_keeps_one_image_the_best_in_any_order_of_arrival(names):
    with tempfile.TemporaryDirectory() as folder, closing(Archive(Path(folder))) as archive:
        for name in names:
            archive.add_file(name, VERSIONS[name], 0)
        best = max(names, key=list(VERSIONS).index)
        (image,) = (archive.folder / "images").iterdir()
        assert (image.name, image.read_bytes()) == ("000012" + best[-4:], VERSIONS[best])
        assert len(archive.arrivals()) == len(set(names))


def test_a_repeated_file_stays_in_the_pass_that_first_brought_it(archive):
    for name, number in (("f9-0.jpg", 0), ("f2-0.jpg", 0), ("f9-0.jpg", 1), ("p4-0.jpg", 1)):
        archive.add_file(name, picture(0), number)
    assert archive.frames_by_pass() == {0: [2, 9]}
    assert files_in(archive.folder) == [
        "images/000002.jpg",
        "images/000009.jpg",
        "partners/000004.jpg",
    ]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("../../outside", b"x"),
        ("i-../outside", b"x"),
        ("archive.db", b"x"),
        ("\0\udcff", b""),
        ("m3", b"not a manifest"),
        ("m4", manifest(4, [], [(0, 2**32 - 1)])),
        ("f5-0.jpg", picture(5)[:300]),
    ],
    ids=range(7),
)
def test_a_strange_file_is_kept_aside(archive, tmp_path, name, data):
    archive.add_file(name, data, 0)
    (arrival,) = archive.arrivals()
    assert arrival.kind == "aside" and arrival.fault
    assert (archive.folder / arrival.path).read_bytes() == data
    assert files_in(archive.folder) == [arrival.path]
    assert list(tmp_path.iterdir()) == [archive.folder]
    assert len(archive.survey().attributes) == 0


def test_an_instrument_that_reuses_a_name_loses_nothing(archive):
    for data in (b"first", b"second", b"first"):
        archive.add_file("i-spectrum.dat", data, 0)
    kept = [path.read_bytes() for path in (archive.folder / "instruments").iterdir()]
    assert sorted(kept) == [b"first", b"second"]


def test_later_passes_replace_rows_even_if_they_arrive_first(archive):
    archive.add_file("m1", manifest(1, [4], [(0, 4)], level=2, east_m=100), 1)
    archive.add_file("m0", manifest(0, [0, 4], [(0, 4)], level=1), 2)
    survey = archive.survey()
    rows = survey.attributes
    assert rows.x_m.tolist() == [0, 27, 54, 81, 108]
    assert survey.listed.tolist() == [True, False, False, False, True]
    np.testing.assert_array_equal(rows.descriptor[:, 0], [1, np.nan, np.nan, np.nan, 2])


def test_every_frame_that_any_manifest_names_has_a_row(archive):
    archive.add_file("m0", manifest(0, [0], [(0, 3)]), 0)
    archive.add_file("m1", manifest(1, [7], [(2, 3), (5, 5)]), 1)
    assert archive.survey().attributes.frame.tolist() == [0, 1, 2, 3, 5, 7]


def test_descriptors_of_two_models_never_mix_and_return_with_a_roll_back(archive):
    other = replace(load_model(), textons=load_model().textons + 1)
    archive.add_model(other)
    archive.add_file("m0", manifest(0, [0, 1], [(0, 1)], level=1), 0)
    archive.add_file("m1", manifest(1, [1], [(0, 1)], level=2, model=other), 1)
    assert archive.survey().model.id == other.id
    np.testing.assert_array_equal(archive.survey().attributes.descriptor[:, 0], [np.nan, 2])
    archive.add_file("m2", manifest(2, [], [(0, 1)]), 2)
    assert archive.survey().attributes.descriptor[:, 0].tolist() == [1, 1]


def test_descriptors_outlast_a_change_of_model_that_leaves_them_the_same(archive):
    retrained = replace(load_model(), name="retrained", spacing_m=7.0)
    archive.add_model(retrained)
    archive.add_file("m0", manifest(0, [0, 1], [(0, 1)], level=1), 0)
    archive.add_file("m1", manifest(1, [], [(0, 1)], model=retrained), 1)
    rows = archive.survey().attributes
    assert (rows.model_id, rows.descriptor[:, 0].tolist()) == (retrained.id, [1, 1])


def test_a_model_that_the_ground_lacks_is_named_and_can_be_added_later(archive):
    other = replace(load_model(), textons=load_model().textons + 1)
    archive.add_file("m0", manifest(0, [0, 1], [(0, 1)], model=other), 0)
    before = Received(archive).snapshot()
    assert other.id in before.warning and np.isnan(before.survey.attributes.descriptor).all()
    archive.add_model(other)
    after = Received(archive).snapshot()
    assert not after.warning and np.isfinite(after.survey.attributes.descriptor).all()
    assert after.revision != before.revision


def test_export_names_each_picture_and_restores_a_lost_copy(tmp_path):
    (fill(tmp_path) / "images" / "000017.jpg").unlink()
    with closing(Archive(tmp_path)) as archive:
        archive.export()
    _, rows, files = open_attributes(tmp_path / "attributes.csv", "built-in")
    assert rows.frame.tolist() == list(range(FRAMES))
    named = {frame: (tmp_path / file).read_bytes() for frame, file in enumerate(files) if file}
    assert named == {frame: picture(frame) for frame in PICTURED}


def test_a_newer_or_damaged_archive_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(fill(tmp_path) / "archive.db")) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="format 2"):
        Archive(tmp_path)
    (tmp_path / "archive.db").write_bytes(b"damaged" * 100)
    with pytest.raises(InputError, match="damaged"):
        Archive(tmp_path)
    assert (tmp_path / "archive.db").read_bytes() == b"damaged" * 100
