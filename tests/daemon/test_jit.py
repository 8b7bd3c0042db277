import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from postcard.jit import kernel

CALLEE = """
from postcard.jit import kernel
OFFSET = {offset}
@kernel(inline=True)
def scaled(x):
    return {factor} * x
"""
CALLER = """
from callee import OFFSET, scaled
from postcard.jit import kernel
@kernel
def answer(x):
    return scaled(x) + OFFSET
"""
REPORT = """
import json, caller
print(json.dumps([caller.answer(10), bool(caller.answer.stats.cache_hits)]))
"""
# Permissions do not bind root, so refuse writes as a read-only file system does.
READ_ONLY = """
import errno, os, sys
def refuse(event, arguments):
    if event == "os.mkdir" or event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        raise OSError(errno.EROFS, "Read-only file system")
sys.addaudithook(refuse)
"""


class Project:
    def __init__(self, folder):
        self.folder = folder
        (folder / "caller.py").write_text(CALLER)
        self.edit(factor=2, offset=1)

    def edit(self, **values):
        (self.folder / "callee.py").write_text(CALLEE.format(**values))

    def start(self, prelude="", **variables):
        """The kernel's answer in a new process, and whether it came from the cache."""
        environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
        environment |= {"XDG_CACHE_HOME": str(self.folder / "home"), **variables}
        command = [sys.executable, "-B", "-c", prelude + REPORT]
        return tuple(json.loads(subprocess.check_output(command, cwd=self.folder, env=environment)))

    def cached(self):
        return sorted(self.folder.rglob("*.nbc"))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("built"))
    assert project.start() == (21, False)
    return project


@pytest.fixture
def project(built, tmp_path):
    """A copy with a warm cache, in a new place, as a container's would be."""
    return Project(shutil.copytree(built.folder, tmp_path / "copy"))


def test_a_read_only_system_starts_without_a_cache(tmp_path):
    project = Project(tmp_path)
    assert project.start(READ_ONLY) == (21, False)
    assert not project.cached()


def test_a_read_only_system_uses_a_cache_made_earlier(project):
    assert project.start(READ_ONLY) == (21, True)


def test_the_users_cache_serves_when_the_package_folder_cannot(tmp_path):
    (tmp_path / "__pycache__").touch()
    assert Project(tmp_path).start() == (21, False)
    assert Project(tmp_path).start() == (21, True)


def test_torn_and_overwritten_files_are_compiled_again_and_mended(project):
    callee, caller = project.cached()
    callee.write_bytes(callee.read_bytes()[:-200])
    whole = caller.read_bytes()
    caller.write_bytes(whole[:1000] + bytes(512) + whole[1512:])
    assert project.start() == (21, False)
    assert project.start() == (21, True)


def test_another_processor_keeps_its_own_code_beside_ours(project):
    assert project.start(NUMBA_CPU_NAME="generic") == (21, False)
    assert project.start() == (21, True)


@pytest.mark.parametrize(("factor", "offset"), [(3, 1), (2, 5)], ids=["kernel", "constant"])
def test_a_change_in_another_file_reaches_the_caller(project, factor, offset):
    project.edit(factor=factor, offset=offset)
    assert project.start() == (10 * factor + offset, False)


def test_fast_math_keeps_nan_and_infinity():
    @kernel
    def classify(x, y):
        return np.isnan(x / y), np.isinf(x / y)

    assert classify(0.0, 0.0) == (True, False)
    assert classify(1.0, 0.0) == (False, True)


def test_exact_kernels_keep_the_order_of_operations():
    @kernel(exact=True)
    def absorbed(large, small):
        return (large + small) - large

    assert absorbed(1e20, 1.0) == 0
