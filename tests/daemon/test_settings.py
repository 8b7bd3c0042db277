import pytest

from postcard.config import load_config
from postcard.errors import InputError
from postcard.units import parse_duration, parse_length, parse_rate, parse_size

BASE = "state_dir: state\nlink: {spool: spool}\n"


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (parse_size, "120kB", 120_000),
        (parse_size, "2MiB", 2_097_152),
        (parse_size, "16Mbit", 2_000_000),
        (parse_size, " 1.5 KB ", 1500),
        (parse_size, 340, 340),
        (parse_rate, "2400bit/s", 2400),
        (parse_rate, "10kB/s", 80_000),
        (parse_length, "3km", 3000),
        (parse_duration, "20min", 1200),
    ],
)
def test_quantities(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize("text", ["", "-5kB", "12 parsecs", "16Mb", "1,5MB", "nan"])
def test_a_size_that_is_not_clear_is_refused(text):
    with pytest.raises(InputError, match="write it like"):
        parse_size(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "rover.yaml"
    path.write_bytes(
        (BASE + "model: # 60°\nstore:\n  quota: 2 GB\n").replace("\n", "\r\n").encode(encoding)
    )
    config = load_config(path)
    assert (config.state_dir, config.store.quota) == (tmp_path / "state", 2_000_000_000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("store: {qouta: 1GB}", "unknown key `qouta` in `store`; did you mean `quota`"),
        ("cameras: [{name: a, drivr: sim}]", "did you mean `driver`"),
        ("store: {quota: lots}", "'lots' is not a size"),
        ("clock: bus\nclock: system", "clock is given twice"),
        ("cameras: [{name: a}, {name: a}]", "same name"),
        ("bus: {publish: 'tcp://0.0.0.0:1', subscribe: 'tcp://127.0.0.1:2'}", "needs CURVE"),
        ("store:\n\tquota: 1GB", "indented with spaces"),
        ("x: " + "[" * 5000, "rover.yaml"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "million",
        ),
    ],
    ids=range(9),
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, text, message):
    path = tmp_path / "rover.yaml"
    path.write_text(BASE + text)
    with pytest.raises(InputError, match=message) as error:
        load_config(path)
    assert str(path) in str(error.value) and "\n" not in str(error.value)
