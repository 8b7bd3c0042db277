"""The files of one pass as they are gathered, and the bytes still free."""

from dataclasses import dataclass, field

import numpy as np

from postcard import imaging, ladder
from postcard.bus.messages import Choice, Overhead, Reason
from postcard.downlink.manifest import NOTE_RUNS, Note, note_bytes, row_bytes
from postcard.downlink.products import Picture, Size
from postcard.ladder import Rung
from postcard.science.attributes import Attributes
from postcard.store.catalogue import Catalogue


@dataclass(frozen=True)
class Parcel:
    """A file, the stored frame that it shows if any, and its whole cost on the link."""

    name: str
    data: bytes
    cost_bytes: int
    source: int | None = None


@dataclass
class Cargo:
    """`told` holds the rows already in this pass's manifest; any other frame brings its own."""

    catalogue: Catalogue
    overhead: Overhead
    rungs: tuple[Rung, ...]
    told: Attributes
    horizon: int
    free_bytes: int
    parcels: list[Parcel] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def picture(self, frame: int, source: int, size: Size) -> Parcel:
        """Encode the stored frame `source`, which is `frame` or its partner."""
        image = self.catalogue.files.image(source)
        if size == "full":
            suffix, data = ladder.original(image)
        else:
            suffix = ladder.SUFFIXES[self.rungs[size].codec]
            data = ladder.encode(imaging.decode(image), self.rungs[size])
        name = Picture(frame, size, suffix, partner=source != frame).name
        cost = self.overhead.cost(name, len(data))
        if source == frame:
            cost += int(self.manifest_costs(np.array([frame]), [self.source_name(frame)])[0])
        return Parcel(name, data, cost, source)

    def source_name(self, frame: int) -> str:
        return str(self.catalogue.value("SELECT name FROM frames WHERE frame = ?", frame))

    def manifest_costs(self, frames: np.ndarray, names: list[str]) -> np.ndarray:
        """What each frame's note, and its row if needed, would add to the manifest's cost."""
        added = note_bytes(names, self.horizon)
        added += ~np.isin(frames, self.told.frame) * row_bytes(self.told.descriptor.shape[1])
        overhead = self.overhead
        packet_headers = -(-added * overhead.packet_bytes // overhead.segment_bytes)
        return np.asarray(added + packet_headers)

    def add(self, parcel: Parcel) -> None:
        self.parcels.append(parcel)
        self.free_bytes = max(self.free_bytes - parcel.cost_bytes, 0)

    def add_picture(
        self,
        parcel: Parcel,
        frame: int,
        reason: Reason,
        gain_nats: float = 0.0,
        stands_for: list[tuple[int, int]] | None = None,
    ) -> None:
        self.add(parcel)
        stretches = stands_for or []
        self.choices.append(Choice(frame, parcel.name, reason, gain_nats, stretches))
        if parcel.source == frame:
            count = sum(last - first + 1 for first, last in stretches)
            longest = sorted(sorted(stretches, key=lambda run: run[0] - run[1])[:NOTE_RUNS])
            note = Note(frame, self.source_name(frame), reason, gain_nats, count, longest)
            self.notes.append(note)
