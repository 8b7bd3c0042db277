import re
from contextlib import closing

import numpy as np
import PIL.Image
from playwright.sync_api import expect

from benchmarks.page import station
from postcard.bus.messages import Outcome
from postcard.link.keys import create_key
from postcard.science.reconstruction import stand_ins
from postcard_ground.archive import Archive
from postcard_ground.link import views
from tests.ground.arrivals import MARKUP, PICTURED, fill
from tests.rig import daemon, ground_picture, wait_until

SIM = {"name": "navcam", "driver": "sim", "options": {"length_m": 60}}


def show(page, title):
    page.get_by_role("link", name=title, exact=True).click()
    return page.locator(f"#{title.lower()}-view")


def name_label(page, name):
    page.get_by_label("New label").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator(".field.chosen input")).to_be_focused()


def drawn_estimate(view, labels):
    """The line on the strip, once it rests on so many labels."""
    chart = view.locator(".strip .chart").first
    expect(chart).to_have_attribute("data-labels", str(labels))
    return chart.evaluate("(chart) => chart.data[2].y")


def test_the_loop_with_a_simulated_rover(page, tmp_path):
    create_key(tmp_path / "keys")
    folder, link = tmp_path / "ground", {"spool": "spool", "key": "keys"}
    with (
        daemon(tmp_path, cameras=[SIM], link=link) as rig,
        station(folder, "--link", rig.config_path) as (_, url),
    ):
        page.goto(url)
        expect(page.locator("#traverse-view")).to_contain_text("Nothing has arrived yet")
        rig.health(lambda health: health.finished and not health.waiting)
        rig.hold_pass(0, 60_000)
        wait_until(lambda: views.passes(folder) and views.passes(folder)[0].sent_bytes)
        wait_until(lambda: not views.transfers(folder))
        pictures = len(list((folder / "images").iterdir()))
        assert 3 <= pictures < 20
        expect(page.locator("#summary")).to_contain_text(f"{pictures} pictures received")
        expect(show(page, "Passes").locator(".card img")).to_have_count(pictures)

        labelling = show(page, "Labelling")
        name_label(page, "basalt")
        page.keyboard.press("n")
        first = drawn_estimate(labelling, 1)
        for _ in range(pictures - 1):
            page.keyboard.type(".8\n")
        assert max(drawn_estimate(labelling, pictures)) >= 0.8 > 0.1 > max(first)

        request = labelling.get_by_role("button", name="Request frame")
        frame = int(re.search(r"\d+", request.inner_text())[0])
        assert not list((folder / "images").glob(f"{frame:06d}.*"))
        request.click()
        rig.wait(Outcome)
        rig.hold_pass(1, 40_000)
        passes = show(page, "Passes")
        card = passes.locator("section", has=page.locator("> h3:text-is('Pass 1')")).locator(
            ".card", has=page.get_by_alt_text(f"Frame {frame}", exact=True)
        )
        expect(card).to_contain_text("Requested from the ground")
        expect(passes.locator("tr", has_text="SendFrame")).to_contain_text("done")

        learning = show(page, "Learning")
        learning.get_by_role("button", name="Retrain").click()
        expect(learning.locator("tbody tr")).to_contain_text("basalt")
        new = (
            learning.locator(".facts div", has_text="Retrained model").locator("code").inner_text()
        )
        learning.get_by_role("button", name="Uplink and activate").click()
        rig.health(lambda health: health.model_id == new and not health.waiting)
        rig.hold_pass(2, 40_000)
        expect(learning).to_contain_text("active on the rover")
        expect(learning.locator(".panel").first).to_contain_text(f"built-in retrained {new}")


