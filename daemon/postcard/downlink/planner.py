"""One pass's plan: attributes, the ground's requests, then files and frames by priority."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from postcard.bus.messages import PlanRequest
from postcard.config import SchedulerSettings
from postcard.downlink import backlog
from postcard.downlink.cargo import Cargo, Parcel
from postcard.downlink.manifest import Manifest, encode_manifest
from postcard.downlink.picking import Chooser, Picker
from postcard.downlink.products import instrument_name, manifest_name
from postcard.errors import InputError
from postcard.science.model import Model
from postcard.store.catalogue import Catalogue
from postcard.store.rows import Rows, read_rows

MAX_CANDIDATES = 100_000
_RECENT_FRAMES = 5000
_RECENT_SENT = 500


@dataclass(frozen=True)
class Draft:
    """A plan not yet committed. `requests` and `instruments` are those that it has dealt with."""

    cargo: Cargo
    manifest: Manifest | None
    requests: list[int]
    instruments: list[str]
    information_nats: float
    frames_waiting: bool

    @cached_property
    def files(self) -> dict[str, bytes]:
        """By name, in sending order."""
        files = {parcel.name: parcel.data for parcel in self.cargo.parcels}
        if self.manifest is None:
            return files
        return {manifest_name(self.manifest.pass_number): encode_manifest(self.manifest)} | files


@dataclass(frozen=True)
class Planner:
    catalogue: Catalogue
    model: Model
    settings: SchedulerSettings
    choose: Chooser
    partner_of: Callable[[int], int | None]

    def draft(self, request: PlanRequest, horizon: int, interrupted: Callable[[], bool]) -> Draft:
        catalogue, overhead = self.catalogue, request.overhead
        share = min(int(self.settings.attribute_share * request.pass_bytes), request.free_bytes)
        telling = backlog.tell(catalogue, self.model, request.pass_number, horizon, share, overhead)
        # The notes may take the manifest into one more packet than their own bytes pay for.
        free_bytes = max(request.free_bytes - telling.cost_bytes - overhead.packet_bytes, 0)
        told = telling.manifest.rows
        cargo = Cargo(catalogue, overhead, self.settings.ladder, told, horizon, free_bytes)

        requests = self._add_requests(cargo, request)
        picker = Picker(
            cargo, self._window(horizon), self.settings, self.choose, self.partner_of, interrupted
        )
        instruments = self._add_by_priority(picker, request)

        manifest = self._with_notes(telling.manifest, cargo)
        worth_sending = len(manifest.rows) and telling.cost_bytes <= request.free_bytes
        return Draft(
            cargo,
            manifest if worth_sending else None,
            requests,
            instruments,
            picker.information_nats,
            picker.waiting,
        )

    def _window(self, horizon: int) -> Rows:
        """What can be sent and, as context, recent frames and the latest that the ground has.

        The bounds keep planning time flat however long the mission.
        """
        latest = "SELECT frame FROM (SELECT frame FROM frames {} ORDER BY frame DESC LIMIT {})"
        parts = (
            latest.format("WHERE disk_bytes > 0 AND delivery = 0 AND frame <= ?1", MAX_CANDIDATES),
            latest.format("WHERE frame <= ?1", _RECENT_FRAMES),
            latest.format("WHERE delivery > 0 AND frame <= ?1", _RECENT_SENT),
        )
        where = f"frame IN ({' UNION ALL '.join(parts)}) AND NOT partner AND fault = 0"
        return read_rows(self.catalogue, self.model.id, len(self.model.columns), where, horizon)

    def _add_requests(self, cargo: Cargo, request: PlanRequest) -> list[int]:
        done = []
        query = "SELECT id, frame, source, full FROM requests ORDER BY id"
        for number, frame, source, full in self.catalogue.db.execute(query).fetchall():
            if not cargo.free_bytes:
                break
            try:
                parcel = cargo.picture(frame, source, "full" if full else 0)
            except InputError:
                done.append(number)
                continue
            if self._in_outbox(parcel.name):
                done.append(number)
            elif _admits(cargo, parcel.cost_bytes, request):
                cargo.add_picture(parcel, frame, "requested" if source == frame else "partner")
                done.append(number)
        return done

    def _add_by_priority(self, picker: Picker, request: PlanRequest) -> list[str]:
        """A file goes after the frames of higher bins and before those of its own."""
        cargo, taken, level = picker.cargo, [], None
        for name, priority, size_bytes in self.catalogue.db.execute(
            "SELECT name, priority, size_bytes FROM instrument_files WHERE NOT planned"
            " ORDER BY priority DESC, rowid"
        ).fetchall():
            if priority != level:
                picker.fill(above_priority=priority)
                level = priority
            path, sent_name = self.catalogue.state.queue / name, instrument_name(name)
            cost = cargo.overhead.cost(sent_name, size_bytes)
            if not path.exists():
                taken.append(name)
            elif not self._in_outbox(sent_name) and _admits(cargo, cost, request):
                cargo.add(Parcel(sent_name, path.read_bytes(), cost))
                taken.append(name)
        picker.fill()
        return taken

    def _in_outbox(self, name: str) -> bool:
        return (self.catalogue.state.outbox / name).exists()

    def _with_notes(self, manifest: Manifest, cargo: Cargo) -> Manifest:
        frames = {*manifest.rows.frame.tolist(), *(note.frame for note in cargo.notes)}
        if len(frames) > len(manifest.rows):
            rows = backlog.read_frames(self.catalogue, self.model, sorted(frames))
            manifest = replace(manifest, rows=rows)
        return replace(manifest, notes=cargo.notes)


def _admits(cargo: Cargo, cost_bytes: int, request: PlanRequest) -> bool:
    """A file waits for a pass with room; one that might never find it starts now and runs over."""
    too_big_to_wait = 2 * cost_bytes > request.pass_bytes
    return cost_bytes <= cargo.free_bytes or (too_big_to_wait and cargo.free_bytes > 0)
