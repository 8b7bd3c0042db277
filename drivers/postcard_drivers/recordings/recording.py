"""What every reader returns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from postcard.capture import Capture, Unreadable
from postcard.errors import InputError

if TYPE_CHECKING:  # the supervisor imports this with a driver's settings, and loads no numpy
    import numpy as np
    from numpy.typing import NDArray

Frames = Iterator[Capture | Unreadable]
Labels = Mapping[str, "NDArray[np.float64]"]


@dataclass(frozen=True)
class Recording:
    """Frames in traverse order, streamed afresh by each iteration.

    `count` is None where only reading would tell. `labels` has a value per frame, NaN if empty.
    """

    read: Callable[[], Frames]
    count: int | None = None
    labels: Labels = field(default_factory=dict)

    def __iter__(self) -> Frames:
        return self.read()


def no_readable_frame(source: object, skipped: Sequence[Unreadable]) -> InputError:
    cause = f" ({skipped[0].name}: {skipped[0].cause})" if skipped else ""
    return InputError(f"{source} has no readable frame{cause}; check the files or copy them again")
