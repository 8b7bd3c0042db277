import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postcard.errors import InputError
from postcard.tables import read_table, write_table


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "index.csv"

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding) if isinstance(text, str) else text)
        return read_table(path, ["file"])

    return read


@pytest.mark.parametrize(
    "text",
    [
        "file,distance_m\na.jpg,1234.5\nb.jpg,\n",
        "\ufeffFile;Distance (m)\r\na.jpg;1234,5\r\n;\r\nb.jpg;N/A\r\n",
        "sep=;\nfile;distance_m;;\na.jpg;1.234,5;;\nb.jpg\n",
        'Drive 7\n\nfile, distance_m\n"a.jpg", "1,234.5"\n# parked\nfile,distance_m\nb.jpg,-\n',
        "file\tdistance_m\ra.jpg\t1\u202f234,5\rb.jpg\t\r\x1a",
        "file|distance_m|note|note\na.jpg|1'234.5|x|y\nb.jpg||x|z\n",
        "file,distance_m\na.jpg,1.2345E+3\nb.jpg,NaN",
        "file;distance_m\n;[m]\na.jpg;1234,5 m\nb.jpg;\nTotal;1234,5",
        "```\nfile,distance_m\na.jpg,１２３４．５\nb.jpg,\n```",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_spellings_of_one_table(table, text, encoding):
    read = table(text, encoding)
    assert read.text("file") == ["a.jpg", "b.jpg"]
    np.testing.assert_array_equal(read.numbers("distance_m"), [1234.5, np.nan])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("file;x;y\na;1.234;0,5", 1234),
        ("file;x;y\na;1.234;0.5", 1.234),
        ("file;x;y\na;1,234;0,5", 1.234),
        ('file,x,y\na,"1,234",0.5', 1234),
        ("file;x\na;1.234", 1.234),
        ("file;x\na;1.234.567", 1234567),
        ("file,x\na,−45 %", -0.45),
        ("file,x\na,TRUE", 1),
        ("file,x\na,(2.5)", -2.5),
        ("file;x\na;2,5-", -2.5),
    ],
)
def test_the_rest_of_the_table_settles_a_separator(table, text, value):
    assert table(text).numbers("x")[0] == value


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        ("2031-05-17T14:30:00Z", 1936794600),
        ("2031-05-17 16:30:00.25+02:00", 1936794600.25),
        ("2031/05/17 14:30", 1936794600),
        ("17.05.2031 14:30:00", 1936794600),
        ("5/17/2031 2:30:00 PM", 1936794600),
        ("2031-05-17", 1936742400),
        ("26:00:01", 93601),
        ("1e-3", 0.001),
    ],
)
def test_times(table, cell, seconds):
    assert table(f"file;time_s\na;{cell}").numbers("time_s")[0] == seconds


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,time_s\na,1\nb,1,5", "line 3: 3 cells under 2 headings"),
        ("file,time_s,Time s\na,1,2", "two columns named time_s"),
        ('file,time_s\na,"1,234"', "write 1234 or 1.234"),
        ("file,time_s\na,01/02/2031", "either way round"),
        ("file,time_s\na,2031-02-30", "line 2.*day"),
        ("file,time_s\na,12:30", "line 2"),
        *(
            (f"file,time_s\na,{cell}", "plain number")
            for cell in ("inf", "1e999", "1_0", "soon", ".", "5 ms", "5 min")
        ),
        ("file,time_s\n,ms\na,1", "line 2: time_s is 'ms'"),
        ('file,time_s\n"a,1\nb,2\n', "never closed"),
        ('file,time_s\n"' + "x" * 200_000, "not a table"),
        ("name,time_s\na,1", "no header row with file"),
        ("", "no header row"),
        (b"PK\x03\x04", "save it as CSV"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_cannot_be_known_is_refused(table, text, cause):
    with pytest.raises(InputError, match=r"index\.csv.*" + cause):
        table(text).numbers("time_s")


@given(
    st.text("=+-@'\",;a#\n ", min_size=1).filter(lambda text: text == text.strip()),
    st.floats(allow_infinity=False),
)
def test_what_is_written_reads_back(table, name, value):
    path = table("file").path
    write_table(path, ["file", "x"], [[name, value], ["last", 1628069033.660061]])
    read = read_table(path, ["file"])
    assert read.text("file")[0] == name
    assert read.columns["file"][0][0] not in "=+-@"
    assert math.isnan(value) or read.numbers("x")[0] == pytest.approx(value, rel=1e-14)
    assert read.numbers("x")[1] == 1628069033.660061


def test_a_mistyped_column_is_named_beside_those_that_exist(tmp_path):
    path = tmp_path / "survey.csv"
    path.write_text("Survey of May\ndistance_m;slope\n0;1\n")
    with pytest.raises(InputError, match=r"with slop \(the closest is 'distance_m, slope'\)"):
        read_table(path, ["distance_m", "slop"])
