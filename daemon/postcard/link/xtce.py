"""The XTCE 1.2 dictionary of telemetry and commands, made from the codec's own layouts."""

import inspect
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, indent, tostring

import msgspec

from postcard.bus.events import EventCode
from postcard.link.layout import Field, fields
from postcard.link.packets import CRC_BYTES, DOWN_OVERHEAD_BYTES, HEADER, TAG_BYTES, Apid
from postcard.link.telecommands import COMMANDS, Envelope
from postcard.link.telemetry import TELEMETRY, EventReport

NAMESPACE = "http://www.omg.org/spec/XTCE/20180204"
_ROOT = "CCSDSPacket"
_HEADER_BITS = {
    "version": 3,
    "type": 1,
    "secondary_header": 1,
    "apid": 11,
    "sequence_flags": 2,
    "sequence_count": 14,
    "length": 16,
    "pass_stamp": 16,
}
_UNITS = {"_s": "s", "_m": "m", "_bytes": "B", "lat": "deg", "lon": "deg"}
_SIGNING = (
    "Before a command is sent, its length, sequence count, signature (the first 16 bytes of the "
    "HMAC-SHA-256 of all before it) and CRC-16/CCITT-FALSE must be filled in."
)

Role = str
"""Parameter or Argument: XTCE spells the same types once for telemetry and once for commands."""


def _node(tag: str, *children: Element, text: str | None = None, **attributes: object) -> Element:
    element = Element(tag, {key: str(value) for key, value in attributes.items()})
    element.text = text
    element.extend(children)
    return element


def _description(kind: type) -> list[Element]:
    return [_node("LongDescription", text=inspect.cleandoc(kind.__doc__ or ""))]


def _integer(name: str, role: Role, bits: int, signed: bool = False, *units: Element) -> Element:
    encoding = "twosComplement" if signed else "unsigned"
    return _node(
        f"Integer{role}Type",
        *units,
        _node("IntegerDataEncoding", sizeInBits=bits, encoding=encoding),
        name=name,
        signed=str(signed).lower(),
        sizeInBits=64 if bits > 16 else 32,
    )


def _enumerated(name: str, role: Role, bits: int, labels: Iterable[tuple[int, object]]) -> Element:
    values = (_node("Enumeration", value=value, label=label) for value, label in labels)
    encoding = _node("IntegerDataEncoding", sizeInBits=bits, encoding="unsigned")
    return _node(f"Enumerated{role}Type", encoding, _node("EnumerationList", *values), name=name)


def _sized_by(length: str, role: Role, extra_bytes: int = 0) -> Element:
    reference = _node(f"{role}InstanceRef", text=None, **{f"{role.lower()}Ref": length})
    scale = _node("LinearAdjustment", slope=8, intercept=8 * extra_bytes)
    return _node("DynamicValue", reference, scale)


def _binary(name: str, role: Role, size: Element) -> Element:
    encoding = _node("BinaryDataEncoding", _node("SizeInBits", size))
    return _node(f"Binary{role}Type", encoding, name=name)


def _types(field: Field, name: str, role: Role, length: str) -> Iterator[Element]:
    """A field's type, after that of its length if it has one."""
    unit = next((unit for end, unit in _UNITS.items() if field.name.endswith(end)), None)
    units = [_node("UnitSet", _node("Unit", text=unit))] if unit else []
    if field.kind == "integer":
        yield _integer(name, role, field.bits, field.code.islower(), *units)
    elif field.kind == "float":
        encoding = _node("FloatDataEncoding", sizeInBits=field.bits, encoding="IEEE754_1985")
        yield _node(f"Float{role}Type", *units, encoding, name=name, sizeInBits=field.bits)
    elif field.choices:
        yield _enumerated(name, role, field.bits, field.choices)
    else:
        yield _integer(f"{name}_length", role, field.bits)
        if field.kind == "bytes":
            yield _binary(name, role, _sized_by(length, role))
        else:
            longest = 8 * min(2**field.bits - 1, 65535)
            size = _node("Variable", _sized_by(length, role), maxSizeInBits=longest)
            encoding = _node("StringDataEncoding", size, encoding="UTF-8")
            yield _node(f"String{role}Type", encoding, name=name)


