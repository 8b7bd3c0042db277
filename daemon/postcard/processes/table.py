"""Every process of the daemon."""

from collections.abc import Callable
from dataclasses import dataclass

from postcard.config import Config

COMPILE_S = 900.0
"""Time allowed for a start that compiles every kernel on a slow processor."""


@dataclass(frozen=True)
class Kind:
    """`serve(config, node)` in the module of this name runs each of its `instances`.

    It starts once the kinds it comes `after` are listening, since they would miss what it
    publishes. It is hung if it is not listening after `start_s`. `nice` adds to the config's.
    """

    name: str
    instances: Callable[[Config], list[str]] = lambda _: [""]
    after: tuple[str, ...] = ("recorder",)
    start_s: float = 120.0
    nice: int = 0


KINDS = (
    Kind("recorder", lambda config: [""] if config.recorder else [], after=()),
    Kind("catalogue", start_s=COMPILE_S),
    Kind(
        "perception",
        lambda config: [str(worker) for worker in range(config.perception.workers)],
        start_s=COMPILE_S,
        nice=2,
    ),
    Kind("scheduler", nice=5),
    Kind("radio"),
    Kind("localiser", lambda config: [""] if config.localiser else [], start_s=COMPILE_S, nice=10),
    Kind(
        "camera",
        lambda config: [camera.name for camera in config.cameras if camera.driver],
        after=("recorder", "localiser"),
    ),
)


def processes(config: Config) -> dict[str, Kind]:
    """The processes that this config needs, by name."""
    return {
        f"{kind.name}-{instance}" if instance else kind.name: kind
        for kind in KINDS
        for instance in kind.instances(config)
    }
