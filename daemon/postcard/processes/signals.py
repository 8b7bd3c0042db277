"""Signals as a socket, so that a loop can wait for them together with its messages."""

import signal
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def signal_socket() -> Iterator[socket.socket]:
    """A socket that receives the number of each stop signal, and of each child's end."""
    reader, writer = socket.socketpair()
    with reader, writer, ExitStack() as restore:
        reader.setblocking(False)
        writer.setblocking(False)
        restore.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer.fileno()))
        for number in (*_STOP_SIGNALS, signal.SIGCHLD):
            restore.callback(signal.signal, number, signal.signal(number, lambda *_: None))
        yield reader


def told_to_stop(signals: socket.socket) -> bool:
    try:
        return any(number in _STOP_SIGNALS for number in signals.recv(4096))
    except BlockingIOError:
        return False
