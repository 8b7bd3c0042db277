"""python -m benchmarks [NAME...]: every benchmark, or those named, as the rows of one table."""

import importlib
import os
import subprocess
import sys

NAMES = (
    "perception",
    "describe",
    "replay",
    "selection",
    "training",
    "simulator",
    "footprint",
    "recordings",
    "link",
    "localisation",
    "page",
)


def report(name):
    for row in importlib.import_module(f"benchmarks.{name}").rows():
        target = row.target + (", **missed**" if row.met is not None and not row.met else "")
        print(f"| {row.work} | {row.peer} | {row.measured} | {target} | `{name}` |", flush=True)


def main(names):
    if unknown := set(names) - set(NAMES):
        sys.exit(f"no benchmark {', '.join(unknown)}; there are {', '.join(NAMES)}")
    print("| Work | Peer | Measured | Target | Benchmark |\n|---|---|---|---|---|", flush=True)
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    # A process for each, so that none inherits another's memory, threads or caches.
    scripts = [
        f"from benchmarks.__main__ import report; report({name!r})" for name in names or NAMES
    ]
    codes = [
        subprocess.run([sys.executable, "-c", script], env=env).returncode for script in scripts
    ]
    sys.exit(any(codes))


if __name__ == "__main__":
    main(sys.argv[1:])
