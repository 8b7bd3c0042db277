"""Counted work, so that an interrupted search can be repeated exactly."""

from collections.abc import Callable


class Steps:
    def __init__(self, cut_off: int | None, interrupted: Callable[[], bool] | None) -> None:
        self._limit = cut_off
        self._interrupted = interrupted
        self._taken = 0
        self.cut_off: int | None = None

    def stop(self) -> bool:
        """Asked before each step. After the first yes, the answer stays yes."""
        if self.cut_off is None:
            if self._taken == self._limit or (self._interrupted and self._interrupted()):
                self.cut_off = self._taken
            self._taken += 1
        return self.cut_off is not None
