"""The containers of ROS messages: ROS 1 bags, ROS 2 bags and MCAP files."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from postcard.errors import InputError, require

_MCAP_MAGIC = b"\x89MCAP0\r\n"
_REPAIRS = {"ros1": "rosbag reindex", "ros2": "ros2 bag reindex", "mcap": "mcap recover"}


class Topic(NamedTuple):
    name: str
    kind: str
    messages: int
    ros1: bool


def container(path: Path) -> str | None:
    """ros1, ros2 or mcap; None for anything else."""
    if path.is_dir():
        metadata = path / "metadata.yaml"
        return "ros2" if metadata.is_file() and b"rosbag2" in metadata.read_bytes() else None
    suffixes = {".bag": "ros1", ".active": "ros1", ".db3": "ros2", ".mcap": "mcap"}
    return suffixes.get(path.suffix.lower())


def is_compressed_part(path: Path) -> bool:
    """Whether this file of a ROS 2 bag can be read only as the bag's metadata says."""
    if container(path.parent) != "ros2":
        return False
    metadata = (path.parent / "metadata.yaml").read_bytes()
    return b"zstd" in metadata and os.fsencode(path.name) in metadata


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, PermissionError):
        raise
    except Exception as error:  # three readers, a database and their decompressors
        detail = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{path} is cut short or damaged ({detail}); "
            f"copy it again, or repair it with `{_REPAIRS[str(container(path))]}`"
        ) from error


def list_topics(path: Path) -> list[Topic]:
    with _explained(path):
        if container(path) == "mcap":
            return _mcap_topics(path)
        ros1 = container(path) == "ros1"
        with _rosbags_reader(path) as bag:
            return [
                Topic(each.topic, each.msgtype, each.msgcount, ros1) for each in bag.connections
            ]


def read_messages(path: Path, topics: Collection[str]) -> Iterator[tuple[str, int, bytes]]:
    """Each message's topic, time of recording in nanoseconds, and bytes."""
    with _explained(path):
        if container(path) == "mcap":
            for _, channel, message in _mcap_messages(path, topics):
                yield channel.topic, message.log_time, message.data
            return
        with _rosbags_reader(path) as bag:
            if wanted := [each for each in bag.connections if each.topic in topics]:
                for connection, time_ns, data in bag.messages(wanted):
                    yield connection.topic, time_ns, data


def _rosbags_reader(path: Path) -> Any:
    module = "rosbags.rosbag1" if container(path) == "ros1" else "rosbags.rosbag2"
    return require(module, "ros").Reader(path)


def _mcap_summary(path: Path) -> Any:
    from mcap.reader import SeekingReader

    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(_MCAP_MAGIC), 1))
        if file.read() != _MCAP_MAGIC:
            raise ValueError("it does not end as an MCAP file does")
        file.seek(0)
        return SeekingReader(file).get_summary()


def _mcap_messages(path: Path, topics: Collection[str] | None) -> Iterator[Any]:
    from mcap.reader import NonSeekingReader, SeekingReader

    summary = _mcap_summary(path)
    indexed = bool(summary and summary.chunk_indexes and summary.channels and summary.schemas)
    with path.open("rb") as file:
        # In the other order, each of these readers would hold the whole file in memory.
        reader = (SeekingReader if indexed else NonSeekingReader)(file, validate_crcs=True)
        yield from reader.iter_messages(topics, log_time_order=indexed)


def _mcap_topics(path: Path) -> list[Topic]:
    summary = _mcap_summary(path)
    if summary and summary.statistics and summary.channels and summary.schemas:
        counts = summary.statistics.channel_message_counts
        found = {at: (summary.schemas.get(c.schema_id), c) for at, c in summary.channels.items()}
    else:
        counts, found = {}, {}
        for schema, channel, _ in _mcap_messages(path, None):
            counts[channel.id] = counts.get(channel.id, 0) + 1
            found[channel.id] = schema, channel
    return [
        Topic(
            channel.topic,
            schema.name.replace("/msg/", "/").replace("/", "/msg/"),
            counts.get(at, 0),
            channel.message_encoding == "ros1",
        )
        for at, (schema, channel) in found.items()
        if schema
    ]
