"""2,500 simulated frames a day over 10 kB a day in 340-byte packets, through the real processes.

python -m benchmarks.trials.slow_link --days 4
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

from postcard.settings import convert
from postcard_ground.archive import Archive
from postcard_ground.bench.rig import Rig
from postcard_ground.bench.scenario import Scenario
from postcard_ground.bench.suite import run_scenario

DAY_S, FRAMES_A_DAY, SPACING_M = 86_400, 2500, 2.0


def run(out, days):
    day_m = FRAMES_A_DAY * SPACING_M
    drive = {"length_m": day_m * days - SPACING_M, "speed_m_per_s": day_m / DAY_S}
    scenario = {
        "drive": drive | {"route": "loop"},
        "step": "1h",
        "link": {"packet_size": 340, "period": {"every": "1d", "volume": "10kB"}},
        "expect": {"no_loss": True, "budget_kept": True, "content_error": 1},
    }
    result = run_scenario("slow", convert(scenario, Scenario, "scenario"), Rig(), out)
    with closing(Archive(Path(result.folder))) as archive:
        survey, pictures = archive.survey(), archive.frames_by_pass()
    print(*result.verdicts, sep="\n")
    print("pictures a day:", [len(pictures.get(day, ())) for day in range(1, days + 1)])
    print(f"{len(survey.listed)} frames known on the ground, {survey.listed.sum()} with attributes")
    assert result.passed and all(day in pictures for day in range(1, days + 1))
    assert len(survey.listed) == days * FRAMES_A_DAY


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=4)
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch), parser.parse_args().days)
