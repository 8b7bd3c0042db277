"""`postcard export`."""

from pathlib import Path

import click

from postcard.errors import InputError
from postcard.terminal import PATH, json_option, progress, show, warn


@click.command()
@click.argument("config", type=PATH)
@click.option("--out", type=PATH, required=True, help="A new folder for the traverse.")
@click.option("--mark-delivered", is_flag=True, help="Treat the copied frames as on the ground.")
@json_option
def export(config: Path, out: Path, mark_delivered: bool, as_json: bool) -> None:
    """Write a daemon's stored frames out as a traverse. CONFIG may also be its state folder."""
    import sqlite3

    from postcard.config import load_config
    from postcard.database import is_damage
    from postcard.store.export import export_traverse

    state_dir = config if config.is_dir() else load_config(config).state_dir
    try:
        exported = export_traverse(
            state_dir,
            out,
            mark_delivered=mark_delivered,
            watch=lambda rows: progress(rows, "Copying", len(rows)),
        )
    except sqlite3.DatabaseError as error:
        remedy = "start the daemon, which rebuilds it" if is_damage(error) else "check its rights"
        raise InputError(f"the catalogue in {state_dir}: {error}; {remedy}") from error
    for text in exported.skipped:
        warn(f"skipped {text}")
    result = {"frames": exported.frames, "skipped": exported.skipped}
    show(result, f"{exported.frames} frames written to {out}", as_json)
