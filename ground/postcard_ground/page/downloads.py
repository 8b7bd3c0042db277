"""What the page serves as files: pictures, exports and other things that came down."""

import io

from flask import Blueprint, Response, request, send_file
from werkzeug.exceptions import NotFound

from postcard.models.files import model_to_bytes
from postcard_ground import exports
from postcard_ground.geojson import find_anchor, traverse_geojson
from postcard_ground.link import views
from postcard_ground.page.assets import picture_jpeg
from postcard_ground.page.desk import desk
from postcard_ground.report import report_html
from postcard_ground.station import Station
from postcard_ground.workbench import row_of

downloads = Blueprint("downloads", __name__)
_ALL_FIXES = 1_000_000


@downloads.get("/pictures/<int:frame>")
def picture(frame: int) -> Response:
    snapshot = desk().bench.snapshot()
    row = row_of(snapshot, frame)
    side_px = min(max(request.args.get("side", 1024, int), 16), 4096)
    jpeg = None if row is None else picture_jpeg(desk().bench.holdings, snapshot, row, side_px)
    if jpeg is None:
        raise NotFound(f"There is no picture of frame {frame}.")
    # Another folder may be served on this port later, so the browser has to ask each time.
    response = Response(jpeg, mimetype="image/jpeg", headers={"Cache-Control": "private, no-cache"})
    response.add_etag()
    response.make_conditional(request)
    return response


@downloads.get("/files/<int(max=4294967295):arrival_id>")
def received_file(arrival_id: int) -> Response:
    archive = desk().station.archive
    for arrival in archive.arrivals():
        if arrival.id == arrival_id:
            name = arrival.path.rpartition("/")[2] or arrival.name
            return _attachment(name, archive.data(arrival_id) or b"")
    raise NotFound


@downloads.get("/export/<name>")
def export(name: str) -> Response:
    return _attachment(name, _exported(name))


def _exported(name: str) -> bytes:
    bench, source, trial = desk().bench, desk().source, desk().trial
    archive = source.archive if isinstance(source, Station) else None
    match name:
        case "report.html":
            return report_html(bench, archive)
        case "attributes.csv":
            return exports.attributes_csv(bench.snapshot())
        case "labels.csv":
            return exports.labels_csv(*bench.everything())
        case "estimate.csv":
            return exports.estimate_csv(*bench.everything())
        case "traverse.geojson":
            fixes = views.fixes(archive.folder, _ALL_FIXES) if archive else []
            world = request.args.get("body")
            anchor = find_anchor(world, request.args.get("origin", ""), fixes) if world else None
            return traverse_geojson(*bench.everything(), fixes, anchor)
        case "retrained.model" if trial:
            return model_to_bytes(trial.model)
    raise NotFound


def _attachment(name: str, data: bytes) -> Response:
    kind = "application/octet-stream"  # never shown in place, whatever it holds
    return send_file(io.BytesIO(data), kind, as_attachment=True, download_name=name)
