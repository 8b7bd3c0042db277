"""Joining a DDS domain, and reading ROS 2's topics from it without ROS."""

import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from xml.sax.saxutils import quoteattr

from postcard.errors import InputError, require
from postcard_drivers.ros import KNOWN_TYPES, typestore

LOOPBACK = "lo"
_HOST_PARTICIPANTS = 64
_LOOKUP_NS = 10**9
_domains: dict[int, Any] = {}


def join(domain: int, interface: str, peers: tuple[str, ...] = ()) -> Any:
    """A participant that uses one network interface. On loopback it uses no multicast."""
    dds, core = require("cyclonedds.domain", "dds"), require("cyclonedds.core", "dds")
    confined = interface == LOOPBACK
    hosts = "".join(
        f"<Peer address={quoteattr(host)}/>" for host in peers or ["127.0.0.1"] * confined
    )
    config = (
        "<CycloneDDS><Domain id='any'><General>"
        f"<Interfaces><NetworkInterface name={quoteattr(interface)}/></Interfaces>"
        f"<AllowMulticast>{'false' if confined else 'default'}</AllowMulticast></General>"
        "<Discovery><ParticipantIndex>auto</ParticipantIndex>"
        f"<MaxAutoParticipantIndex>{_HOST_PARTICIPANTS}</MaxAutoParticipantIndex>"
        f"<Peers>{hosts}</Peers></Discovery>"
        "<Internal><SocketReceiveBufferSize max='16MB'/></Internal></Domain></CycloneDDS>"
    )
    before = _descriptors()
    try:
        if domain not in _domains:  # a process can configure each domain only once
            _domains[domain] = dds.Domain(domain, config)
        participant = dds.DomainParticipant(domain)
    except core.DDSException as error:
        raise InputError(
            f"cannot join DDS domain {domain} on {interface}; check that the interface is up"
        ) from error
    if confined:
        _confine(_descriptors() - before)
    return participant


def _descriptors() -> set[int]:
    return {int(path.name) for path in Path("/proc/self/fd").iterdir() if path.exists()}


def _confine(descriptors: set[int]) -> None:
    """Cyclone listens on every interface, whichever it is told to use."""
    for descriptor in descriptors:
        with suppress(OSError), socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_DGRAM) as own:
            if own.getsockopt(socket.SOL_SOCKET, socket.SO_TYPE) == socket.SOCK_DGRAM:
                own.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, LOOPBACK.encode())


class Subscriptions:
    """Reads named topics with whatever type and reliability their publishers turn out to have."""

    def __init__(self, participant: Any, depths: dict[str, int], reliable: bool | None) -> None:
        from cyclonedds import builtin, core

        self.seen: dict[str, str] = {}
        """Every topic found so far, with its type."""
        self._participant, self._depths, self._reliable = participant, depths, reliable
        self._readers: dict[str, tuple[tuple[str, bool], Any, Any]] = {}
        self._waitset = core.WaitSet(participant)
        self._publications = builtin.BuiltinDataReader(
            participant, builtin.BuiltinTopicDcpsPublication
        )
        self._discovery = self._watch(self._publications)

    def _watch(self, reader: Any) -> Any:
        from cyclonedds.core import InstanceState, ReadCondition, SampleState, ViewState

        condition = ReadCondition(reader, SampleState.Any | ViewState.Any | InstanceState.Any)
        self._waitset.attach(condition)
        return condition

    def take(self, wait_s: float) -> Iterator[tuple[str, str, bytes]]:
        """The topic, type and serialised bytes of what has come, in the order of `depths`."""
        self._waitset.wait(int(wait_s * 1e9))
        for publication in self._publications.take(256):
            if publication.sample_info.valid_data and publication.topic_name.startswith("rt/"):
                self._discover(publication)
        for topic, depth in self._depths.items():
            if topic in self._readers:
                (kind, _), reader, _ = self._readers[topic]
                samples = (each for each in reader.take(depth) if each.sample_info.valid_data)
                yield from ((topic, kind, sample.serialised) for sample in samples)

    def _discover(self, publication: Any) -> None:
        from cyclonedds import qos, sub, topic

        name = publication.topic_name.removeprefix("rt")
        kind = publication.type_name.replace("::dds_::", "/").replace("::", "/").removesuffix("_")
        self.seen[name] = kind
        policy = qos.Policy.Reliability
        offered = publication.qos[policy] != policy.BestEffort
        reliable = offered if self._reliable is None else self._reliable
        previous = self._readers.get(name)
        if name not in self._depths or (previous and previous[0] == (kind, reliable)):
            return
        if kind not in KNOWN_TYPES:
            raise InputError(f"{name} carries {kind}, which Postcard does not read; name another")
        if previous:
            self._waitset.detach(previous[2])
        wanted = qos.Qos(
            policy.Reliable(0) if reliable else policy.BestEffort,
            qos.Policy.History.KeepLast(self._depths[name]),
            qos.Policy.DataRepresentation(use_cdrv0_representation=True),
        )
        matching = _matching_type(self._participant, publication, kind)
        channel = topic.Topic(self._participant, publication.topic_name, matching)
        reader = sub.DataReader(self._participant, channel, wanted)
        self._readers[name] = ((kind, reliable), reader, self._watch(reader))


def _matching_type(participant: Any, publication: Any, kind: str) -> Any:
    """The publisher's own type if it will tell, or else ROS's. Its samples stay as bytes.

    Cyclone's own decoder would make a Python integer of every byte of an image.
    """
    from cyclonedds.core import DDSException
    from cyclonedds.dynamic import get_types_for_typeid

    matching = _standard_type(kind)
    if publication.type_id is not None:
        with suppress(DDSException):
            matching, _ = get_types_for_typeid(participant, publication.type_id, _LOOKUP_NS)
    matching.deserialize = staticmethod(lambda data, **_: SimpleNamespace(serialised=data))
    return matching


def _standard_type(kind: str) -> Any:
    from cyclonedds.idl import make_idl_struct, types

    def member(node: Any, detail: Any) -> Any:
        if node.name == "NAME":
            return _standard_type(detail)
        if node.name == "BASE":
            return {"string": str, "bool": bool}.get(detail[0]) or getattr(types, detail[0])
        element = member(*detail[0])
        return types.array[element, detail[1]] if node.name == "ARRAY" else types.sequence[element]

    package, _, name = kind.split("/")
    members = {field: member(*shape) for field, shape in typestore(False).fielddefs[kind][1]}
    return make_idl_struct(name, f"{package}::msg::dds_::{name}_", members)
