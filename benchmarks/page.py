"""The operators' page in real Chromium, on a mission of 100,000 frames."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.harness import Row, duration
from postcard import ladder
from postcard.downlink.manifest import Manifest, Note, encode_manifest
from postcard.models.files import load_model
from postcard.science.attributes import Attributes
from postcard_ground.archive import Archive
from postcard_ground.labels import LabelBook

FRAMES_PER_PASS = 2500
PICTURES_PER_PASS = 3
_QUIET = "background-networking", "component-update", "sync", "quic"

# Resolves at the first paint after the view's estimate rests on the given number of labels.
_PAINTED = """([view, marks]) => new Promise((resolve) => {
  const painted = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  const ready = () => document.querySelector(`#${view}-view [data-labels='${marks}']`);
  const look = () => (ready() ? painted() : setTimeout(look, 4));
  look();
})"""


@contextmanager
def chromium() -> Iterator[Browser]:
    """The system's browser, kept from reaching out on its own."""
    with sync_playwright() as playwright:
        flags = [f"--disable-{name}" for name in _QUIET]
        with closing(
            playwright.chromium.launch(executable_path=find_chromium(), args=flags)
        ) as one:
            yield one


def find_chromium() -> str | None:
    return next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )


@contextmanager
def station(*arguments: object) -> Iterator[tuple[subprocess.Popen[bytes], str]]:
    """`postcard ground` on a free port, and its page's address."""
    command = [sys.executable, "-m", "postcard", "ground", *map(str, arguments)]
    with subprocess.Popen([*command, "--port", "0", "--json"], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            yield process, json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


def write_mission(folder: Path, frames: int, labels: int) -> None:
    """A wandering route, with so many of its pictures labelled."""
    model, random = load_model("mars-navcam"), np.random.default_rng(0)
    frame = np.arange(frames)
    heading = random.normal(0, 0.02, frames).cumsum()
    drift = np.sin(np.outer(frame, random.uniform(2, 200, len(model.columns))) / frames)
    descriptor = np.rint(30 * drift + random.normal(0, 10, drift.shape))
    place = 2 * np.cos(heading).cumsum(), 2 * np.sin(heading).cumsum()
    measured = 10.0 * frame, 2.0 * frame, *place, np.ones(frames)
    rows = Attributes(frame, 0 * frame, 0 * frame + 8000, *measured, descriptor, model.id)
    passes = np.array_split(frame, frames // FRAMES_PER_PASS)
    sent = [np.sort(random.choice(part, PICTURES_PER_PASS, replace=False)) for part in passes]
    with closing(Archive(folder)) as archive, closing(LabelBook(folder)) as book:
        for number, (part, picks) in enumerate(zip(passes, sent, strict=True)):
            notes = [Note(pick, "", "informative", 1.0, 0, []) for pick in picks.tolist()]
            manifest = Manifest(number, ["navcam"], [], rows.take(part), notes)
            archive.add_file(f"m{number}", encode_manifest(manifest), number)
            for pick in picks:
                pixels = random.normal(128, 12, (240, 320)).astype(np.uint8)
                archive.add_file(f"f{pick}-0.jpg", ladder.encode(pixels), number)
        for pick in np.sort(random.choice(np.concatenate(sent)[10:], labels, replace=False)):
            book.enter("label", str(pick), float(np.clip(0.5 + drift[pick, 0], 0, 1)))
        archive.export()  # as a station leaves its folder


def _load_s(browser: Browser, url: str, labelled: int) -> float:
    """From navigation, with nothing cached, until the map, strip and estimate are painted."""
    with closing(browser.new_page(viewport={"width": 1440, "height": 900})) as page:
        page.goto(url, wait_until="commit")
        return float(page.evaluate(_PAINTED, ["traverse", labelled])) / 1000


def _label_s(page: Page, labelled: int) -> float:
    """From Enter until the new estimate is painted, with the label on disk."""
    page.keyboard.type("0.5")
    start_ms = page.evaluate("performance.now()")
    page.keyboard.press("Enter")
    return float(page.evaluate(_PAINTED, ["labelling", labelled]) - start_ms) / 1000


def _measure(browser: Browser, folder: Path, frames: int, labelled: int) -> Iterator[Row]:
    write_mission(folder, frames, labelled)
    with station(folder) as (_, url):
        _load_s(browser, url, labelled)  # the station may still be compiling
        load_s = statistics.median(_load_s(browser, url, labelled) for _ in range(3))
        with closing(browser.new_page(viewport={"width": 1440, "height": 900})) as page:
            page.goto(f"{url}#labelling")
            page.evaluate(_PAINTED, ["labelling", labelled])
            times = []
            for more in range(1, 8):
                time.sleep(1.5)  # a person looks at each picture
                times.append(_label_s(page, labelled + more))
    label_s = statistics.median(times)
    size = f"{frames:,} frames, {labelled} labels"
    yield Row(f"Ground page usable, {size}", "none", duration(load_s), "2 s", load_s <= 2)
    yield Row(f"A label redraws it, {size}", "none", duration(label_s), "0.3 s", label_s <= 0.3)


def rows() -> Iterator[Row]:
    if not find_chromium():
        yield Row("Ground page", "none", "not run: Chromium is not on the PATH")
        return
    with chromium() as browser:
        for labelled in (20, 110):
            with tempfile.TemporaryDirectory() as folder:
                yield from _measure(browser, Path(folder), 100_000, labelled)
