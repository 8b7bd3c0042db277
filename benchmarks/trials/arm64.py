"""The kernel tests and a short replay on an emulated ARM64, with a model trained on this machine.

python -m benchmarks.trials.arm64 FOLDER

It checks correctness only, and needs debootstrap, qemu-user-static and uv. FOLDER keeps the
downloads and the compiled kernels for the next run; nothing outside it is changed.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from postcard.attributes_csv import open_attributes

PROJECT = Path(__file__).resolve().parents[2]
QEMU = "qemu-aarch64-static"
DEBIAN, PYTHON = "bookworm", "3.11"
TESTS = (
    "tests/daemon/science/texture",
    "tests/daemon/science/test_perception.py",
    "tests/daemon/science/test_covariance.py",
    "tests/daemon/science/test_posterior.py",
    "tests/daemon/science/test_selection.py::test_results_reach_the_enumerated_optimum",
    "tests/daemon/science/test_selection.py::test_an_exact_precision_is_the_inverse",
)
MOST_LEVELS_APART = 1
"""Descriptors are rounded to whole levels, so a last bit can move one by this much."""


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, **options)


def unpack_debian(root):
    """Only unpacked: no package's scripts run, so the kernel need not know of ARM64."""
    packages = "--include=python3,libstdc++6,libgomp1"
    run(
        "debootstrap",
        "--arch=arm64",
        "--variant=minbase",
        "--download-only",
        packages,
        DEBIAN,
        root,
    )
    for package in sorted(root.glob("var/cache/apt/archives/*.deb")):
        run("dpkg-deb", "--extract", package, root)


def emulated_python(folder):
    """A script that stands for the interpreter, also in the processes that it starts."""
    root, site, script = folder / "root", folder / "site", folder / "python"
    interpreter = root / f"usr/bin/python{PYTHON}"
    if not interpreter.exists():
        unpack_debian(root)
    target = ["--python-platform=aarch64-manylinux_2_28", f"--python-version={PYTHON}"]
    wanted = [
        f"{PROJECT}[ground]",
        "pytest",
        "pytest-timeout",
        "hypothesis",
        "opencv-python-headless",
    ]
    run(
        "uv",
        "pip",
        "install",
        *target,
        "--reinstall-package=postcard-rover",
        "--target",
        site,
        *wanted,
    )
    settings = {
        "PYTHONHOME": root / "usr",
        "PYTHONPATH": site,
        "NUMBA_CACHE_DIR": folder / "kernels",
    }
    command = ["env", *(f"{name}={value}" for name, value in settings.items())]
    command += [QEMU, "-cpu", "cortex-a72", "-L", root, "-0", script, interpreter]
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    script.chmod(0o755)
    return script


def postcard(python, *arguments):
    output = run(python, "-m", "postcard", *arguments, "--json", stdout=subprocess.PIPE).stdout
    return json.loads(output)


def fly(python, drive, model, out):
    """The descriptors of a drive, and its replay's account of frames and passes."""
    table = out.with_suffix(".csv")
    postcard(python, "describe", drive, "--model", model, "--workers=1", "--out", table)
    options = "--budget=40kB", "--windows=2", "--workers=1"
    account = postcard(python, "replay", drive, "--model", model, *options, "--out", out)
    passes = [window["frames"] for window in account["windows"]]
    return open_attributes(table, model)[1].descriptor, account["frames"], passes


def compare(arm64, work):
    drive, model = work / "drive", work / "trained.model"
    postcard(sys.executable, "sim", "--length=40m", "--out", drive)
    postcard(sys.executable, "train", drive, "--out", model)
    ours, *account = fly(sys.executable, drive, model, work / "native")
    theirs, *emulated = fly(arm64, drive, model, work / "emulated")
    apart = np.abs(ours - theirs)
    print(f"{np.mean(apart == 0):.1%} of descriptor bytes agree; at most {apart.max():g} apart")
    print(f"{os.uname().machine}: {account}\naarch64: {emulated}")
    return apart.max() <= MOST_LEVELS_APART and account == emulated


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    if missing := [tool for tool in ("debootstrap", QEMU, "uv") if not shutil.which(tool)]:
        sys.exit(f"install {', '.join(missing)} first")
    folder.mkdir(parents=True, exist_ok=True)
    arm64 = emulated_python(folder)
    run(arm64, "-c", "import platform; assert platform.machine() == 'aarch64'")
    tests = subprocess.run([arm64, "-m", "pytest", "-q", "--timeout=0", *TESTS], cwd=PROJECT)
    with tempfile.TemporaryDirectory() as work:
        alike = compare(arm64, Path(work))
    if tests.returncode or not alike:
        sys.exit("ARM64 differs; see above")


if __name__ == "__main__":
    main()
