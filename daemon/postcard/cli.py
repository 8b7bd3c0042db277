"""The `postcard` command. Subcommands come from entry points and load when they are used."""

import os
import sys
from importlib.metadata import entry_points

import click

from postcard.errors import InputError


class _EntryPointGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(entry_points(group="postcard.commands").names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for entry in entry_points(group="postcard.commands", name=cmd_name):
            command: click.Command = entry.load()
            return command
        return None


@click.group(cls=_EntryPointGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="postcard-rover")
def root() -> None:
    """Pick the rover frames that tell the ground most, and locate the rover from its skyline."""


def main() -> None:
    # Work is spread over processes; a pool of BLAS threads in each only fights the others.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        root(prog_name="postcard")
    except InputError as error:
        sys.exit(f"error: {error}")
    except FileExistsError as error:
        sys.exit(f"error: {error.filename} is already there, and is not a folder; name another")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {where}{error.strerror or error}; check the path, its rights and space")
