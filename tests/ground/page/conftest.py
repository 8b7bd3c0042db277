from contextlib import closing

import pytest
from playwright.sync_api import expect

from benchmarks.page import chromium, find_chromium
from tests.rig import PATIENCE_S


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip("Chromium is not on the PATH; install it, as with apt-get install chromium")
    expect.set_options(timeout=1000 * PATIENCE_S)
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser):
    """A tab that fails its test on any script error, dialog or request beyond this machine."""
    faults = []

    def note_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:")):
            faults.append(request.url)

    with closing(browser.new_page(viewport={"width": 1440, "height": 900})) as tab:
        tab.set_default_timeout(1000 * PATIENCE_S)
        tab.on("pageerror", lambda error: faults.append(error.stack))
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        tab.on("request", note_request)
        yield tab
    assert not faults
