"""When a scenario's passes come, and so when it ends."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from postcard.errors import InputError
from postcard.link.contacts import Window
from postcard_ground.bench.scenario import Scenario

MAX_PASSES = 10_000
MAX_STEPS = 10_000_000


@dataclass(frozen=True)
class Timeline:
    """From `close_s` on, the drive, the faults and the wait for one more pass are over.

    What has been planned by then has until `give_up_s` to arrive.
    """

    windows: list[Window]
    close_s: float
    give_up_s: float

    def plans_between(self, after_s: float, until_s: float) -> bool:
        return any(after_s < one.start_s - one.lead_s <= until_s for one in self.windows)


def timeline(scenario: Scenario, drive_end_s: float) -> Timeline:
    end_s = max([drive_end_s, *(fault.at + fault.lasts for fault in scenario.faults)])
    windows: list[Window] = []
    upcoming = _windows(scenario)
    for window in upcoming:
        windows.append(window)
        if window.start_s - window.lead_s >= end_s:
            break
    close_s = max([end_s, *(window.start_s for window in windows)])
    windows += islice(upcoming, scenario.further_passes)
    last_s = max([close_s, *(window.end_s for window in windows)]) + scenario.channel.delay_s
    if following := next(upcoming, None):
        last_s = min(last_s, following.start_s + scenario.channel.delay_s - scenario.step)
    if last_s / scenario.step > MAX_STEPS:
        raise InputError(
            f"the scenario lasts over {MAX_STEPS:,} steps; lengthen `step`, "
            "and give passes' starts from the start of the drive, such as 90min"
        )
    return Timeline(windows, close_s, max(last_s, close_s))


def _windows(scenario: Scenario) -> Iterator[Window]:
    schedule, served, now_s = scenario.link.schedule(), set[float](), 0.0
    while window := schedule.next_window(now_s, served):
        served.add(window.start_s)
        if len(served) > MAX_PASSES:
            raise InputError(f"the scenario has over {MAX_PASSES:,} passes; shorten its drive")
        now_s = max(now_s, window.start_s)
        yield window
