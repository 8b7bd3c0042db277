from pathlib import Path

import click

from postcard.terminal import PATH


@click.command()
@click.option("--out", type=PATH, help="The file to write. Default: standard output.")
def xtce(out: Path | None) -> None:
    """Write the XTCE dictionary of telemetry and commands."""
    from postcard.link.xtce import dictionary

    if out:
        out.write_bytes(dictionary())
    else:
        click.echo(dictionary(), nl=False)
