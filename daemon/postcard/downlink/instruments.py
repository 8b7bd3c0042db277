"""The queue of other instruments' files."""

import zlib

from postcard.bus.messages import QueueFile
from postcard.durable import write_durably
from postcard.errors import InputError
from postcard.store.catalogue import Catalogue
from postcard.units import format_size

MAX_FILE_BYTES = 64_000_000
MAX_QUEUED_FILES = 10_000


def queue_file(catalogue: Catalogue, file: QueueFile, allowance_bytes: int) -> None:
    """Durable on return. A repeat is ignored; new content replaces what waits under that name."""
    crc = zlib.crc32(file.payload)
    if catalogue.value("SELECT crc FROM instrument_files WHERE name = ?", file.name) == crc:
        return
    count, queued_bytes = catalogue.db.execute(
        "SELECT count(*), total(size_bytes) FROM instrument_files WHERE NOT planned"
    ).fetchone()
    if len(file.payload) > MAX_FILE_BYTES:
        raise InputError(f"{file.name} is over {format_size(MAX_FILE_BYTES)}; split it")
    if count >= MAX_QUEUED_FILES or queued_bytes + len(file.payload) > allowance_bytes:
        raise InputError(
            f"{file.name}: {count} files of {format_size(queued_bytes)} already wait, and "
            f"{format_size(allowance_bytes)} may; try again after a pass"
        )
    write_durably(catalogue.state.queue / file.name, file.payload)
    catalogue.db.execute(
        "REPLACE INTO instrument_files VALUES (?, ?, ?, ?, 0)",
        (file.name, file.priority, len(file.payload), crc),
    )
