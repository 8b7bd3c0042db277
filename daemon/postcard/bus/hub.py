"""The forwarder that joins all publishers to all subscribers."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import zmq

from postcard.bus.address import Address
from postcard.bus.client import open_socket
from postcard.errors import InputError


def _forward(inlet: zmq.Socket[bytes], outlet: zmq.Socket[bytes]) -> None:
    with inlet, outlet, suppress(zmq.ContextTerminated):
        zmq.proxy(inlet, outlet)


def _bind(socket: zmq.Socket[bytes], endpoint: str) -> None:
    try:
        socket.bind(endpoint)
    except zmq.ZMQError as error:
        raise InputError(f"cannot listen on {endpoint}: {error}; choose another") from error


@contextmanager
def hub(local: Address, listen: Address | None = None) -> Iterator[None]:
    """Forward, in a thread that runs no Python, for as long as the block lasts."""
    with ExitStack() as stack:
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        stack.callback(context.term)
        with ExitStack() as until_forwarding:
            inlet = until_forwarding.enter_context(open_socket(context, zmq.SUB))
            outlet = until_forwarding.enter_context(open_socket(context, zmq.PUB))
            inlet.subscribe(b"")
            _bind(inlet, local.publish)
            _bind(outlet, local.subscribe)
            if listen and listen.keys:
                from zmq.auth.thread import ThreadAuthenticator

                from postcard.bus.curve import secure_hub

                # Options apply to later binds only, so the local endpoints stay in the clear.
                secure_hub(inlet, listen.keys)
                secure_hub(outlet, listen.keys)
                authenticator = ThreadAuthenticator(context)
                authenticator.start()
                stack.callback(authenticator.stop)
                authenticator.configure_curve(location=listen.keys)
            if listen:
                _bind(inlet, listen.publish)
                _bind(outlet, listen.subscribe)
            until_forwarding.pop_all()
        threading.Thread(target=_forward, args=(inlet, outlet), daemon=True).start()
        yield
