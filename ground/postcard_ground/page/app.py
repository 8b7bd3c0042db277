"""The web application."""

import secrets
import sqlite3

from flask import Flask, Response, abort, request, send_file
from werkzeug import Response as AnyResponse
from werkzeug.exceptions import HTTPException

from postcard.errors import InputError
from postcard_ground.page import assets
from postcard_ground.page.api import api
from postcard_ground.page.desk import Desk
from postcard_ground.page.downloads import downloads
from postcard_ground.page.guard import Guard, harden
from postcard_ground.page.parts import legible

MAX_REQUEST_BYTES = 1_000_000
_YEAR_S = 365 * 86400


def create_app(desk: Desk, guard: Guard) -> Flask:
    app = Flask(__name__, static_folder=assets.STATIC)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    app.extensions["desk"] = desk
    app.register_blueprint(api)
    app.register_blueprint(downloads)
    app.after_request(harden)
    app.register_error_handler(HTTPException, _refusal)
    for kind in (InputError, OSError, sqlite3.Error):
        app.register_error_handler(kind, _refusal)
    plotly = assets.plotly_script()
    modules = {name: f"./static/{path.name}" for name, path in assets.scripts("live").items()}

    @app.before_request
    def admit() -> AnyResponse | None:
        redirection = guard.check(request)
        if request.method == "POST" and not request.is_json:
            abort(415, "Send JSON.")
        return redirection

    @app.get("/")
    def page() -> Response:
        nonce = secrets.token_urlsafe()
        values = {"modules": modules, "plotly_url": f"plotly.js?{plotly.stat().st_size}"}
        html = assets.render("page.html", desk.bench.holdings.title, nonce=nonce, **values)
        return harden(Response(html), nonce)

    @app.get("/plotly.js")
    def plotting_library() -> Response:
        return send_file(plotly, "text/javascript", max_age=_YEAR_S)

    return app


def _refusal(error: Exception) -> Response:
    """One line of plain text, which the page shows as it is."""
    if isinstance(error, HTTPException):
        return Response(error.description, error.code, mimetype="text/plain")
    status = 400 if isinstance(error, InputError) else 503
    return Response(legible(str(error)), status, mimetype="text/plain")
