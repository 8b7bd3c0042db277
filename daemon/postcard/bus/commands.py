"""What the ground can order. Frame ranges include both ends."""

from typing import Annotated

import msgspec

FrameNumber = Annotated[int, msgspec.Meta(ge=0, le=2**32 - 1)]
Priority = Annotated[int, msgspec.Meta(ge=-128, le=127)]


class _Command(msgspec.Struct, frozen=True, tag=True, forbid_unknown_fields=True):
    pass


class SendFrame(_Command, frozen=True):
    """Send a frame in the next pass with room: as stored if `full`; its other eye if `partner`."""

    frame: FrameNumber
    full: bool = True
    partner: bool = False


class Prioritise(_Command, frozen=True):
    """Move frames to a priority bin. Higher bins are served first; the default is 0."""

    first: FrameNumber
    last: FrameNumber
    priority: Priority


class Exclude(_Command, frozen=True):
    """Keep frames out of every plan, or let them in again."""

    first: FrameNumber
    last: FrameNumber
    excluded: bool = True


class Pin(_Command, frozen=True):
    """Protect frames from eviction, or release them."""

    first: FrameNumber
    last: FrameNumber
    pinned: bool = True


class Delete(_Command, frozen=True):
    """Erase frames' images, except those pinned or in flight. Their attributes stay."""

    first: FrameNumber
    last: FrameNumber


class ChangeScheduler(_Command, frozen=True):
    """Override keys of the config's `scheduler` section, in YAML. Empty text restores them."""

    yaml: str


class ActivateModel(_Command, frozen=True):
    """Fly the model that was uploaded to the inbox under this name."""

    file: str


class RollBackModel(_Command, frozen=True):
    """Fly the model that was active before this one."""


SchedulerCommand = (
    SendFrame
    | Prioritise
    | Exclude
    | Pin
    | Delete
    | ChangeScheduler
    | ActivateModel
    | RollBackModel
)
