"""postcard ground"""

import signal
from contextlib import suppress
from pathlib import Path

import click

from postcard.errors import require
from postcard.terminal import PATH, json_option, model_option, show, topic_option


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--link", type=PATH, help="Receive and command: the daemon's config, or its link.")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: 8765, or any free port.")
@click.option("--host", default="127.0.0.1", help="Listen here. Beyond loopback, with a token.")
@click.option("--allow-host", "names", multiple=True, help="Another name that reaches the page.")
@click.option("--token-file", type=PATH, help="Holds the token. Default: a new one at each start.")
@click.option("--work", type=PATH, help="Where a recording's unsaved labels are kept.")
@model_option
@topic_option
@json_option
def ground(
    folder: Path,
    link: Path | None,
    port: int | None,
    host: str,
    names: tuple[str, ...],
    token_file: Path | None,
    work: Path | None,
    model: str | None,
    topic: str | None,
    as_json: bool,
) -> None:
    """Serve the operators' page.

    DIR is a station's folder or one that a replay left. Given a recording instead, the page labels
    it for training and shows what error each budget would buy.
    """
    for module in ("flask", "waitress", "plotly"):
        require(module, "ground")
    from postcard_ground.page.server import address, listen, make_guard, open_desk, serve

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    guard = make_guard(host, names, token_file)
    with (
        suppress(KeyboardInterrupt),
        listen(host, port) as listener,
        open_desk(folder, link, model, topic, work) as desk,
    ):
        url = address(listener, guard)
        show({"url": url}, f"The page is at {url} (Ctrl-C stops it).", as_json)
        serve(desk, guard, listener)
