"""`postcard bench`."""

import sys
from pathlib import Path

import click

from postcard.terminal import PATH, json_option, show, warn


@click.command()
@click.argument("scenarios", type=PATH, nargs=-1, required=True)
@click.option("--rig", "rig_file", type=PATH, help="The real parts. Default: all on this machine.")
@click.option("--out", type=PATH, default="out/bench", show_default=True, help="For the results.")
@click.option("--junit", type=PATH, help="The JUnit XML file. Default: OUT/junit.xml.")
@json_option
def bench(
    scenarios: tuple[Path, ...], rig_file: Path | None, out: Path, junit: Path | None, as_json: bool
) -> None:
    """Run scenarios of faults against a daemon. The exit status is 1 on a miss."""
    import msgspec

    from postcard.settings import load_yaml
    from postcard_ground.bench.junit import write_junit
    from postcard_ground.bench.rig import Rig
    from postcard_ground.bench.scenario import load_scenario, scenario_files
    from postcard_ground.bench.suite import check_scenario, run_scenario

    rig = load_yaml(rig_file, Rig) if rig_file else Rig()
    loaded = [(file, load_scenario(file)) for path in scenarios for file in scenario_files(path)]
    for file, scenario in loaded:
        check_scenario(file, scenario)
    results, lines = [], []
    for number, (file, scenario) in enumerate(loaded, start=1):
        warn(f"Running {file} ({number} of {len(loaded)})")
        result = run_scenario(file.stem, scenario, rig, out)
        results.append(result)
        write_junit(junit or out / "junit.xml", results)
        word = "passed" if result.passed else "FAILED"
        lines.append(f"{result.scenario} {word} in {result.seconds:.0f} s: {result.folder}")
        lines += [f"  {v.outcome:7} {v.expectation}: {v.measured}" for v in result.verdicts]
    passed = all(result.passed for result in results)
    show({"passed": passed, "scenarios": msgspec.to_builtins(results)}, "\n".join(lines), as_json)
    sys.exit(not passed)
