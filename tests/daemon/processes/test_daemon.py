"""The real daemon under the faults that it must ride out."""

import json
import os
import random
import signal
import socket
import subprocess
import time
import urllib.request

import psutil
import pytest
import zmq

from benchmarks.trials import kills, soak
from postcard.bus import wire
from postcard.bus.address import local_address
from postcard.bus.client import Node
from postcard.bus.messages import RadioHealth, Receipt
from postcard.bus.publisher import FramePublisher
from postcard.tables import read_table
from tests.rig import PATIENCE_S, capture, daemon, wait_until, write_config


def gone(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return wait_until(lambda: all(map(ended, processes)), "the processes to end")


def test_status_metrics_systemd_export_and_a_second_daemon(tmp_path, postcard):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = f"postcard-test-{os.getpid()}"
    env = os.environ | {"NOTIFY_SOCKET": f"@{address}", "WATCHDOG_USEC": "2000000"}
    limits = {"cores": 1, "nice": 3}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{address}")
        systemd.settimeout(PATIENCE_S)
        with daemon(tmp_path, env, metrics={"port": port}, resources=limits) as rig:
            while b"READY=1" not in (notice := systemd.recv(4096)):
                pass
            assert b"WATCHDOG=1" in notice
            rig.send(map(capture, range(5)))
            rig.status(lambda s: s.healthy and s.catalogue and s.catalogue.stored == 5)
            status = json.loads(postcard("status", rig.config_path, "--json").stdout)
            assert status["healthy"] and status["catalogue"]["published"] == 5
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(f"http://127.0.0.1:{port}/metrics") as response:
                assert b"postcard_frames_stored 5.0" in response.read()
            worker = psutil.Process(rig.pid("perception-0"))
            assert len(worker.cpu_affinity()) == 1 and worker.nice() >= 5

            assert "in use by another" in postcard("run", rig.config_path, ok=False).stderr
            postcard("export", rig.config_path, "--out", tmp_path / "copy", "--mark-delivered")
            rig.health(lambda health: health.delivered == 5)
    files = read_table(tmp_path / "copy" / "index.csv", ["file"]).text("file")
    copies = [(tmp_path / "copy" / file).read_bytes() for file in files]
    assert copies == [capture(n).image.data for n in range(5)]
    assert "no daemon answers" in postcard("status", rig.config_path, ok=False).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_supervisor_even_a_stopped_one(tmp_path, number):
    with daemon(tmp_path) as rig:
        os.kill(rig.pid("radio"), signal.SIGSTOP)
        children = psutil.Process(rig.process.pid).children()
        rig.process.send_signal(number)
        assert rig.process.wait() == (0 if number == signal.SIGINT else -number)
        assert len(children) == 4 and gone(children)


def test_a_mistyped_key_is_named(tmp_path, postcard):
    config = write_config(tmp_path, perception={"wrokers": 2})
    assert "did you mean `workers`" in postcard("run", config, ok=False).stderr


def test_a_stopped_worker_is_replaced_and_a_flood_is_counted(tmp_path):
    with daemon(tmp_path, hang_timeout="5s") as rig:
        rig.send([capture(0)])
        rig.health(lambda health: health.stored == 1 and not health.waiting)
        worker = rig.pid("perception-0")
        with Node("flood", local_address(rig.config.state_dir)) as node:
            node.subscribe(Receipt, address="fast", timeout_s=PATIENCE_S)
            camera, shot = FramePublisher(node, "fast"), capture(1)
            os.kill(worker, signal.SIGSTOP)
            for _ in range(640):  # ten windows, before any receipt is read
                camera.publish(shot)
            camera.finish()
        health = rig.health(lambda health: health.published == 641 and not health.waiting)
        assert (health.stored, health.dropped) == (65, {"overrun": 576})
        assert rig.pid("perception-0") != worker
        assert any("perception-0" in event["text"] for event in rig.events("PROCESS_HUNG"))


def test_with_a_broken_model_frames_are_stored_and_sent_periodically(tmp_path, postcard):
    (tmp_path / "site.model").write_bytes(b"rotten")
    (tmp_path / "state").mkdir()
    (tmp_path / "state" / "catalogue.db").touch()  # not its first start
    with daemon(tmp_path, model="site.model", hang_timeout="5s") as rig:
        rig.send(map(capture, range(40)))
        rig.health(lambda health: health.stored == 40 and not health.perception_ok)
        rig.hold_pass(0, 25_000)
        pictures = [path.name for path in (tmp_path / "state" / "outbox").glob("f*")]
        frames = sorted(int(name[1:].partition("-")[0]) for name in pictures)
        assert len(frames) >= 4 and frames[0] < 10 and frames[-1] >= 30
        assert "site.model" in postcard("status", rig.config_path, ok=False).stdout


def test_a_full_disk_loses_no_stored_frame_and_is_ridden_out(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        with (
            daemon(tmp_path, state_dir="disk/state", store={"free_floor": 0}) as rig,
            Node("camera", local_address(rig.config.state_dir)) as node,
        ):
            rig.send(map(capture, range(10)))
            rig.health(lambda health: health.stored == 10 and not health.waiting)
            with pytest.raises(OSError), (disk / "hog").open("wb", buffering=0) as hog:
                while True:
                    hog.write(bytes(4096))
            node.subscribe(Receipt, address="late", timeout_s=PATIENCE_S)
            camera = FramePublisher(node, "late")
            for _ in range(100):
                camera.publish(capture(11))
            rig.health(lambda health: not health.store_ok)
            (disk / "hog").unlink()
            camera.finish()
            health = rig.health(lambda health: health.published == 110 and not health.waiting)
            assert (health.stored, health.dropped, health.store_ok) == (74, {"overrun": 36}, True)
            assert health.evicted == 0
            assert not rig.events("STATE_DAMAGED") and rig.hold_pass(0, 20_000).sent_bytes > 10_000
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_another_recording_on_the_same_state_starts_from_its_own_first_frame(tmp_path):
    for seed, stored in ((1, 6), (1, 6), (2, 12)):
        camera = {"name": "navcam", "driver": "sim", "options": {"length_m": 10, "seed": seed}}
        with daemon(tmp_path, cameras=[camera]) as rig:
            wait_until(lambda: rig.events("CAMERA_FINISHED"))
            assert rig.health(lambda health: health.published >= stored).stored == stored
        rig.log_path.unlink()


def test_the_clock_may_jump_either_way(tmp_path):
    offset = tmp_path / "offset"
    offset.symlink_to("0")
    (tmp_path / "sitecustomize.py").write_text(
        "import os, time\nreal = time.time\n"
        f"time.time = lambda: real() + int(os.readlink({str(offset)!r}))\n"
    )
    link = {"spool": "spool", "lead": "0.5s", "period": {"every": "1s", "volume": "9kB"}}
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    with daemon(tmp_path, env, clock="system", link=link) as rig:
        for boot, jump_s in enumerate((400 * 86400, -400 * 86400), start=1):
            (tmp_path / "next").symlink_to(str(jump_s))
            (tmp_path / "next").replace(offset)
            rig.send(map(capture, range(10 * boot, 10 * boot + 10)))
            moved = rig.wait(RadioHealth, lambda r: abs(r.time_s - time.time() - jump_s) < 1000)
            later = rig.wait(RadioHealth, lambda r: r.pass_number > moved.pass_number + 1)
            assert later.pass_number < 1000
        assert rig.health(lambda health: health.stored == 20).dropped == {}
        assert not rig.events("PROCESS_EXITED")


def test_a_hundred_thousand_malformed_messages_crash_nothing(tmp_path):
    chance = random.Random(0)
    good = b'{"camera":"x","boot":1,"sequence":0,"pass_number":1,"worker":"0","frame":1,"id":1}'
    headers = [
        b"",
        b"null",
        b"[]",
        b"{",
        b'{"sequence":-1}',
        b'{"boot":1e999}',
        b"[" * 2000,
        b"\xff",
    ]
    topics = [wire.topic(kind) for kind in wire.KINDS.values()] + [b"", b"v1/", b"v9/frame/"]
    with daemon(tmp_path) as rig, zmq.Context.instance().socket(zmq.PUB) as noise:
        before = rig.status().processes
        noise.linger, noise.sndhwm = 0, 0
        noise.connect(local_address(rig.config.state_dir).publish)
        for count in range(100_000):
            cut = good[: chance.randrange(len(good))]
            header = chance.choice([cut, chance.randbytes(20), chance.choice(headers)])
            noise.send_multipart(
                [chance.choice(topics), header, b"x", b"y"][: chance.randint(1, 4)]
            )
            if count % 2000 == 0:
                rig.status()
        rig.send(map(capture, range(3)))
        rig.health(lambda health: health.stored == 3 and not health.waiting)
        assert rig.status().processes == before and rig.events("BAD_MESSAGE")


def test_kills_at_random_moments_lose_nothing(tmp_path):
    assert kills.run(tmp_path, kills=12)["pictures received"] > 0


def test_a_short_soak_stays_under_its_quota(tmp_path):
    samples, health, row_bytes = soak.run(tmp_path, frames=2000, passes=10, quota="6MB")
    assert health.stored == 2000 and health.evicted > 500 and row_bytes <= 256
    assert samples[-1].handles <= samples[2].handles + 6
    assert samples[-1].memory_mb < 1.3 * samples[5].memory_mb
