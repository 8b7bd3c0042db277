"""A finished run against its expectations, judged by the simulator's truth."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import msgspec
import numpy as np
from scipy.spatial.distance import pdist

from postcard.science.reconstruction import reconstruct
from postcard.units import format_size
from postcard_ground.bench.agent import DAMAGED, Audit
from postcard_ground.bench.run import Run
from postcard_ground.merging import Survey

Finding = tuple[bool, str]

_NEED_TRUTH = ("no_bad_pictures", "latency", "content_error", "position_error", "separation")


class Verdict(msgspec.Struct, frozen=True):
    expectation: str
    outcome: Literal["met", "missed", "skipped"]
    measured: str


def judge(run: Run, audit: Audit) -> list[Verdict]:
    evidence, verdicts = _Evidence(run, audit), []
    for name, bound in run.scenario.expect.stated().items():
        if run.rig.camera and name in _NEED_TRUTH:
            verdicts.append(Verdict(name, "skipped", "it needs the simulated camera"))
            continue
        check: Callable[[float], Finding] = getattr(evidence, name)
        met, measured = check(bound)
        verdicts.append(Verdict(name, "met" if met else "missed", measured))
    return verdicts


@dataclass
class _Evidence:
    """A method for each key of Expectations, which is given that key's value."""

    run: Run
    audit: Audit

    @cached_property
    def _survey(self) -> Survey:
        return self.run.archive.survey()

    @cached_property
    def _sent(self) -> list[int]:
        return sorted(self.run.archive.pictures())

    def _truth(self, frames: list[int]) -> np.ndarray:
        """A row of x, y and basalt share for each frame."""
        truths = (self.run.camera.shots[frame].truth for frame in frames)
        return np.array([(one.x_m, one.y_m, one.basalt_share) for one in truths]).reshape(-1, 3)

    def no_loss(self, _: float) -> Finding:
        shots, health = self.run.camera.shots, self.run.monitor.catalogue
        assert health is not None and self.run.owed is not None
        lost = {frame for frame, crc in self.audit.items() if crc == DAMAGED} | {
            frame
            for frame, shot in enumerate(shots)
            if self.audit.get(frame, DAMAGED) not in (shot.crc, None)
        }
        dropped = sum(health.dropped.values())
        spoilt = sum(shot.fault == "corrupt" for shot in shots)
        missing = self.run.owed - self.run.archive.file_names()
        return not lost and not missing and dropped == spoilt, (
            f"{health.published} frames, {len(lost)} lost, {dropped} dropped, {spoilt} corrupted "
            f"on purpose; {len(missing)} of {len(self.run.owed)} planned files missing"
        )

    def budget_kept(self, _: float) -> Finding:
        passes = self.run.antenna.usage.values()
        if not passes:
            return False, "the rover sent nothing"
        fullest = max(passes, key=lambda one: one.sent_bytes - one.budget_bytes)
        scheduled = sum(one.start_s <= self.run.time_s for one in self.run.timeline.windows)
        return fullest.sent_bytes <= fullest.budget_bytes and len(passes) <= scheduled, (
            f"{len(passes)} passes; the fullest sent {format_size(fullest.sent_bytes)} "
            f"of {format_size(fullest.budget_bytes)}"
        )

    def no_bad_pictures(self, _: float) -> Finding:
        shots = [self.run.camera.shots[frame] for frame in self._sent]
        bad = sum(shot.fault in ("dark", "corrupt") for shot in shots)
        repeats = len(shots) - len({shot.crc for shot in shots})
        return not bad and not repeats, f"of {len(shots)} pictures, {bad} bad, {repeats} repeated"

    def pictures(self, least: float) -> Finding:
        return len(self._sent) >= least, f"{len(self._sent)} arrived, of at least {least:g}"

    def latency(self, most_s: float) -> Finding:
        if not (latencies_s := self.run.monitor.latencies_s):
            return False, "no frame was stored"
        median_s, slow_s = np.percentile(latencies_s, [50, 99])
        text = f"median {median_s:.3f} s, 99th percentile {slow_s:.3f} s, of at most {most_s:g} s"
        return bool(slow_s <= most_s), text

    def recovery(self, most_s: float) -> Finding:
        times_s = self.run.monitor.recoveries_s
        text = f"the slowest of {len(times_s)} took {max(times_s):.1f} s, of at most {most_s:g} s"
        return max(times_s) <= most_s, text

    def content_error(self, most: float) -> Finding:
        if not self._sent:
            return False, "no picture arrived"
        attributes = self._survey.attributes
        truth = self._truth(attributes.frame.tolist())[:, 2]
        rows = attributes.frame.searchsorted(self._sent)
        estimate = reconstruct(self._survey.model, attributes, "label_basalt", rows, truth[rows])
        error = float(np.abs(estimate.mean - truth).mean())
        return error <= most, f"{error:.3f} from {len(rows)} labels, of at most {most:g}"

    def position_error(self, most_m: float) -> Finding:
        attributes = self._survey.attributes
        truth = self._truth(attributes.frame.tolist())
        errors_m = np.hypot(attributes.x_m - truth[:, 0], attributes.y_m - truth[:, 1])
        if not np.isfinite(errors_m).any():
            return False, "no position arrived"
        median_m, worst_m = np.nanpercentile(errors_m, [50, 100])
        text = f"median {median_m:.1f} m, largest {worst_m:.1f} m, of at most {most_m:g} m"
        return bool(worst_m <= most_m), text

    def separation(self, least_m: float) -> Finding:
        if len(self._sent) < 2:
            return False, "fewer than two pictures arrived"
        nearest_m = float(pdist(self._truth(self._sent)[:, :2]).min())
        text = f"the nearest two pictures are {nearest_m:.1f} m apart, of at least {least_m:g} m"
        return nearest_m >= least_m, text
