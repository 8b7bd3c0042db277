"""How far odometry has strayed, and whether a fix can be believed."""

import math

import msgspec

SD_PER_RADIUS = 1 / 2.448  # of a round normal distribution's 95% radius
GATE = 3.5  # standard deviations; one true fix in 450 lies beyond


class Estimate(msgspec.Struct, frozen=True):
    """A position, and its standard deviation along each axis."""

    x_m: float
    y_m: float
    sd_m: float

    def apart_m(self, other: "Estimate") -> float:
        return math.hypot(self.x_m - other.x_m, self.y_m - other.y_m)

    def agrees_with(self, other: "Estimate") -> bool:
        return self.apart_m(other) <= GATE * math.hypot(self.sd_m, other.sd_m)

    def corrected_by(self, fix: "Estimate") -> "Estimate":
        """A Kalman update. Fixes share their map's errors, so many are no surer than the best."""
        gain = self.sd_m**2 / (self.sd_m**2 + fix.sd_m**2)
        x_m, y_m = self.x_m + gain * (fix.x_m - self.x_m), self.y_m + gain * (fix.y_m - self.y_m)
        return Estimate(x_m, y_m, min(self.sd_m, fix.sd_m))


class Anchor(msgspec.Struct, frozen=True):
    """Where the rover last knew itself to be, and what odometry read there."""

    estimate: Estimate
    raw_x_m: float = 0.0
    raw_y_m: float = 0.0
    distance_m: float = 0.0

    def predict(self, x_m: float, y_m: float, distance_m: float | None, drift: float) -> Estimate:
        """Slip is mostly one way, so the error grows with the distance and not with its root."""
        east_m, north_m = x_m - self.raw_x_m, y_m - self.raw_y_m
        counted_m = 0.0 if distance_m is None else abs(distance_m - self.distance_m)
        sd_m = self.estimate.sd_m + drift * max(counted_m, math.hypot(east_m, north_m))
        return Estimate(self.estimate.x_m + east_m, self.estimate.y_m + north_m, sd_m)
