import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest

from postcard import ladder
from postcard.errors import InputError
from postcard.models.files import load_model
from postcard.tables import read_table
from postcard_drivers import parallel
from postcard_drivers.converting import convert
from postcard_drivers.describing import describe
from postcard_drivers.parallel import parallel_map
from postcard_drivers.recordings.source import open_source
from tests.drivers.samples import Messages, pixels_of, write_folder
from tests.rig import ground_picture

ON_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


@pytest.fixture(scope="module")
def traverse(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("traverse"), 24)


@pytest.fixture(scope="module")
def local(traverse):
    return vars(describe(traverse, load_model(), workers=1).attributes)


def test_the_command_counts_names_and_skips_a_corrupt_image(postcard, tmp_path):
    folder = write_folder(tmp_path / "drive", 5)
    (folder / "2.png").write_bytes((folder / "2.png").read_bytes()[:999])
    out = tmp_path / "new" / "attributes.csv"
    result = postcard(
        "describe", folder, "--out", out, "--json", "--roi", "0,0,1,1", "--every", "4m"
    )
    assert [each["file"] for each in json.loads(result.stdout)["skipped"]] == ["2.png"]
    assert "skipped 2.png: damaged or cut short" in result.stderr
    table = read_table(out, ["frame"])
    assert (table.text("frame"), table.text("file")) == (["0", "2"], ["0.png", "4.png"])
    assert table.numbers("bytes")[1] == len(ladder.encode(ground_picture(4)))


def test_a_folder_a_bag_and_our_recording_give_the_same_selection(
    postcard, traverse, local, tmp_path
):
    def replayed(source, *options):
        out = tmp_path / f"{source.name}-run"
        passes = "--budget", "20kB", "--windows", 2, "--workers", 1, "--json"
        result = json.loads(postcard("replay", source, *passes, "--out", out, *options).stdout)
        return result["frames"], [window["frames"] for window in result["windows"]]

    ros2 = Messages()
    records = (
        (topic, 100 + 10 * number, message)
        for number in range(24)
        for topic, message in [
            ("/cam", ros2.image(100 + 10 * number, ground_picture(number))),
            ("/odom", ros2.odometry(100 + 10 * number, 2 * number)),
        ]
    )
    bag = ros2.write(tmp_path / "bag", records)
    convert(bag, tmp_path / "export")
    counts, picks = replayed(traverse, "--record")
    assert counts["stored"] == 24 and all(1 < len(frames) < 12 for frames in picks)
    recording = tmp_path / f"{traverse.name}-run" / "recording"
    assert replayed(bag) == replayed(recording) == (counts, picks)
    for source in (bag, recording, tmp_path / "export"):
        attributes = describe(source, load_model()).attributes
        np.testing.assert_equal(vars(attributes), local)


def test_convert_keeps_labels_and_bits_and_never_overwrites(postcard, traverse, tmp_path):
    postcard("convert", traverse, "--every", "20m", "--out", tmp_path / "thin")
    assert open_source(tmp_path / "thin").labels["label"].tolist() == [0, 10, 20]
    with pytest.raises(InputError, match="not empty"):
        convert(traverse, tmp_path / "thin")
    ros2, deep = Messages(), np.random.default_rng(0).integers(0, 4096, (8, 9, 3), np.uint16)
    sent = {"rgb16": deep, "mono16": deep[..., 0], "32FC1": deep[..., 0] / np.float32(7)}
    records = [("/cam", 1, ros2.image(1, pixels, kind)) for kind, pixels in sent.items()]
    convert(ros2.write(tmp_path / "bag", records), tmp_path / "deep")
    np.testing.assert_equal(pixels_of(tmp_path / "deep"), list(sent.values()))


def with_process(number):
    return number, os.getpid()


def test_a_small_job_starts_no_worker(monkeypatch):
    monkeypatch.setattr(parallel, "_HEAD_START_S", 600)
    assert {pid for _, pid in parallel_map(with_process, range(9), workers=2)} == {os.getpid()}


def test_workers_keep_order_read_little_ahead_and_agree(monkeypatch, traverse, local):
    monkeypatch.setattr(parallel, "_HEAD_START_S", 0)
    items = iter(range(5000))
    results = parallel_map(with_process, items, workers=2)
    numbers, pids = zip(*(next(results) for _ in range(500)), strict=True)
    results.close()
    assert numbers == tuple(range(500))
    assert os.getpid() not in pids[1:]
    assert next(items) < 1000
    np.testing.assert_equal(vars(describe(traverse, load_model(), workers=2).attributes), local)
    with pytest.raises(ValueError, match="soon"):
        list(parallel_map(int, ["1", "2", "soon"], workers=2))


def test_a_killed_local_worker_is_named_as_the_cause(monkeypatch):
    monkeypatch.setattr(parallel, "_HEAD_START_S", 0)
    harmless, deadly = signal.SIGURG, signal.SIGKILL
    with pytest.raises(InputError, match="worker process was killed"):
        list(parallel_map(signal.raise_signal, [harmless, deadly], workers=2))


def test_a_cluster_without_workers_is_not_waited_on_for_ever(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "_FIRST_WORKER_S", 0.1)
    with (
        distributed.LocalCluster(n_workers=0, **ON_LOOPBACK) as cluster,
        pytest.raises(InputError, match="has no worker"),
    ):
        list(parallel_map(abs, [1], scheduler=cluster.scheduler_address))


def test_a_dask_cluster_agrees_also_when_a_worker_is_killed(traverse, local, monkeypatch):
    distributed = pytest.importorskip("distributed")
    from postcard_drivers import describing
    from postcard_drivers.recordings.recording import Recording

    with distributed.LocalCluster(n_workers=2, **ON_LOOPBACK) as cluster:
        address = cluster.scheduler_address
        np.testing.assert_equal(
            vars(describe(traverse, load_model(), scheduler=address).attributes), local
        )
        victim = cluster.workers[0].pid

        def frames():
            for number, frame in enumerate(open_source(traverse)):
                if number == 3:  # with the first frames out among the workers
                    os.kill(victim, signal.SIGKILL)
                yield frame

        monkeypatch.setattr(describing, "open_source", lambda *_: Recording(frames))
        np.testing.assert_equal(
            vars(describe(traverse, load_model(), scheduler=address).attributes), local
        )
        assert not Path(f"/proc/{victim}/cwd").exists()
