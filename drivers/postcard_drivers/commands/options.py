"""Options of every command that reads a recording."""

import click

every_option = click.option(
    "--every", metavar="SPACING", help="Thin the recording to a frame every 2m, 5s or the like."
)
workers_option = click.option(
    "--workers", type=click.IntRange(1, 1024), help="Processes to use. Default: one per core."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Work on this Dask scheduler's cluster."
)
