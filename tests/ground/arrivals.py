"""Files as a rover would send them."""

from contextlib import closing

import numpy as np

from postcard import ladder
from postcard.downlink.manifest import Manifest, Note, encode_manifest
from postcard.models.files import load_model
from postcard.science.attributes import Attributes
from postcard_ground.archive import Archive
from tests.rig import ground_picture

MARKUP = "<img src=x onerror=alert(1)><b>x"
PICTURED = (3, 17, 30)
FRAMES = 40


def manifest(pass_number, frames, stored, *, model=None, level=None, east_m=0.0, notes=()):
    """Frames 2 m apart. Each descriptor is `level`, or else follows the frame number."""
    model, frame = model or load_model(), np.array(frames, np.int64)
    waves = np.rint(40 * np.sin(np.outer(frame, 1 + np.arange(len(model.columns))) / 9))
    rows = Attributes(
        frame,
        0 * frame,
        1000 + frame,
        time_s=10.0 * frame,
        distance_m=2.0 * frame,
        x_m=2.0 * frame + east_m,
        y_m=0.0 * frame,
        quality=np.ones(len(frame)),
        descriptor=waves if level is None else np.full_like(waves, level),
        model_id=model.id,
    )
    return encode_manifest(Manifest(pass_number, ["navcam"], stored, rows, list(notes)))


def picture(frame, rung=ladder.STANDARD):
    return ladder.encode(ground_picture(frame), rung)


def fill(folder):
    """One pass of three pictures, one of which has markup for a name."""
    names = "3.jpg", MARKUP, "=1+1"
    notes = [
        Note(frame, name, "informative", 0.5, 5, [(frame - 2, frame + 2)])
        for frame, name in zip(PICTURED, names, strict=True)
    ]
    with closing(Archive(folder)) as archive:
        archive.add_file("m0", manifest(0, range(FRAMES), [(0, FRAMES - 1)], notes=notes), 0)
        for frame in PICTURED:
            archive.add_file(f"f{frame}-0.jpg", picture(frame), 0)
    return folder


def write_traverse(folder, count=12, index="file,distance_m\n{rows}"):
    folder.mkdir()
    for frame in range(count):
        (folder / f"{frame}.jpg").write_bytes(picture(3 * frame))
    if index:
        rows = "".join(f"{frame}.jpg,{2 * frame}\n" for frame in range(count))
        (folder / "index.csv").write_text(index.format(rows=rows))
    return folder
