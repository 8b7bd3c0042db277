"""CURVE keys for a bus that reaches beyond loopback."""

from pathlib import Path

import zmq
import zmq.auth

from postcard.errors import InputError


def create_keys(folder: Path) -> None:
    """Make `hub` and `client` key pairs, unless they exist. Any `*.key` there may connect."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in ("hub", "client"):
        if not (folder / f"{name}.key").exists():
            _, secret = zmq.auth.create_certificates(folder, name)
            Path(secret).chmod(0o600)


def _load(path: Path) -> tuple[bytes, bytes | None]:
    try:
        return zmq.auth.load_certificate(path)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} is not a readable key; run `postcard keys {path.parent}`"
        ) from error


def secure_hub(socket: zmq.Socket[bytes], keys: Path) -> None:
    socket.curve_publickey, socket.curve_secretkey = _pair(keys / "hub.key_secret")
    socket.curve_server = True


def secure_client(socket: zmq.Socket[bytes], keys: Path) -> None:
    socket.curve_publickey, socket.curve_secretkey = _pair(keys / "client.key_secret")
    socket.curve_serverkey = _load(keys / "hub.key")[0]


def _pair(path: Path) -> tuple[bytes, bytes]:
    public, secret = _load(path)
    if secret is None:
        raise InputError(f"{path} holds no secret key; run `postcard keys` on an empty folder")
    return public, secret
