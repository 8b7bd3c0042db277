from pathlib import Path

import click

from postcard.terminal import PATH, json_option, show


@click.command()
@click.argument("folder", type=PATH)
@json_option
def keys(folder: Path, as_json: bool) -> None:
    """Make the command key and the bus's CURVE keys in FOLDER. Existing keys are kept."""
    from postcard.bus.curve import create_keys
    from postcard.link.keys import create_key

    before = set(folder.glob("*"))
    create_key(folder)
    create_keys(folder)
    made = sorted(path.name for path in set(folder.glob("*")) - before)
    text = f"made {', '.join(made)} in {folder}" if made else f"{folder} already has its keys"
    show({"folder": str(folder), "made": made}, text, as_json)