def test_a_folder_by_keyboard_and_mouse_with_markup_as_text_and_its_report(page, tmp_path):
    folder = fill(tmp_path / "<i>ground")
    with closing(Archive(folder)) as archive:
        survey = archive.survey()
    other = stand_ins(survey.model, survey.attributes, np.array(PICTURED))[28]
    with station(folder) as (_, url):
        page.goto(f"{url}#labelling")
        labelling = page.locator("#labelling-view")
        name_label(page, MARKUP)
        page.keyboard.type("lots\n")
        expect(page.locator(".toast")).to_contain_text("Frame 3 was not saved")
        expect(labelling.locator("h2").first).to_have_text("Frame 3")
        page.keyboard.type("25%\nyn")
        assert drawn_estimate(labelling, 3)[3] == 0.25
        for key in ("ArrowRight", "ArrowLeft", "Backspace", "Enter"):
            page.keyboard.press(key)
        drawn_estimate(labelling, 2)

        traverse = show(page, "Traverse")
        chart = traverse.locator(".strip .chart").last
        inner_px = chart.bounding_box()["width"] - 120
        chart.click(position={"x": 104 + inner_px * 28 / 39, "y": 30}, force=True)
        expect(traverse.locator(".frame-number")).to_have_value("28")
        expect(traverse.locator("figcaption")).to_contain_text(f"Not sent. This is frame {other},")

        traverse.get_by_label("Axis").select_option("by frame")
        expect(chart.locator(".xtitle")).to_have_text("Frame")

        assert_text_stays_text(page, show(page, "Passes"))
        show(page, "Export")
        with page.expect_download() as labels:
            page.get_by_role("link", name="labels.csv").click()
        assert labels.value.path().read_text().splitlines()[1:] == ["3,0.25", "17,1"]

    page.goto((folder / "report.html").as_uri())
    assert drawn_estimate(page, 2)[17] == 1
    assert_text_stays_text(page, page.locator("main"))
    page.wait_for_function("[...document.images].every((image) => image.naturalWidth === 128)")


def test_a_report_shows_its_pictures_where_no_script_runs(browser, tmp_path):
    with closing(Archive(fill(tmp_path))) as archive:
        archive.export()
    with closing(browser.new_page(java_script_enabled=False)) as page:
        page.goto((tmp_path / "report.html").as_uri())
        for frame in PICTURED:
            expect(page.get_by_alt_text(f"Frame {frame}", exact=True)).to_be_visible()


def test_a_recording_is_planned_on_and_labelled_with_its_dark_pictures_stretched(page, tmp_path):
    rows = "".join(f"{frame}.png,{frame // 7 % 3 / 2}\n" for frame in range(14))
    (tmp_path / "index.csv").write_text(f"file,label\n{rows}14.png,\n")
    for frame in range(15):
        PIL.Image.fromarray(ground_picture(frame) // 4).save(tmp_path / f"{frame}.png")
    with station(tmp_path, "--work", tmp_path / ".work") as (_, url):
        page.goto(f"{url}#labelling")
        labelling = page.locator("#labelling-view")
        drawn_estimate(labelling, 14)
        expect(labelling.get_by_label("Stretch contrast")).to_be_checked()
        page.keyboard.press("Enter")
        expect(labelling.locator("h2").first).to_have_text("Frame 14")
        page.keyboard.press("y")
        drawn_estimate(labelling, 15)
        planning = show(page, "Planning")
        expect(planning).to_contain_text("over the 15 labelled frames")
        expect(planning.locator("tbody tr").last.locator("td").first).to_have_text("12")
        planning.get_by_role("button", name="Save labels").click()
        expect(planning).to_contain_text("It holds every label given here")
    assert (tmp_path / "index.csv").read_text().endswith("14.png,1\n")


def assert_text_stays_text(page, view):
    expect(view.locator(".card .source")).to_have_text(["3.jpg", MARKUP, "=1+1"])
    expect(page.locator("h1")).to_contain_text("<i>ground")
    expect(page.locator(".strip .ytitle").first).to_contain_text("<img src=x")
    assert page.locator("img[src=x], b, h1 i").count() == 0