def _record_types(kind: type[msgspec.Struct], role: Role) -> list[Element]:
    types = []
    for field in fields(kind):
        name = f"{kind.__name__}_{field.name}"
        length = f"{name if role == 'Parameter' else field.name}_length"
        if (kind, field.name) == (EventReport, "code"):
            codes = [(code.value, code.name) for code in EventCode]
            types.append(_enumerated(name, role, field.bits, codes))
        else:
            types += _types(field, name, role, length)
    return types


def _names(types: Iterable[Element]) -> list[str]:
    return [element.attrib["name"] for element in types]


def _parameter_entries(names: Iterable[str]) -> Element:
    return _node("EntryList", *(_node("ParameterRefEntry", parameterRef=name) for name in names))


def _container(name: str, apid: int, types: list[Element], *description: Element) -> Element:
    test = _node("Comparison", parameterRef="apid", value=int(apid), useCalibratedValue="false")
    base = _node("BaseContainer", _node("RestrictionCriteria", test), containerRef=_ROOT)
    entries = _parameter_entries([*_names(types), "crc"])
    return _node("SequenceContainer", *description, entries, base, name=name)


def _telemetry() -> Element:
    role = "Parameter"
    types = [_integer(name, role, bits) for name, bits in _HEADER_BITS.items()]
    root = _node(
        "SequenceContainer", _parameter_entries(_names(types)), name=_ROOT, abstract="true"
    )
    pdu = _binary(
        "cfdp_pdu", role, _sized_by("length", role, HEADER.size + 1 - DOWN_OVERHEAD_BYTES)
    )
    containers = [root, _container("Cfdp", Apid.FILES, [pdu])]
    types += [pdu, _integer("crc", role, 8 * CRC_BYTES)]
    for apid, kind in TELEMETRY.items():
        own = _record_types(kind, role)
        containers.append(_container(kind.__name__, apid, own, *_description(kind)))
        types += own
    parameters = (_node("Parameter", name=name, parameterTypeRef=name) for name in _names(types))
    return _node(
        "TelemetryMetaData",
        _node("ParameterTypeSet", *types),
        _node("ParameterSet", *parameters),
        _node("ContainerSet", *containers),
    )


def _fixed(name: str, value: int, size_bytes: int) -> Element:
    digits = value.to_bytes(size_bytes, "big").hex()
    return _node("FixedValueEntry", name=name, binaryValue=digits, sizeInBits=8 * size_bytes)


def _command(opcode: int, kind: type, envelope: list[Element], own: list[Element]) -> Element:
    names = [(name.partition("_")[2], name) for name in _names(envelope + own)]
    arguments = (_node("Argument", name=short, argumentTypeRef=name) for short, name in names)
    entries = [_node("ArgumentRefEntry", argumentRef=short) for short, _ in names]
    entry_list = _node(
        "EntryList",
        _fixed("identity", 0x1000 | Apid.COMMAND, 2),
        _fixed("sequence", 0xC000, 2),
        _fixed("length", 0, 2),
        *entries[: len(envelope)],
        _fixed("opcode", opcode, 1),
        *entries[len(envelope) :],
        _fixed("signature", 0, TAG_BYTES),
        _fixed("crc", 0, CRC_BYTES),
    )
    return _node(
        "MetaCommand",
        *_description(kind),
        _node("ArgumentList", *arguments),
        _node("CommandContainer", entry_list, name=f"{kind.__name__}Packet"),
        name=kind.__name__,
    )


def _commands() -> Element:
    envelope = _record_types(Envelope, "Argument")
    types, commands = list(envelope), []
    for opcode, kind in COMMANDS.items():
        own = _record_types(kind, "Argument")
        commands.append(_command(opcode, kind, envelope, own))
        types += own
    return _node(
        "CommandMetaData", _node("ArgumentTypeSet", *types), _node("MetaCommandSet", *commands)
    )


def dictionary() -> bytes:
    """The XML document."""
    about = _node("LongDescription", text=_SIGNING)
    system = _node(
        "SpaceSystem", about, _telemetry(), _commands(), name="Postcard", xmlns=NAMESPACE
    )
    indent(system)
    document: bytes = tostring(system, "UTF-8", xml_declaration=True)
    return document + b"\n"
