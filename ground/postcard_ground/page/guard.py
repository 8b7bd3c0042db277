"""Who may use the page. It can command the rover, and any web site can aim a browser at it."""

import hmac
import ipaddress
import re
import socket
from dataclasses import dataclass

from flask import Request, Response, abort, redirect
from werkzeug import Response as AnyResponse


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


@dataclass(frozen=True)
class Guard:
    """`host` is the address listened on, and `names` are others that the page is reached under."""

    host: str = "127.0.0.1"
    names: tuple[str, ...] = ()
    token: str | None = None

    @property
    def exposed(self) -> bool:
        return not is_loopback(self.host) or bool(self.names)

    def check(self, request: Request) -> AnyResponse | None:
        """Refuse the request, answer it with a redirection, or let it through."""
        host = request.headers.get("Host", "").lower()
        if not self._is_ours(host):
            abort(403, "This station is not known under that name; see --allow-host.")
        if request.headers.get("Origin", f"http://{host}").lower().partition("://")[2] != host:
            abort(403, "Another site's pages may not use this station.")
        foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if foreign and request.path != "/":
            abort(403, "Another site's pages may not use this station.")
        return self._check_token(request) if self.token or self.exposed else None

    def _is_ours(self, header: str) -> bool:
        """A name could be pointed here by anyone who owns it. An address cannot."""
        parts = re.fullmatch(r"(?:([\w.-]+)|\[([0-9a-f:.]+)\])(?::\d+)?", header)
        if not parts:
            return False
        name = parts[1] or parts[2]
        if is_loopback(name) or name in map(str.lower, self.names):
            return True
        own = self.host.lower(), socket.gethostname().lower()
        return not is_loopback(self.host) and (name in own or _address(name) is not None)

    def _check_token(self, request: Request) -> AnyResponse | None:
        cookie = f"postcard-{request.environ['SERVER_PORT']}"  # cookies ignore ports
        if request.path == "/" and self._is_token(request.args.get("token")):
            response = redirect("./")
            response.set_cookie(cookie, request.args["token"], httponly=True, samesite="Lax")
            return response
        bearer = request.authorization.token if request.authorization else None
        if not self._is_token(bearer) and not self._is_token(request.cookies.get(cookie)):
            abort(401, "Open the address that the station printed, with its token.")
        return None

    def _is_token(self, offered: str | None) -> bool:
        if not offered or not self.token:
            return False
        return hmac.compare_digest(offered.encode(errors="replace"), self.token.encode())


def harden(response: Response, nonce: str = "") -> Response:
    """Let the page load nothing from elsewhere, run no script but its own, and not be framed."""
    inline = f" 'nonce-{nonce}'" if nonce else ""
    policy = (
        f"default-src 'self'; script-src 'self'{inline}; style-src 'self' 'unsafe-inline'; "
        "img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    )
    response.headers.setdefault("Content-Security-Policy", policy)
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    response.headers.setdefault("Cache-Control", "no-store")
    return response
