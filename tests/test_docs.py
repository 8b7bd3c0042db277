"""The manual's commands run, its links lead somewhere, and the shipped configs load."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from postcard.camera.drivers import load_driver
from postcard.cli import root
from postcard.config import load_config
from postcard.settings import load_yaml
from postcard_ground.bench.rig import Rig

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "(?:sh|python)")], ids=lambda page: page.name
)
def test_a_pages_examples_run_in_order(page, tmp_path):
    """`sh` blocks, then `python` blocks. `console` blocks need files or hardware of one's own."""
    shutil.copytree(ROOT / "config", tmp_path / "config")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for command, language in ((["bash", "-euc"], "sh"), ([sys.executable, "-c"], "python")):
        script = "".join(blocks(page, language))
        result = subprocess.run(
            [*command, script], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr


@each_page
def test_commands_that_are_only_shown_name_real_options(page):
    shown = "".join(blocks(page, "console")).replace("\\\n", " ")
    inline = re.findall(r"`(postcard [a-z]+[^`]*)`", page.read_text())
    for line in re.findall(r"^\$ (postcard .*)", shown, re.M) + inline:
        _, name, *words = shlex.split(line, comments=True)
        if name == "recording":  # the library name in an MCAP header
            continue
        command = root.get_command(click.Context(root), name)
        assert command, line
        commands = [
            command,
            *(c for n, c in getattr(command, "commands", {}).items() if n in words),
        ]
        known = {o for c in commands for p in c.params for o in (*p.opts, *p.secondary_opts)}
        used = {word.partition("=")[0] for word in words if word.startswith("--")}
        assert used <= known | {"--help"}, line


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_readme_lists_every_page():
    assert [p.name for p in PAGES[1:] if f"(docs/{p.name})" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.yaml")), ids=lambda p: p.name)
def test_the_shipped_configs_load(path):
    if path.name == "rig.yaml":
        assert load_yaml(path, Rig).rover
        return
    config = load_config(path)
    assert [load_driver(camera, config.folder) for camera in config.cameras]
