"""Files from outbox to ground folder, acknowledged, beside cfdp-py at both ends."""

import random
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, one_core, race, speedup
from benchmarks.link_peer import peer_transfer
from benchmarks.link_rig import Rig
from postcard.link.packets import DOWN_OVERHEAD_BYTES
from postcard.link.settings import LinkSettings
from postcard.units import format_size


def _compare(root: Path, count: int, size_bytes: int) -> Row:
    files = {
        f"f{index}-0.jpg": random.Random(index).randbytes(size_bytes) for index in range(count)
    }
    settings = LinkSettings()
    rig = Rig(root, settings, lambda request: files if request.pass_number % 2 == 0 else {})
    (root / "source").mkdir()

    def ours() -> None:
        rig.arrived.clear()
        rig.sent.clear()
        rig.run_pass(2 * count * size_bytes)
        for name, (data, _) in rig.arrived.items():
            (rig.ground / name).write_bytes(data)
        rig.run_pass(10_000)  # takes the acknowledgements, and closes the transactions
        assert len(rig.arrived) == count and rig.radio.health().in_flight == 0

    def peer() -> None:
        shutil.rmtree(root / "target", ignore_errors=True)
        for name, data in files.items():
            (root / "source" / name).write_bytes(data)
        pdu_bytes = settings.packet_size - DOWN_OVERHEAD_BYTES
        peer_transfer(root / "source", root / "target", list(files), pdu_bytes)

    ours_s, peer_s = race(ours, peer)
    assert all((root / "target" / name).read_bytes() == data for name, data in files.items())
    rig.close()
    work = f"Transfer {count} × {format_size(size_bytes)} in 1 kB packets, link state synced"
    return speedup(work, "cfdp-py, with no packets and no durable state", ours_s, peer_s, 2)


def rows() -> Iterator[Row]:
    with one_core():
        for count, size_bytes in ((4, 10_000), (100, 10_000), (1, 5_000_000)):
            with tempfile.TemporaryDirectory() as folder:
                yield _compare(Path(folder), count, size_bytes)
