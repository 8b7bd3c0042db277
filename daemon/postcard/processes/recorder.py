"""The recorder process: the bus into MCAP files."""

import math
import socket
import time
from contextlib import closing, suppress

from postcard.bus import wire
from postcard.bus.client import Node
from postcard.bus.events import EventCode
from postcard.bus.messages import (
    CatalogueHealth,
    Heartbeat,
    Job,
    Ping,
    Plan,
    Pong,
    StatusRequest,
    WorkerReady,
)
from postcard.config import Config
from postcard.errors import InputError
from postcard.models.files import model_to_bytes
from postcard.processes.signals import signal_socket, told_to_stop
from postcard.recorder.channels import Setup
from postcard.recorder.files import Recorder
from postcard.settings import to_plain
from postcard.state import StateFolder
from postcard.store.shelf import NO_MODEL, ModelShelf

_CHATTER = (Heartbeat, Ping, Pong, StatusRequest, WorkerReady)
_SYNC_S = 2.0
_RETRY_S = 10.0


def serve(config: Config, node: Node) -> None:
    assert config.recorder is not None
    folder = config.recorder.folder or config.state_dir / "recording"
    node.subscribe(*(kind for kind in wire.KINDS.values() if kind not in _CHATTER))
    with signal_socket() as signals, closing(Recorder(folder, config.recorder)) as recorder:
        while True:
            try:
                return _record(config, node, recorder, signals)
            except OSError as error:
                recorder.abandon()
                node.report(EventCode.RECORDING_FAILED, f"{folder}: {error}")
                retry_s = time.monotonic() + _RETRY_S
                while time.monotonic() < retry_s:
                    node.receive(1)


def _record(config: Config, node: Node, recorder: Recorder, signals: socket.socket) -> None:
    """Until told to stop, and then until nothing more waits, so that the file is whole."""
    model_id, sync_s = NO_MODEL, math.inf
    recorder.write(_setup(config, model_id), time.time())
    while True:
        message = node.receive(sync_s - time.monotonic(), also=[signals.fileno()])
        if message is None and told_to_stop(signals):
            return
        if isinstance(message, CatalogueHealth | Job | Plan) and message.model_id != model_id:
            model_id = message.model_id
            recorder.write(_setup(config, model_id), time.time())
        if message is not None:
            recorder.write(message, time.time())
            sync_s = min(sync_s, time.monotonic() + _SYNC_S)
        if time.monotonic() >= sync_s:
            recorder.sync()
            sync_s = math.inf


def _setup(config: Config, model_id: str) -> Setup:
    """A camera's `options` are left out: they decide nothing, and may hold a stream's password."""
    plain = to_plain(config)
    deciding = ("name", "view", "mask", "priority", "partner_of")
    cameras = [{key: camera[key] for key in deciding} for camera in plain["cameras"]]
    model = b""
    with suppress(InputError):
        model = model_to_bytes(ModelShelf(StateFolder(config.state_dir)).load(model_id))
    return Setup(
        {key: plain[key] for key in ("perception", "scheduler")} | {"cameras": cameras}, model
    )
