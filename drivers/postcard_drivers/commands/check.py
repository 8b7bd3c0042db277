"""postcard check"""

from pathlib import Path

import click

from postcard.terminal import DURATION, PATH, json_option, show


@click.command()
@click.argument("config", type=PATH)
@click.option("--out", type=PATH, help="Where pictures go. Default: check/ in the state folder.")
@click.option("--timeout", type=DURATION, default="10s", help="How long to wait for each camera.")
@json_option
def check(config: Path, out: Path | None, timeout: float, as_json: bool) -> None:
    """Try the cameras, odometry, masks, model, link, disk and speed before a drive."""
    from postcard.config import load_config
    from postcard_drivers.preflight import checklist

    findings = []
    for finding in checklist.check(load_config(config), out, timeout):
        findings.append(finding)
        click.echo(f"{finding.verdict:<8}{finding.subject}: {finding.text}", err=as_json)
    failed = [finding.subject for finding in findings if finding.verdict == "failed"]
    result = {"ready": not failed, "checks": [finding._asdict() for finding in findings]}
    show(result, f"NOT READY: {', '.join(failed)}" if failed else "ready", as_json)
    if failed:
        raise SystemExit(1)
