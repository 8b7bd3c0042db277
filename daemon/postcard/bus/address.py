"""Where the bus is, and who may reach it."""

import ipaddress
import os
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

_LONGEST_SOCKET_PATH = 100


class Address(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The hub's two endpoints: clients publish to `publish` and subscribe to `subscribe`.

    With `keys`, a folder made by `postcard keys`, the endpoints use CURVE.
    """

    publish: str
    subscribe: str
    keys: Path | None = None

    def __post_init__(self) -> None:
        for endpoint in (self.publish, self.subscribe):
            if not endpoint.startswith(("tcp://", "ipc://")):
                raise ValueError(f"{endpoint!r} is not an endpoint; write tcp://127.0.0.1:PORT")
            if endpoint.startswith("tcp://") and not self.keys and not _loopback(endpoint):
                raise ValueError(
                    f"{endpoint} is beyond loopback, which needs CURVE; "
                    "run `postcard keys FOLDER` and name that folder in `keys`"
                )


def _loopback(endpoint: str) -> bool:
    try:
        return ipaddress.ip_address(urlsplit(endpoint).hostname or "").is_loopback
    except ValueError:
        return False


@cache
def local_address(state_dir: Path) -> Address:
    """The sockets in a daemon's state folder."""
    folder = state_dir.absolute()
    if len(os.fsencode(folder / "bus.subscribe")) > _LONGEST_SOCKET_PATH:
        # A socket's path is limited to about a hundred bytes; an open folder has a short alias.
        folder = Path(f"/proc/self/fd/{os.open(folder, os.O_PATH)}")
    return Address(f"ipc://{folder}/bus.publish", f"ipc://{folder}/bus.subscribe")
