from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postcard.errors import InputError
from postcard.tables import column_name
from postcard_ground.labels import LabelBook, label_column, parse_value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (" .3 ", 0.3),
        ("0,125", 0.125),
        ("30 %", 0.3),
        ("−1", -1),
        ("1e3", 1000),
        ("Y", 1),
        ("no", 0),
        ("", None),
    ],
)
def test_values_as_people_type_them(text, value):
    assert parse_value(text) == value


@pytest.mark.parametrize("text", ["1,250", "rock", "nan", "inf", "1e99", "=1+1", "1.2.3", "%"])
def test_an_unclear_value_is_refused(text):
    with pytest.raises(InputError):
        parse_value(text)


def test_names_become_columns():
    names = "Wind  Ripples", "label", "LABEL_sand", "Size (cm)"
    assert list(map(label_column, names)) == [
        "label_wind_ripples",
        "label",
        "label_sand",
        "label_size_cm",
    ]


@given(st.text(max_size=70) | st.text(" #()a_[]", max_size=8))
def test_any_accepted_name_reads_back_from_a_csv_header_as_itself(name):
    try:
        column = label_column(name)
    except InputError:
        return
    assert column_name(column) == column and not column.endswith("_sd")


def test_the_last_entry_counts_and_outlasts_the_book(tmp_path):
    with closing(LabelBook(tmp_path)) as book:
        label = book.add_name("rock")
        for picture, value in (
            ("1", 0.2),
            ("caf\udce9\\n", 1.0),
            ("1", 0.4),
            ("2", 1),
            ("2", None),
        ):
            book.enter(label, picture, value)
    with closing(LabelBook(tmp_path)) as book:
        assert book.values(label) == {"1": 0.4, "caf\udce9\\n": 1.0, "2": None}
        with pytest.raises(InputError, match="still has values"):
            book.remove_name(label)
        assert book.names() == [label]
