"""postcard convert"""

from pathlib import Path

import click

from postcard.terminal import PATH, json_option, show, topic_option
from postcard_drivers.commands.options import every_option, report_skipped, workers_option


@click.command()
@click.argument("source", type=PATH)
@click.option("--out", type=PATH, required=True, help="A new folder for the traverse.")
@topic_option
@every_option
@workers_option
@json_option
def convert(
    source: Path,
    out: Path,
    topic: str | None,
    every: str | None,
    workers: int | None,
    as_json: bool,
) -> None:
    """Export a recording as a traverse, ready to label and train on."""
    from postcard_drivers import converting

    converted = converting.convert(source, out, topic=topic, every=every, workers=workers)
    skipped = report_skipped(converted.skipped)
    show(
        {"frames": converted.frames, "skipped": skipped, "out": str(out)},
        f"Wrote {converted.frames} frames; skipped {len(skipped)}. Label them in {out}/index.csv.",
        as_json,
    )
