import pytest

from postcard.errors import InputError
from postcard.link.contacts import parse_schedule
from postcard.link.settings import LinkSettings
from postcard.settings import convert, parse_yaml, to_plain

MARCH_S = 1930141800.0  # 2031-03-01 14:30 UTC


def settings(text):
    return convert(parse_yaml(text, "config"), LinkSettings, "config")


@pytest.mark.parametrize(
    "start",
    [
        "2031-03-01T14:30:00Z",
        "2031-03-01 14:30:00",
        "2031-03-01 14:30",
        "2031-03-01T14:30Z",
        "'2031-03-01T14:30:00Z'",
        "2031-03-01T16:30:00+02:00",
        "2031-03-01 14:30 UTC",
        "1930141800",
    ],
)
def test_a_start_may_be_spelt_in_many_ways(start):
    link = settings(f"passes:\n- start: {start}\n  duration: 8min\n  rate: 32kbit/s")
    for same in (link, convert(to_plain(link), LinkSettings, "copy")):
        window = same.schedule().next_window(0, ())
        assert (window.start_s, window.end_s) == (MARCH_S, MARCH_S + 480)
        assert window.budget_bytes == 1_920_000


def test_listed_and_periodic_passes_interleave():
    plan = """
    period: {every: 1h, start: 10min, volume: 5kB, duration: 5min}
    passes: [{start: 90min, volume: 2kB}, {start: 20min, duration: 10s, volume: 1MB, rate: 800}]
    """
    schedule, now_s, seen = parse_schedule(plan, "plan", None, 30), 0, []
    for _ in range(5):
        window = schedule.next_window(now_s, ())
        seen.append((window.start_s, window.budget_bytes))
        now_s = window.end_s
    assert seen == [(600, 5000), (1200, 1000), (4200, 5000), (5400, 2000), (7800, 5000)]


def test_an_empty_plan_is_not_taken_for_silence():
    with pytest.raises(InputError, match="is empty"):
        parse_schedule("# nothing", "plan", None, 30)
    assert parse_schedule("passes: []", "plan", None, 30).next_window(0, ()) is None


def test_a_plan_may_be_a_file_of_passes(tmp_path):
    (tmp_path / "plan.yaml").write_bytes(b"\xef\xbb\xbf- {start: 5s, volume: 1kB}\r\n")
    assert (
        LinkSettings(contact_plan=tmp_path / "plan.yaml").schedule().next_window(0, ()).start_s == 5
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("passes: [{start: 01/03/2031, volume: 1kB}]", "is not a time"),
        ("passes: [{start: 5, duration: 1min}]", "needs a `volume`"),
        ("rate: 800\npasses: [{start: 5, duration: 9}, {start: 9, duration: 9}]", "overlap"),
        ("period: {every: 1min, duration: 2min, volume: 1kB}", "no shorter"),
        ("period: {every: 0, volume: 1kB}", "at least 1s"),
        ("period: {evry: 1h, volume: 1kB}", "did you mean `every`"),
        ("packet_size: 50", "from 160 bytes"),
        ("rate: 0", "above zero"),
        ("spool: a\nudp: {}", "only one"),
        ("udp: {rover: somewhere}", "IP address and port"),
        ("udp: {rover: '192.0.2.1:10025'}", "postcard keys"),
    ],
)
def test_bad_settings_name_their_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        settings(text)
