"""report.html: the page's own scripts and data, in one file that needs no station.

Its pictures and passes are also plain HTML, for viewers that run no script.
"""

import base64
import gzip
from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np

from postcard.durable import write_durably
from postcard_ground.holdings import Received, Snapshot
from postcard_ground.labels import LabelBook
from postcard_ground.link import views
from postcard_ground.page import assets, parts
from postcard_ground.workbench import Workbench

if TYPE_CHECKING:
    from postcard_ground.archive import Archive

MAX_PICTURES = 2000
_PICTURE_PIXELS = 40_000_000
"""Pictures shrink as they grow in number, so that a report stays small enough to pass around."""


def write_report(archive: "Archive") -> None:
    with closing(LabelBook(archive.folder)) as book:
        page = report_html(Workbench(Received(archive), book), archive)
    write_durably(archive.folder / "report.html", page)


def report_html(bench: Workbench, archive: "Archive | None") -> bytes:
    snapshot, all_given = bench.everything()
    used = [given for given in all_given if given.has_estimate]
    data = {
        "traverse": parts.traverse(snapshot),
        "labels": parts.labels(used),
        "estimates": [parts.estimate(given) for given in used],
        "stand_ins": parts.stand_ins(snapshot, bench.stand_ins(snapshot)),
        "downlink": archive and parts.downlink(archive),
        "link": archive and parts.link(archive.folder),
    }
    scripts = assets.scripts("embedded")
    page = assets.render(
        "report.html",
        bench.holdings.title,
        frames=len(snapshot.picture),
        pictures=_pictures(bench, snapshot),
        passes=views.passes(archive.folder) if archive else [],
        modules={
            name: _url("text/javascript", path.read_bytes()) for name, path in scripts.items()
        },
        style=(assets.STATIC / "page.css").read_text("utf-8"),
        data=parts.to_json(data).decode().replace("<", "\\u003c"),
        plotly=_url(
            "application/gzip", gzip.compress(assets.plotly_script().read_bytes(), 1, mtime=0)
        ),
    )
    return page.encode()


def _pictures(bench: Workbench, snapshot: Snapshot) -> dict[int, str]:
    rows = np.flatnonzero(snapshot.picture).tolist()
    if snapshot.recording:  # it has a picture of every frame, which nobody chose
        rows = rows[:: -(-len(rows) // MAX_PICTURES)]
    side_px = int(np.clip(np.sqrt(_PICTURE_PIXELS / max(len(rows), 1)), 64, 1024))
    jpegs = ((row, assets.picture_jpeg(bench.holdings, snapshot, row, side_px)) for row in rows)
    frame = snapshot.survey.attributes.frame
    return {int(frame[row]): _url("image/jpeg", jpeg) for row, jpeg in jpegs if jpeg}


def _url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
