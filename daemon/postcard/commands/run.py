"""`postcard run`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from postcard.errors import InputError
from postcard.terminal import PATH

if TYPE_CHECKING:
    from postcard.config import Config


@click.command()
@click.argument("config", type=PATH)
def run(config: Path) -> None:
    """Run the daemon until it is stopped."""
    from postcard.camera.drivers import load_driver
    from postcard.config import load_config
    from postcard.processes.supervisor import supervise
    from postcard.state import StateFolder

    settings = load_config(config)
    try:
        for camera in settings.cameras:
            if camera.driver:
                load_driver(camera, settings.folder)
    except InputError as error:
        raise InputError(f"{config}: {error}") from error
    # A rover that has run before may be out of reach, so it goes on with whatever still works.
    if not StateFolder(settings.state_dir).catalogue.exists():
        for key, fault in _file_faults(settings).items():
            raise InputError(f"{config}: in `{key}`, {fault}")
    supervise(settings)


def _file_faults(settings: "Config") -> dict[str, str]:
    """Found in a child, so that the supervisor does not keep the readers in its memory."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    from postcard.named_files import file_faults

    with ProcessPoolExecutor(1, get_context("fork")) as child:
        return child.submit(file_faults, settings).result()
