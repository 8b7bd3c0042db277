import json
import shutil
import signal
import sys
from contextlib import closing
from urllib.request import Request, urlopen

import pytest

from benchmarks.link_rig import once
from benchmarks.page import station
from benchmarks.trials.link import bench
from postcard import ladder
from postcard.bus.messages import OpenPass
from postcard.errors import InputError
from postcard.link.settings import LinkSettings
from postcard_ground.archive import Archive
from postcard_ground.labels import LabelBook
from postcard_ground.link.terminal import Terminal
from postcard_ground.station import open_station, read_link_file
from tests.ground.arrivals import fill, manifest, picture
from tests.rig import wait_until

WRITES = {"execute", "executemany", "commit", "open", "flush", "replace", "unlink"}


def first_pass(rig):
    rig.radio.handle(OpenPass(budget_bytes=60_000))
    rig.work()
    return rig.down.receive(0)


def states_on_the_way(folder, work):
    """A copy of the folder after each write that changed it: what a kill there would leave."""
    seen, copies = [], []

    def look(_frame, event, function):
        if event == "c_return" and function.__name__ in WRITES:
            files = (p for p in folder.rglob("*") if p.is_file() and not p.name.endswith("-shm"))
            if [now := {path: path.read_bytes() for path in files}] != seen:
                seen[:] = [now]
                copies.append(shutil.copytree(folder, folder.with_name(f"{len(copies)}")))

    sys.setprofile(look)
    try:
        work()
    finally:
        sys.setprofile(None)
    return copies


def test_after_a_kill_at_any_write_the_ground_holds_all_that_the_rover_lets_go(tmp_path):
    full = picture(1, ladder.Rung(64, "png"))
    files = {"m0": manifest(0, [1], []), "f1-0.jpg": picture(1), "f1-full.png": full}
    folder = tmp_path / "ground"
    with (
        bench(once(files)) as rig,
        closing(Archive(folder)) as archive,
        Terminal(folder, rig.settings, archive.add_file) as terminal,
    ):
        packets = first_pass(rig)
        killed = states_on_the_way(
            folder, lambda: (terminal.receive(packets, 0), terminal.uplink(0))
        )
    assert len(killed) >= 10
    for left in killed:
        with bench(once(files)) as rig, closing(Archive(left)) as archive:
            first_pass(rig)
            rig.terminal.close()
            rig.terminal = Terminal(left, rig.settings, archive.add_file)
            for _ in range(4):
                rig.run_pass(60_000, plan=False)
            assert not list(rig.state.outbox.iterdir())
            assert {one.name: archive.data(one.id) for one in archive.arrivals()} == files
            assert [path.read_bytes() for path in (left / "images").iterdir()] == [full]


def test_a_confirmed_label_outlasts_a_kill_and_the_folder_is_free_again(tmp_path):
    def post(url, **body):
        headers = {"Content-Type": "application/json"}
        with urlopen(Request(url, json.dumps(body).encode(), headers)) as response:
            return json.load(response)

    with station(fill(tmp_path)) as (process, url):
        label = post(f"{url}api/labels/add", label="rock")["label"]
        for frame, text in ((3, "1"), (17, "0.5"), (3, "0.25")):
            post(f"{url}api/labels", label=label, frame=frame, text=text)
        process.send_signal(signal.SIGKILL)
        process.wait()
    with open_station(tmp_path), closing(LabelBook(tmp_path)) as book:
        assert book.values(label) == {"3": 0.25, "17": 0.5}


def test_a_failing_link_is_reported_and_taken_up_again(tmp_path):
    with open_station(tmp_path / "ground", LinkSettings(spool=tmp_path / "spool")) as opened:
        (tmp_path / "spool" / "down").rmdir()
        assert "spool/down" in wait_until(lambda: opened.fault)
        (tmp_path / "spool" / "down").mkdir()
        wait_until(lambda: not opened.fault)


@pytest.mark.parametrize(
    ("text", "model"),
    [
        ("spool: packets", None),
        ("link:\n  spool: packets", None),
        ("state_dir: /var/x\nmodel: mars-navcam\nlink: {spool: packets}", "mars-navcam"),
    ],
)
def test_the_link_file_is_a_config_or_its_link_section(tmp_path, text, model):
    (tmp_path / "link.yaml").write_text(text)
    expected = LinkSettings(spool=tmp_path / "packets"), model
    assert read_link_file(tmp_path / "link.yaml") == expected


def test_a_mistyped_link_key_is_named(tmp_path):
    (tmp_path / "link.yaml").write_text("link: {spol: packets}")
    with pytest.raises(InputError, match="did you mean `spool`"):
        read_link_file(tmp_path / "link.yaml")


@pytest.mark.parametrize("name", ["labels.db", "link.db"])
def test_a_damaged_database_is_named_and_left_alone(postcard, tmp_path, name):
    (fill(tmp_path) / name).write_text("no database" * 9)
    assert name in postcard("ground", tmp_path, "--port", 0, ok=False).stderr
    assert (tmp_path / name).read_text() == "no database" * 9


def test_a_mistyped_folder_is_not_created(postcard, tmp_path):
    result = postcard("ground", tmp_path / "nowhere", "--port", 0, ok=False)
    assert "--link" in result.stderr and not list(tmp_path.iterdir())
