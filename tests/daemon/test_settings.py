import pytest

from postcard.config import load_config
from postcard.errors import InputError
from postcard.settings import parse_yaml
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
        (parse_duration, "2 hours", 7200),
        (parse_duration, "20ms", 0.02),
        (parse_length, "500 meters", 500),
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


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("clock: sim", "`clock` cannot be 'sim'; give one of bus, system"),
        ("metrics: {}", "`port` is missing in `metrics`; give a whole number, at least 1"),
        ("cameras: {name: a}", "`cameras` cannot be a section; give a list"),
        ("cameras: [{name: a b}]", "`cameras[0].name` cannot be 'a b'; give a short name"),
        ("cameras: [{name: a, priority: 500}]", "at least -128 and at most 127"),
        ("cameras: [{name: a, path: b}]", "go in `options`"),
        ("cameras: [{name: a, options: {path: b}}]", "add `driver`"),
        ("recorder: on", "or {} for its defaults, or leave it out"),
        ("recorder: {quota: 2}", "give its unit"),
        ("period: {every: 1h}", "it belongs in `link`"),
        ("scheduler: {attribute_share: 25%}", "above 0 and at most 1"),
        ("perception: {view: {roi: [0, 1]}}", "give a list of 4"),
        ("perception: {view: {roi: [0, x, 1, 1]}}", "roi[1]` cannot be 'x'"),
        ("store: {1: 2}", "a key in `store` is not a word"),
        ("hang_timeout: 1:30", "'1:30' is not a duration"),
        ("store: {quota: 1GB\nclock: bus", "lines 3 to 4"),
    ],
)
def test_a_mistake_gets_a_remedy_in_plain_words(tmp_path, text, message):
    path = tmp_path / "rover.yaml"
    path.write_text(BASE + text)
    with pytest.raises(InputError) as error:
        load_config(path)
    assert message in str(error.value) and "\n" not in str(error.value)


def test_numbers_are_decimal_and_times_of_day_are_not_numbers():
    text = "[045, -010, 14:30, 1:30.5, 2031-02-30, 0x10, 1.5]"
    assert parse_yaml(text, "") == [45, -10, "14:30", "1:30.5", "2031-02-30", 16, 1.5]
