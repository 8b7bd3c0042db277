"""`postcard run`."""

from pathlib import Path

import click

from postcard.terminal import PATH


@click.command()
@click.argument("config", type=PATH)
def run(config: Path) -> None:
    """Run the daemon until it is stopped."""
    from postcard.camera.drivers import load_driver
    from postcard.config import load_config
    from postcard.processes.supervisor import supervise

    settings = load_config(config)
    for camera in settings.cameras:
        if camera.driver:
            load_driver(camera, settings.folder)
    supervise(settings)
