import hashlib

import msgspec
import numpy as np
import pytest

from postcard.attributes_csv import open_attributes, write_attributes
from postcard.errors import InputError
from postcard.models.files import SHIPPED, load_model, model_from_bytes, model_to_bytes, save_model
from tests.surveys import outcrops, survey

MARS = load_model("mars-navcam")
DATA = model_to_bytes(MARS)


def edited(**changes):
    body = msgspec.msgpack.encode(msgspec.msgpack.decode(DATA[48:]) | changes)
    return DATA[:16] + hashlib.sha256(body).digest() + body


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_has_its_name_and_credit_and_survives_a_round_trip(name, tmp_path):
    model = load_model(name)
    assert model.name == name and "NASA/JPL-Caltech" in model.credit and "AI4Mars" in model.credit
    save_model(model, tmp_path / "new" / "copy.model")
    assert load_model(tmp_path / "new" / "copy.model").id == model.id


def test_only_the_mars_model_knows_labels():
    assert load_model().labels == () and MARS.labels == ("label", "label_soil", "label_sand")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a Postcard model"),
        (b"frame,label\n" * 10, "not a Postcard model"),
        (DATA[:-1], "cut short"),
        (DATA[:15] + b"\x09" + DATA[16:], "version 9"),
        (edited(spacing_m=-1.0), "not a valid model"),
        (edited(textons=[[1, 8], bytes(32)]), "textons do not fit"),
        (edited(textons=[[64, 8], b"\xff" * 2048]), "not finite"),
        (edited(textons=[[64, 8], b"short"]), "not a valid model"),
        (edited(recipe={}), "not a valid model"),
    ],
    ids=range(9),
)
def test_a_bad_model_file_is_named_with_its_cause(data, cause):
    with pytest.raises(InputError, match=rf"rover\.model.*{cause}"):
        model_from_bytes(data, "rover.model")


def test_a_mistyped_name_lists_the_shipped_models():
    with pytest.raises(InputError, match="mars-navcam"):
        load_model("mars")


@pytest.fixture
def written(tmp_path):
    attributes = survey(MARS, outcrops(6))
    attributes.descriptor[2] = attributes.quality[2] = np.nan
    write_attributes(tmp_path / "a.csv", attributes, MARS, [f"{n}, left.jpg" for n in range(6)])
    return tmp_path / "a.csv", attributes


def test_attributes_read_back_in_frame_order_under_the_model_that_made_them(written):
    path, attributes = written
    header, *lines = path.read_text().splitlines()
    path.write_text("\r\n".join([header, *lines[::-1]]))
    model, read, files = open_attributes(path, None)
    assert model is MARS and files[0] == "0, left.jpg"
    for name in ("frame", "size_bytes", "distance_m", "x_m", "quality", "descriptor"):
        assert np.array_equal(getattr(read, name), getattr(attributes, name), equal_nan=True)


def test_attributes_of_another_model_are_refused(written):
    with pytest.raises(InputError, match=f"made under model .{MARS.id}"):
        open_attributes(written[0], "built-in")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("\n1,", "\n0,", "line 3: frame"), ("\n1,", "\n1.5,", "whole"), ("texture_2", "t", "lacks")],
)
def test_bad_attributes_are_refused_with_the_place(written, old, new, cause):
    path = written[0]
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        open_attributes(path, "mars-navcam")
