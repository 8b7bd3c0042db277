"""What came over the link, kept for good. docs/ground.md gives the format.

archive.db holds every file as it arrived, so one commit makes a file safe. The folders beside it
hold copies under names that suit people and other programs.
"""

import hashlib
import threading
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from postcard.attributes_csv import write_attributes
from postcard.downlink.manifest import Manifest, decode_manifest
from postcard.downlink.products import is_manifest, parse_instrument, parse_picture
from postcard.durable import write_durably
from postcard.errors import InputError
from postcard.imaging import Image, decode
from postcard.models.files import SHIPPED, load_model, model_from_bytes, model_to_bytes
from postcard.science.model import Model
from postcard_ground.holdings import Received
from postcard_ground.keeping import open_kept
from postcard_ground.merging import Survey, check_manifest, describe_alike, merge

VERSION = 1
DATABASE = "archive.db"
_SCHEMA = """
CREATE TABLE files (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, pass_number INTEGER NOT NULL, kind TEXT NOT NULL,
    path TEXT NOT NULL, size_bytes INTEGER NOT NULL, frame INTEGER, full INTEGER NOT NULL,
    width INTEGER NOT NULL, height INTEGER NOT NULL, fault TEXT NOT NULL, sha256 TEXT NOT NULL,
    data BLOB NOT NULL, UNIQUE (name, sha256));
CREATE INDEX files_of_frame ON files (frame);
CREATE TABLE models (id TEXT PRIMARY KEY, data BLOB NOT NULL)
"""
_COLUMNS = "name, pass_number, kind, path, size_bytes, frame, full, width, height, fault"

Kind = Literal["manifest", "picture", "partner", "instrument", "aside"]


@dataclass(frozen=True)
class Arrival:
    """A received file. `path` is its copy, within the folder; `fault` says why it was set aside."""

    id: int
    name: str
    pass_number: int
    kind: Kind
    path: str
    size_bytes: int
    frame: int | None = None
    full: bool = False
    width: int = 0
    height: int = 0
    fault: str = ""

    @property
    def merit(self) -> tuple[int, ...]:
        return self.full, self.width * self.height, self.size_bytes, self.id


