"""A camera's side of the frame stream: numbering, flow control and resending."""

import time
from collections import deque

from msgspec.structs import replace

from postcard.bus.client import Node, printable, random_id
from postcard.bus.messages import Dropped, Frame, Message, Probe, Receipt
from postcard.bus.wire import MAX_PAYLOAD_BYTES
from postcard.capture import Capture, Unreadable

WINDOW_FRAMES = 64
WINDOW_BYTES = 32_000_000
_PROBE_S = 0.5


class FramePublisher:
    """Holds each frame until the catalogue's receipt covers it.

    While `full`, a live source goes on publishing and its frames are counted as dropped; any other
    waits. The node must be subscribed to this camera's Receipts, and `handle` must be given
    whatever `node.receive` returns, None included, at least once a second.
    """

    def __init__(self, node: Node, camera: str, boot: int | None = None) -> None:
        self._node = node
        self._camera = camera
        self._boot = random_id() if boot is None else boot
        self._window: deque[Frame | Dropped] = deque()
        self._window_bytes = 0
        self._overrun = 0
        self._token: int | None = None
        self._sent_at_probe = 0
        self._next_probe = time.monotonic() + _PROBE_S
        self.sequence = 0
        """The next frame's number, not counting an overrun that is still growing."""

    @property
    def full(self) -> bool:
        return len(self._window) >= WINDOW_FRAMES or self._window_bytes >= WINDOW_BYTES

    @property
    def settled(self) -> bool:
        """Whether everything published has a receipt."""
        return not self._window

    def publish(self, item: Capture | Unreadable) -> None:
        if self.full:
            self._overrun += 1
        elif isinstance(item, Unreadable):
            self._append(self._dropped(f"{item.name}: {item.cause}"))
        elif len(item.image.data) > MAX_PAYLOAD_BYTES:
            self._append(replace(self._dropped(f"{item.name}: over 128 MB"), reason="oversize"))
        else:
            frame = Frame(
                camera=self._camera,
                boot=self._boot,
                sequence=self.sequence,
                encoding=item.image.encoding,
                width=item.image.width,
                height=item.image.height,
                time_s=item.time_s,
                pose=item.pose,
                name=printable(item.name),
                payload=item.image.data,
            )
            self._append(frame)

    def handle(self, message: Message | None) -> None:
        """Take in a receipt, and ask for one when the catalogue has been silent."""
        if receipt := self._ours(message):
            self._acknowledge(receipt)
        if self._window and time.monotonic() >= self._next_probe:
            self._probe()

    def resume(self) -> int:
        """Continue a boot where the catalogue left it. Returns the frames to skip."""
        self.sequence = self._ask(last=False).next_sequence
        return self.sequence

    def wait_for_room(self) -> None:
        while self.full:
            self.handle(self._node.receive(_PROBE_S))

    def finish(self) -> None:
        """Wait until every frame has a receipt, then tell the catalogue that no more will come."""
        while self._window:
            self.handle(self._node.receive(_PROBE_S))
        self._ask(last=True)

    def _ours(self, message: Message | None) -> Receipt | None:
        if not isinstance(message, Receipt):
            return None
        return message if (message.camera, message.boot) == (self._camera, self._boot) else None

    def _ask(self, last: bool) -> Receipt:
        self._token = None
        while True:
            self._probe(last)
            while (message := self._node.receive(self._next_probe - time.monotonic())) is not None:
                if (receipt := self._ours(message)) and receipt.token == self._token:
                    self._token = None
                    return receipt

    def _dropped(self, detail: str) -> Dropped:
        return Dropped(
            camera=self._camera,
            boot=self._boot,
            sequence=self.sequence,
            reason="corrupt",
            detail=printable(detail),
        )

    def _append(self, entry: Frame | Dropped) -> None:
        if not self._window:
            self._next_probe = time.monotonic() + _PROBE_S
        self._window.append(entry)
        if isinstance(entry, Frame):
            self._window_bytes += len(entry.payload)
        self.sequence += entry.count if isinstance(entry, Dropped) else 1
        self._send(entry)

    def _send(self, entry: Frame | Dropped) -> None:
        self._node.publish(replace(entry, resend_from=self._window[0].sequence))

    def _probe(self, last: bool = False) -> None:
        if self._token is None:  # kept until answered, or a slow catalogue could never match it
            self._token, self._sent_at_probe = random_id(), self.sequence
        self._next_probe = time.monotonic() + _PROBE_S
        probe = Probe(
            camera=self._camera,
            boot=self._boot,
            sequence=self.sequence,
            resend_from=self._window[0].sequence if self._window else self.sequence,
            token=self._token,
            last=last,
        )
        self._node.publish(probe)

    def _acknowledge(self, receipt: Receipt) -> None:
        while self._window and self._window[0].sequence < receipt.next_sequence:
            entry = self._window.popleft()
            if isinstance(entry, Frame):
                self._window_bytes -= len(entry.payload)
            self._next_probe = time.monotonic() + _PROBE_S
        # The bus keeps order, so what was sent before the probe and is still missing was lost.
        if receipt.token is not None and receipt.token == self._token:
            self._token = None
            if receipt.next_sequence < self._sent_at_probe:
                for entry in self._window:
                    self._send(entry)
        if self._overrun and not self.full:
            count, self._overrun = self._overrun, 0
            self._append(replace(self._dropped(""), reason="overrun", count=count))
