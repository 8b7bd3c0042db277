"""The frames that the page shows: what came over the link, or a recording before flight."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from postcard.imaging import Image
from postcard_ground.merging import Survey

if TYPE_CHECKING:
    from postcard_ground.archive import Archive


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The holdings at one revision. Arrays and `files` follow the survey's rows.

    `picture` is 0 where there is none, and changes when a better one arrives. `keys` gives each
    pictured row the lasting name that its labels are kept under. `labels` came with the frames.
    """

    revision: str
    survey: Survey
    picture: NDArray[np.int32]
    files: list[str]
    keys: Mapping[int, str]
    labels: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    recording: bool = False
    warning: str = ""


class Holdings(Protocol):
    title: str

    def revision(self) -> str:
        """Changes whenever the snapshot would."""

    def snapshot(self) -> Snapshot: ...

    def image(self, snapshot: Snapshot, row: int) -> Image | None: ...


class Received:
    """An archive's frames."""

    def __init__(self, archive: "Archive") -> None:
        self.archive = archive
        self.title = archive.folder.resolve().name

    def revision(self) -> str:
        return "{}.{}".format(*self.archive.revision())

    def snapshot(self) -> Snapshot:
        with self.archive.unchanging():
            revision, survey = self.revision(), self.archive.survey()
            pictures, manifests = self.archive.pictures(), self.archive.manifests()
        frame = survey.attributes.frame
        versions, files, keys = np.zeros(len(frame), np.int32), [""] * len(frame), {}
        for number, arrival in pictures.items():
            row = int(np.searchsorted(frame, number))
            versions[row], files[row], keys[row] = arrival.id, arrival.path, str(number)
        flying = manifests[-1].rows.model_id if manifests else survey.model.id
        warning = (
            f"The rover flies model {flying}, of which this station has no copy, so estimates go "
            "by position alone. Start the station with --model and that model's file."
        )
        warning = "" if flying == survey.model.id else warning
        return Snapshot(revision, survey, versions, files, keys, warning=warning)

    def image(self, snapshot: Snapshot, row: int) -> Image | None:
        data = self.archive.data(int(snapshot.picture[row]))
        return Image(data) if data else None