class Archive:
    """The ground's folder. Threads may share one Archive."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "images").mkdir(parents=True, exist_ok=True)
        self._lock = threading.RLock()
        self._manifests: dict[int, Manifest] = {}
        self._db = open_kept(folder / DATABASE, _SCHEMA, VERSION)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def unchanging(self) -> AbstractContextManager[object]:
        """Within this, other threads add nothing, so that several reads agree."""
        return self._lock

    def add_model(self, model: Model) -> None:
        """Keep the ground's copy of a model that flies, which manifests name only by its id."""
        self._query("INSERT OR IGNORE INTO models VALUES (?, ?)", model.id, model_to_bytes(model))

    def model(self, model_id: str) -> Model | None:
        for (data,) in self._query("SELECT data FROM models WHERE id = ?", model_id):
            return model_from_bytes(data, f"model {model_id} in {self.folder / DATABASE}")
        return next((model for model in map(load_model, SHIPPED) if model.id == model_id), None)

    def add_file(self, name: str, data: bytes, pass_number: int) -> None:
        """Keep a file, durably. The same file again changes nothing."""
        name = name.encode(errors="replace").decode()
        digest = hashlib.sha256(data).hexdigest()
        with self._lock:
            if not self._arrivals("name = ? AND sha256 = ?", name, digest):
                arrival = self._identify(name, data, pass_number, digest)
                values = (getattr(arrival, column) for column in _COLUMNS.split(", "))
                insert = f"INSERT INTO files ({_COLUMNS}, sha256, data) VALUES (?{', ?' * 11})"
                self._query(insert, *values, digest, data)
            (kept,) = self._arrivals("name = ? AND sha256 = ?", name, digest)
            self._lay_out(kept)

    def arrivals(self) -> list[Arrival]:
        """Every received file, in order of arrival."""
        return self._arrivals("1")

    def file_names(self) -> set[str]:
        return {name for (name,) in self._query("SELECT name FROM files")}

    def data(self, arrival_id: int) -> bytes | None:
        found = self._query("SELECT data FROM files WHERE id = ?", arrival_id)
        return bytes(found[0][0]) if found else None

    def revision(self) -> tuple[int, int]:
        """Changes whenever a file or a model is added."""
        counts = "SELECT (SELECT ifnull(max(id), 0) FROM files), (SELECT count(*) FROM models)"
        files, models = self._query(counts)[0]
        return files, models

    def frames_by_pass(self) -> Mapping[int, list[int]]:
        """The frames whose pictures arrived whole in each pass, in rising order."""
        passes: dict[int, list[int]] = {}
        query = "SELECT DISTINCT pass_number, frame FROM files WHERE kind = 'picture' ORDER BY 1, 2"
        for pass_number, frame in self._query(query):
            passes.setdefault(pass_number, []).append(frame)
        return passes

    def pictures(self, kind: Kind = "picture") -> dict[int, Arrival]:
        """The best version of each received frame, or of each partner."""
        ranked = sorted(self._arrivals("kind = ?", kind), key=lambda one: (one.frame, one.merit))
        return {one.frame: one for one in ranked if one.frame is not None}

    def manifests(self) -> list[Manifest]:
        """In the order in which the rover wrote them."""
        with self._lock:
            for arrival in self._arrivals("kind = 'manifest'"):
                if arrival.id not in self._manifests:
                    self._manifests[arrival.id] = decode_manifest(self.data(arrival.id) or b"")
            return sorted(self._manifests.values(), key=lambda manifest: manifest.pass_number)

    def survey(self) -> Survey:
        """All that the manifests say, under the model of the newest."""
        manifests = self.manifests()
        ids = [manifest.rows.model_id for manifest in manifests]
        models = {model.id: model for model in map(self.model, set(ids)) if model}
        newest = (models.get(ids[-1]) if ids else None) or load_model()
        alike = {model.id for model in models.values() if describe_alike(model, newest)}
        return merge(manifests, list(self.pictures()), newest, alike)

    def export(self) -> None:
        """Write attributes.csv and report.html, and restore any missing copy of a file."""
        from postcard_ground.report import write_report  # which brings in scipy

        with self._lock:
            for arrival in self.arrivals():
                if arrival.path and not (self.folder / arrival.path).exists():
                    self._lay_out(arrival)
        snapshot = Received(self).snapshot()
        model, attributes = snapshot.survey.model, snapshot.survey.attributes
        write_attributes(self.folder / "attributes.csv", attributes, model, snapshot.files)
        write_report(self)

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(sql, values).fetchall()

    def _arrivals(self, condition: str, *values: object) -> list[Arrival]:
        query = f"SELECT id, {_COLUMNS} FROM files WHERE {condition} ORDER BY id"
        return [Arrival(*row) for row in self._query(query, *values)]

    def _identify(self, name: str, data: bytes, pass_number: int, digest: str) -> Arrival:
        known = 0, name, pass_number
        try:
            if is_manifest(name):
                check_manifest(decode_manifest(data))
                return Arrival(*known, "manifest", "", len(data))
            if picture := parse_picture(name):
                height, width = decode(Image(data)).shape[:2]
                kind: Kind = "partner" if picture.partner else "picture"
                folder = "partners" if picture.partner else "images"
                path = f"{folder}/{picture.frame:06d}.{picture.suffix}"
                full = picture.size == "full"
                return Arrival(*known, kind, path, len(data), picture.frame, full, width, height)
            if own_name := parse_instrument(name):
                prefix = f"{digest[:16]}-" if self._arrivals("name = ?", name) else ""
                return Arrival(*known, "instrument", f"instruments/{prefix}{own_name}", len(data))
            fault = "not a name that a rover gives"
        except InputError as error:
            fault = str(error)
        return Arrival(*known, "aside", f"aside/{digest[:16]}", len(data), fault=fault)

    def _lay_out(self, arrival: Arrival) -> None:
        """Write a file's copy. Of a frame's versions, only the best keeps one."""
        if not arrival.path:
            return
        versions = self._arrivals("frame = ? AND kind = ?", arrival.frame, arrival.kind)
        best = max(versions, key=lambda version: version.merit, default=arrival)
        copy = self.folder / best.path
        if best == arrival or not copy.exists():
            copy.parent.mkdir(exist_ok=True)
            write_durably(copy, self.data(best.id) or b"")
        for path in {version.path for version in versions} - {best.path}:
            (self.folder / path).unlink(missing_ok=True)
