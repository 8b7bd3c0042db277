from urllib.parse import urlsplit

import pytest

from postcard.errors import InputError
from postcard_ground.page.app import create_app
from postcard_ground.page.guard import Guard
from postcard_ground.page.server import address, listen, make_guard, open_desk
from tests.ground.arrivals import fill

TOKEN = "0123456789abcdef"
ENTRY = {"label": "rock"}


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with open_desk(fill(tmp_path_factory.mktemp("ground"))) as opened:
        yield opened


def client(desk, guard):
    return create_app(desk, guard).test_client()


@pytest.mark.parametrize("host", ["localhost:8765", "127.0.0.1:9000", "[::1]:8765", "LOCALHOST"])
def test_loopback_is_served_on_any_port_as_a_tunnel_needs(desk, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert client(desk, Guard()).get("/api/labels", headers=headers).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "other.example@localhost"},
        {"Host": "192.0.2.1"},
        {"Host": "["},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:81"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_foreign_requests_read_and_change_nothing(desk, headers):
    browser = client(desk, Guard())
    assert browser.get("/pictures/3", headers=headers).status_code == 403
    assert browser.post("/api/labels/add", json=ENTRY, headers=headers).status_code == 403
    assert desk.bench.book.names() == []


def test_a_plain_form_cannot_post(desk):
    assert client(desk, Guard()).post("/api/retrain", data={"a": "b"}).status_code == 415


@pytest.mark.parametrize("guard", [Guard("0.0.0.0"), Guard("0.0.0.0", token=TOKEN)])
def test_beyond_loopback_every_address_needs_the_token(desk, guard):
    browser = client(desk, guard)
    paths = "/", "/?token=", "/?token=é", "/api/link", "/static/dom.js", "/export/labels.csv"
    assert {browser.get(path).status_code for path in paths} == {401}
    assert browser.get("/", headers={"Authorization": "Bearer wrong"}).status_code == 401


def test_the_token_works_once_in_the_address_or_always_in_a_header(desk):
    browser = client(desk, Guard("0.0.0.0", ("ops.example",), TOKEN))
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    for host, status in (("192.0.2.1:8765", 200), ("ops.example", 200), ("other.example", 403)):
        assert browser.get("/api/link", headers=bearer | {"Host": host}).status_code == status
    first = browser.get(f"/?token={TOKEN}")
    assert (first.status_code, first.location) == (302, "./")
    assert "HttpOnly" in first.headers["Set-Cookie"]
    assert browser.get("/api/link").status_code == 200


def test_a_token_is_made_whenever_others_can_reach_the_page(tmp_path):
    assert make_guard("127.0.0.1", (), None).token is None
    assert len(make_guard("0.0.0.0", (), None).token) >= 32
    proxied = make_guard("127.0.0.1", ("ops.example",), None)
    with listen("127.0.0.1", 0) as listener:
        assert urlsplit(address(listener, proxied)).query == f"token={proxied.token}"
        with pytest.raises(InputError, match="in use"):
            listen(*listener.getsockname())
    (tmp_path / "token").write_text(f"\ufeff{TOKEN}\r\n")
    assert make_guard("0.0.0.0", (), tmp_path / "token").token == TOKEN
    (tmp_path / "token").write_text("short")
    with pytest.raises(InputError, match="not a token"):
        make_guard("0.0.0.0", (), tmp_path / "token")
