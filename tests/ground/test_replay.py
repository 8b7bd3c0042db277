import json
import math
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from postcard import ladder
from postcard.imaging import decode
from postcard.tables import read_table
from postcard_ground.replay.demo import demo_drive
from postcard_sim.route import true_track
from tests.rig import capture, wait_until


def write_folder(folder, count):
    folder.mkdir()
    for number in range(count):
        (folder / f"img{number}.jpg").write_bytes(capture(number).image.data)
    return folder


def replay(postcard, source, out, *options):
    return json.loads(postcard("replay", source, "--out", out, "--json", *options).stdout)


def sent(result):
    return [frame for window in result["windows"] for frame in window["frames"]]


def test_gale_a_fills_each_pass_and_repeats_for_any_number_of_workers(postcard, data, tmp_path):
    source, options = data / "traverses" / "gale-a", ("--budget", "120kB", "--windows", 3)
    one, three = (
        replay(postcard, source, tmp_path / str(workers), *options, "--workers", workers)
        for workers in (1, 3)
    )
    assert one["frames"] == {"published": 103, "stored": 103, "dropped": 0}
    assert [w["frames"] for w in one["windows"]] == [w["frames"] for w in three["windows"]]
    assert len(set(sent(one))) == len(sent(one)) == len(list((tmp_path / "1" / "images").iterdir()))

    sizes = read_table(tmp_path / "1" / "attributes.csv", ["bytes"]).numbers("bytes")
    so_far = set()
    for window, end in zip(one["windows"], (35, 69, 103), strict=True):
        so_far.update(window["frames"])
        smallest_left = min(sizes[n] for n in range(end) if n not in so_far)
        assert max(window["frames"]) < end
        assert 0 <= window["budget_bytes"] - window["sent_bytes"] < smallest_left + 1000


def test_the_demo_sends_pictures_and_fixes_its_position(postcard, tmp_path):
    result = json.loads(postcard("demo", "--length", "120m", "--out", tmp_path, "--json").stdout)
    assert result["frames"] == {"published": 61, "stored": 61, "dropped": 0}
    assert all(w["frames"] and w["sent_bytes"] <= w["budget_bytes"] for w in result["windows"])
    truth = true_track(demo_drive(120.0))
    fix = result["fixes"][-1]
    assert fix["time_s"] == 100
    assert math.hypot(fix["x_m"] - truth.x_m[50], fix["y_m"] - truth.y_m[50]) < fix["radius_95_m"]
    assert Path(result["report"]).is_file()


def test_a_bare_folder_with_a_corrupt_image_over_a_lossy_link(postcard, tmp_path):
    source = write_folder(tmp_path / "bare", 24)
    (source / "img10.jpg").write_bytes(capture(10).image.data[:700])
    options = ("--budget", "20kB", "--windows", 2, "--loss", 0.2)
    result = replay(postcard, source, tmp_path / "out", *options)
    assert result["frames"] == {"published": 24, "stored": 23, "dropped": 1}
    assert "img10.jpg" in result["drops"][0] and 10 not in sent(result)
    assert 2 < len(result["windows"]) <= 7 and len(sent(result)) >= 5
    assert all(window["sent_bytes"] <= 20_000 for window in result["windows"])
    assert "data:image/" in (tmp_path / "out" / "report.html").read_text()
    other = postcard("replay", source, "--out", tmp_path / "out", "--budget", "9kB", ok=False)
    assert "another --out" in other.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_replay_leaves_no_process_and_resumes(postcard, tmp_path, number):
    source, out = write_folder(tmp_path / "bare", 150), tmp_path / "out"
    options = ["--budget", "15kB", "--windows", "4"]
    command = [sys.executable, "-m", "postcard", "replay", source, "--out", out, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as first:
        milestone = "images/*" if number == signal.SIGKILL else "rover/frames/*/*"
        wait_until(lambda: any(out.glob(milestone)))
        family = psutil.Process(first.pid).children(recursive=True)
        os.killpg(first.pid, number)
        assert b"Traceback" not in first.stderr.read()
    wait_until(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))
    result = replay(postcard, source, out, *options)
    assert result["frames"] == {"published": 150, "stored": 150, "dropped": 0}
    assert len(set(sent(result))) == len(sent(result)) == len(list((out / "images").iterdir())) >= 8


def test_what_cannot_work_is_refused_at_once(postcard, tmp_path):
    (tmp_path / "empty").mkdir()
    source = write_folder(tmp_path / "bare", 3)
    for arguments, cause in [
        ((tmp_path / "empty", "--budget", "1MB"), "empty"),
        ((source, "--budget", "500B"), "too small for one frame"),
        ((source, "--budget", "1MB", "--model", "nothing"), "no model file"),
        ((source, "--budget", "plenty"), "120kB"),
    ]:
        assert cause in postcard("replay", *arguments, "--out", tmp_path / "out", ok=False).stderr
    assert not (tmp_path / "out").exists()


def test_an_out_that_would_mix_with_the_users_files_or_is_too_long_is_refused(postcard, tmp_path):
    source = write_folder(tmp_path / "images", 2)
    before = sorted(source.iterdir())
    deep = tmp_path.joinpath(*["d" * 200] * 3)
    for out, cause in ((source, "is the source"), (tmp_path, "other files"), (deep, "shorter")):
        assert (
            cause in postcard("replay", source, "--budget", "50kB", "--out", out, ok=False).stderr
        )
    assert sorted(source.iterdir()) == before


def test_a_frame_larger_than_the_pass_goes_smaller(postcard, tmp_path):
    source = write_folder(tmp_path / "drive", 3)
    tiles = [[decode(capture(number).image) for number in range(3, 9)]] * 4
    large = ladder.encode(np.vstack([np.hstack(row) for row in tiles]))
    (source / "img3.jpg").write_bytes(large)
    budget_bytes = len(large) * 3 // 4
    result = replay(postcard, source, tmp_path / "run", "--budget", budget_bytes)
    assert sent(result) == [0, 1, 2, 3]
    sizes = read_table(tmp_path / "run" / "attributes.csv", ["bytes"]).numbers("bytes")
    assert result["windows"][0]["sent_bytes"] <= budget_bytes < sizes[3]
