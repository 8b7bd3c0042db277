"""`postcard compare`."""

from pathlib import Path

import click

from postcard.terminal import PATH, json_option, show, warn


@click.command()
@click.argument("first", type=PATH)
@click.argument("second", type=PATH, required=False)
@click.option("--model", help="Decide the recording again under this model.")
@click.option("--config", type=PATH, help="Decide the recording again under this config.")
@json_option
def compare(
    first: Path, second: Path | None, model: str | None, config: Path | None, as_json: bool
) -> None:
    """Show where two runs chose differently. Exits with 1 if they did.

    Each is a recording or a ground folder. Given only FIRST, a recording, its passes and commands
    are decided again by this version.
    """
    import msgspec

    from postcard.config import load_config
    from postcard.models.files import load_model
    from postcard_ground import comparison

    if second and (model or config):
        raise click.UsageError("--model and --config decide FIRST again; leave out SECOND")
    settings = load_config(config) if config else None
    model = model or (settings.model if settings else None)
    passes = comparison.compare(
        first, second, model=load_model(model) if model else None, config=settings, warn=warn
    )
    changed = [each for each in passes if each.only_first or each.only_second]
    lines = [
        f"pass {each.pass_number}: {len(each.both)} in both; "
        f"only first: {each.only_first}; only second: {each.only_second}"
        for each in changed
    ]
    lines.append(f"{len(passes) - len(changed)} of {len(passes)} passes chose the same frames")
    show({"same": not changed, "passes": msgspec.to_builtins(passes)}, "\n".join(lines), as_json)
    if changed:
        raise SystemExit(1)
