"""cfdp-py as an independent CFDP entity."""

from collections.abc import Iterator
from pathlib import Path

from cfdppy import CfdpState, CfdpUserBase, PutRequest, RestrictedFilestore, mib
from cfdppy.handler import dest
from cfdppy.handler.dest import DestHandler
from cfdppy.handler.source import SourceHandler
from spacepackets.cfdp import ChecksumType, PduFactory, TransmissionMode
from spacepackets.countdown import Countdown
from spacepackets.seqcount import SeqCountProvider
from spacepackets.util import ByteFieldU8

from postcard.link.pdus import GROUND_ENTITY, ROVER_ENTITY

# In cfdp-py 0.7 all transactions share one list of gaps, through a default argument.
_Shared = dest._AckedModeParams
dest._AckedModeParams = lambda: _Shared(lost_seg_tracker=dest.LostSegmentTracker())


def _concrete(base: type, **methods: object) -> type:
    """A subclass whose abstract methods do nothing, unless given."""
    silent = dict.fromkeys(base.__abstractmethods__, lambda *_, **__: None)
    return type(base.__name__, (base,), silent | methods)


_User = _concrete(CfdpUserBase)
_Faults = _concrete(mib.DefaultFaultHandlerBase)
_Timers = _concrete(
    mib.CheckTimerProvider, provide_check_timer=lambda *_, **__: Countdown.from_seconds(1e6)
)


def _entity(own: int, other: int, folder: Path, pdu_bytes: int) -> tuple[object, ...]:
    folder.mkdir(parents=True, exist_ok=True)
    remote = mib.RemoteEntityConfig(
        entity_id=ByteFieldU8(other),
        max_file_segment_len=None,
        max_packet_len=pdu_bytes,
        closure_requested=False,
        crc_on_transmission=False,
        default_transmission_mode=TransmissionMode.ACKNOWLEDGED,
        crc_type=ChecksumType.CRC_32,
        positive_ack_timer_interval_seconds=1e6,
        nak_timer_interval_seconds=1e6,
    )
    local = mib.LocalEntityConfig(ByteFieldU8(own), mib.IndicationConfig(), _Faults())
    user = _User(RestrictedFilestore(folder))
    return local, user, mib.RemoteEntityConfigTable([remote]), _Timers()


def _output(handler: DestHandler | SourceHandler) -> Iterator[bytes]:
    while (holder := handler.get_next_packet()) is not None:
        yield bytes(holder.pdu.pack())


class PeerReceiver:
    """Writes files into a folder. cfdp-py wants a handler for each transaction at a time."""

    def __init__(self, folder: Path, pdu_bytes: int = 990) -> None:
        self._folder, self._pdu_bytes = folder, pdu_bytes
        self.handlers: dict[int, DestHandler] = {}

    def take(self, raw: bytes) -> list[bytes]:
        """Returns the replies."""
        pdu = PduFactory.from_raw(raw)
        number = pdu.transaction_seq_num.value
        if number not in self.handlers:
            entity = _entity(GROUND_ENTITY, ROVER_ENTITY, self._folder, self._pdu_bytes)
            self.handlers[number] = DestHandler(*entity)
        handler = self.handlers[number]
        handler.state_machine(pdu)
        replies = list(_output(handler))
        if replies:
            handler.state_machine()
        return replies + list(_output(handler))


def peer_transfer(source: Path, target: Path, names: list[str], pdu_bytes: int) -> None:
    """Send files from one folder to another, acknowledged, with cfdp-py at both ends."""
    entity = _entity(ROVER_ENTITY, GROUND_ENTITY, source, pdu_bytes)
    sender, receiver = SourceHandler(*entity, SeqCountProvider(32)), PeerReceiver(target, pdu_bytes)
    for name in names:
        sender.put_request(
            PutRequest(ByteFieldU8(GROUND_ENTITY), Path(name), Path(name), None, None)
        )
        replies: list[bytes] = []
        while sender.state != CfdpState.IDLE:
            sender.state_machine(PduFactory.from_raw(replies.pop(0)) if replies else None)
            for pdu in _output(sender):
                replies += receiver.take(pdu)
