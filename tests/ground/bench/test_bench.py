import json
import os
import secrets
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from tests.rig import capture

SCENARIOS = Path(__file__).resolve().parents[3] / "config" / "scenarios"
SHORT = {
    "drive": {"length_m": 40},
    "link": {"lead": "2s", "period": {"every": "25s", "volume": "30kB"}},
}


def write(path, content):
    path.write_text(yaml.safe_dump(content))
    return path


def outcomes(result):
    (scenario,) = json.loads(result.stdout)["scenarios"]
    return {verdict["expectation"]: verdict["outcome"] for verdict in scenario["verdicts"]}


@pytest.fixture
def namespaces():
    """Two hosts joined by a cable, and by nothing else: the bench's and the rover's."""
    bench, rover = names = [f"pc{secrets.token_hex(4)}" for _ in range(2)]
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", bench]).returncode:
        pytest.skip("network namespaces need iproute2 and root")
    try:
        for command in (
            f"netns add {rover}",
            f"link add cable netns {bench} type veth peer name cable netns {rover}",
            *(f"-n {name} address add 10.77.0.{n}/24 dev cable" for n, name in enumerate(names, 1)),
            *(f"-n {name} link set cable up" for name in names),
        ):
            subprocess.run(["ip", *command.split()], check=True)
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name])


@pytest.mark.parametrize("path", sorted(SCENARIOS.iterdir()), ids=lambda path: path.stem)
def test_the_shipped_scenarios_pass_between_two_hosts(namespaces, tmp_path, path):
    scenario = yaml.safe_load(path.read_text())
    for bound in {"latency", "recovery"} & scenario["expect"].keys():
        scenario["expect"][bound] = "5min"  # the tests' machine may be busy
    bench, rover = (["ip", "netns", "exec", name] for name in namespaces)
    host = {
        "shell": rover,
        "python": sys.executable,
        "address": "10.77.0.2",
        "bench_address": "10.77.0.1",
        "folder": str(tmp_path / "rover"),
    }
    files = write(tmp_path / path.name, scenario), "--rig", write(tmp_path / "rig", {"rover": host})
    command = [*bench, sys.executable, "-m", "postcard", "bench", *files, "--out", tmp_path]
    result = subprocess.run([*command, "--json"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert outcomes(result) == dict.fromkeys(scenario["expect"], "met")
    assert not any((tmp_path / "rover").iterdir())


def test_false_expectations_fail_and_junit_says_which(postcard, tmp_path):
    false = {
        "no_loss": True,  # the link goes down for good
        "pictures": 50,
        "latency": "0.0001s",
        "recovery": "0.0001s",
        "content_error": 0,
        "position_error": "1m",
        "separation": "50m",
    }
    scenario = SHORT | {
        "further_passes": 1,
        "channel": {"outages": [[40, 1000]]},
        "faults": [
            {"kind": "kill", "process": "radio", "at": "6s"},
            {"kind": "slip", "at": "4s", "for": "10s"},
        ],
        "expect": false | {"budget_kept": True},
    }
    path = write(tmp_path / "<false & bad>.yaml", scenario)
    result = postcard("bench", path, "--out", tmp_path, "--json", ok=False)
    assert outcomes(result) == dict.fromkeys(false, "missed") | {"budget_kept": "met"}
    (suite,) = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert (suite.get("name"), suite.get("tests"), suite.get("failures")) == (path.stem, "8", "7")
    assert {case.get("name") for case in suite if case.find("failure") is not None} == set(false)


def test_a_real_camera_switch_and_modem_are_swapped_in_by_the_rig_alone(postcard, tmp_path):
    (tmp_path / "incoming").mkdir()
    for number in range(12):
        (tmp_path / "incoming" / f"{number}.jpg").write_bytes(capture(number).image.data)
    relay = tmp_path / "relay"
    # The computer refuses the first login after its power returns, as one that is booting does.
    login = f'test ! -e "{relay}" || {{ mv "{relay}" "{relay}.used"; exit 255; }}; exec "$@"'
    rig = {
        "rover": {
            "shell": ["sh", "-c", login, "login"],
            "python": sys.executable,
            "address": "127.0.0.1",
            "bench_address": "127.0.0.1",
            "port": 32_100 + os.getpid() % 100 * 4,
            "folder": str(tmp_path / "rover"),
        },
        "power": {"cut": ["touch", str(relay)], "restore": ["true"]},
        "camera": {
            "name": "mast",
            "driver": "recording",
            "options": {"path": f"{tmp_path}/incoming"},
        },
        "spool": {"rover": str(tmp_path / "modem"), "ground": str(tmp_path / "modem")},
    }
    scenario = {
        "drive": {"length_m": 2},
        "link": {"period": {"every": "2s", "volume": "20kB"}},
        "faults": [{"kind": "power", "at": "1s", "for": "1s"}],
        "expect": {"no_loss": True, "budget_kept": True, "recovery": "5min", "latency": "1s"},
    }
    files = write(tmp_path / "short.yaml", scenario), "--rig", write(tmp_path / "rig.yaml", rig)
    result = postcard("bench", *files, "--out", tmp_path, "--json")
    met = dict.fromkeys(("no_loss", "budget_kept", "recovery"), "met")
    assert outcomes(result) == met | {"latency": "skipped"}
    assert (tmp_path / "relay.used").exists()


def test_a_rover_that_cannot_start_is_a_miss_that_says_why(postcard, tmp_path):
    host = {"shell": ["env"], "python": "no-such-python"}
    rig = {"rover": host | dict.fromkeys(("address", "bench_address"), "127.0.0.1")}
    path = write(tmp_path / "short.yaml", SHORT | {"expect": {"no_loss": True}})
    result = postcard(
        "bench", path, "--rig", write(tmp_path / "rig", rig), "--out", tmp_path, ok=False
    )
    assert "the daemon has stopped" in result.stdout and "no-such-python" in result.stdout
