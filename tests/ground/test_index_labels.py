import pytest

from postcard.errors import InputError
from postcard_ground.index_labels import picture_keys, save_labels

CHANGES = {"label": {"a.jpg": None, "b.jpg": 0.25}, "label_sand": {"a.jpg": 1.0}}


@pytest.mark.parametrize(
    ("before", "after", "encoding"),
    [
        (
            'file,label,Notes\na.jpg,1,=A1\nb.jpg,,"x, y"\nc.jpg,0.500\n',
            'file,label,Notes,label_sand\na.jpg,,=A1,1\nb.jpg,0.25,"x, y",\nc.jpg,0.500,,\n',
            "utf-8",
        ),
        (
            "Fahrt Süd\r\n\r\nFile;Distance (m);Label\r\nb.jpg;1,5;0\r\n\r\na.jpg;3;1\r\n",
            "Fahrt Süd\r\n\r\nFile;Distance (m);Label;label_sand\r\n"
            "b.jpg;1,5;0,25;\r\n\r\na.jpg;3;;1\r\n",
            "cp1252",
        ),
        ("file\na.jpg\nb.jpg", "file,label,label_sand\na.jpg,,1\nb.jpg,0.25,\n", "utf-8-sig"),
        (
            "file\tnote\na.jpg\té\nb.jpg\t\n",
            "file\tnote\tlabel\tlabel_sand\na.jpg\té\t\t1\nb.jpg\t\t0.25\t\n",
            "utf-16",
        ),
    ],
)
def test_only_the_labels_change_and_the_old_file_is_kept(tmp_path, before, after, encoding):
    index = tmp_path / "index.csv"
    index.write_bytes(before.encode(encoding))
    first, second = save_labels(index, CHANGES), save_labels(index, CHANGES)
    assert index.read_bytes() == second.read_bytes() == after.encode(encoding)
    assert first.read_bytes() == before.encode(encoding)


def test_a_file_listed_twice_has_a_label_for_each_row(tmp_path):
    index = tmp_path / "index.csv"
    index.write_text("file,label\na.jpg,\na.jpg,\n")
    save_labels(index, {"label": {picture_keys(["a.jpg", "a.jpg"])[1]: 2.0}})
    assert index.read_text() == "file,label\na.jpg,\na.jpg,2\n"


@pytest.mark.parametrize("text", ["file\na.jpg\n", "file,label,label\na.jpg,1,2\nb.jpg,3,4\n"])
def test_an_index_that_cannot_take_the_labels_is_left_alone(tmp_path, text):
    index = tmp_path / "index.csv"
    index.write_text(text)
    with pytest.raises(InputError, match=r"index\.csv"):
        save_labels(index, CHANGES)
    assert index.read_text() == text and list(tmp_path.iterdir()) == [index]
