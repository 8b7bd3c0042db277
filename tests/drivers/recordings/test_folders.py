import subprocess
import sys

import av
import cv2
import numpy as np
import PIL.Image
import pytest

from postcard.capture import Pose, Unreadable
from postcard.errors import InputError
from postcard_drivers.recordings.missions import parse_product_name
from postcard_drivers.recordings.source import open_source
from tests.drivers.samples import pixels_of, write_folder

DEEP = np.random.default_rng(0).integers(0, 4096, (6, 8, 3), np.uint16)


def lay_out(folder, files):
    """None stands for an image."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(cv2.imencode(".png", DEEP)[1].tobytes() if text is None else text.encode())
    return folder


def test_a_bare_folder_is_in_natural_order(tmp_path):
    names = ["f2.PNG", "F10.jpg", "f100.tiff"]
    lay_out(tmp_path / "day" / "nav", dict.fromkeys([*names, "._f1.jpg"]) | {"f1.xml": "<boxes/>"})
    assert [frame.name for frame in open_source(tmp_path)] == names
    lay_out(tmp_path, {"night/1.png": None})
    with pytest.raises(InputError, match=r"several recordings \(day, night\)"):
        open_source(tmp_path)


def test_an_index_gives_order_places_and_labels(tmp_path):
    index = "File;x_m;y_m;label;Label Sand\nin\\b.png;1,5;2;;3\ngone.png;;;1;\na.png;;;2;4\n"
    recording = open_source(
        lay_out(tmp_path, {"INDEX.CSV": index, "a.png": None, "in/b.png": None})
    )
    first, missing, last = recording
    assert (first.pose, last.pose, last.time_s) == (Pose(None, 1.5, 2), Pose(), None)
    assert missing == Unreadable("gone.png", "there is no such file")
    np.testing.assert_equal(
        recording.labels, {"label": [np.nan, 1, 2], "label_sand": [3, np.nan, 4]}
    )


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "holds no images"),
        ({"index.csv": "file\n"}, "lists no frames"),
        ({"index.csv": "file,label\n,1\n"}, "line 2: `file` is empty"),
        ({"rgb.txt": "1.5 a.png\n1.6"}, "line 2.*cut short"),
        ({"a.bag": ""}, "cut short"),
        ({"a.mp4": "words"}, "not a video"),
    ],
)
def test_refusals(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        open_source(lay_out(tmp_path, files))


def test_thinning_keeps_labels_with_their_frames(tmp_path):
    for every in ("6m", "30 s", "0.5min"):
        recording = open_source(write_folder(tmp_path / "t", 8, (16, 16)), every=every)
        assert [frame.name for frame in recording] == ["0.png", "3.png", "6.png"]
        assert (recording.count, recording.labels["label"].tolist()) == (3, [0, 3, 6])
    with pytest.raises(InputError, match="has a position to thin by"):
        list(open_source(lay_out(tmp_path / "bare", {"a.png": None}), every="2m"))


def test_a_label_may_point_to_a_file_of_another_name(tmp_path):
    layout = "LINES = 6\nLINE_SAMPLES = 8\nSAMPLE_BITS = 16\nSAMPLE_TYPE = LSB_UNSIGNED_INTEGER"
    (tmp_path / "a.lbl").write_text(
        f'PDS_VERSION_ID = PDS3\n^IMAGE = "B.IMG"\nOBJECT = IMAGE\n{layout}\nEND_OBJECT\nEND\n'
    )
    (tmp_path / "B.IMG").write_bytes(DEEP[..., 0].astype("<u2").tobytes())
    np.testing.assert_equal(pixels_of(tmp_path), [DEEP[..., 0]])


def test_exif_time_and_position(tmp_path):
    for second in (0, 1):
        exif = PIL.Image.Exif()
        exif[0x8769] = {0x9003: f"2031:05:17 16:30:0{second}", 0x9291: "25", 0x9011: "+02:00"}
        exif[0x8825] = {1: "S", 2: (0, 0, 3.6 * second), 3: "W", 4: (10, 0, 0), 17: 181.5}
        PIL.Image.new("L", (8, 8)).save(tmp_path / f"{second}.jpg", exif=exif)
    _, frame = open_source(tmp_path)
    assert (frame.time_s, frame.pose.heading_deg) == (1936794601.25, 181.5)
    assert (frame.pose.distance_m, frame.pose.y_m) == pytest.approx((110.57, -110.57), abs=0.01)


@pytest.mark.parametrize(
    ("files", "source", "topic"),
    [
        (
            {
                "mav0/cam0/data.csv": "",
                "mav0/cam1/data.csv": "#t [ns],name\r\n1000000000,a.png\r\n3000000000,b.png",
                "mav0/state_groundtruth_estimate0/data.csv": "#t\n1e9,0,0\n5e9,0,22.114",
                **dict.fromkeys(["mav0/cam1/data/a.png", "mav0/cam1/data/b.png"]),
            },
            ".",
            "cam1",
        ),
        (
            {
                "rgb.txt": "# colour\n1.0 rgb/a.png\n\n3.0\trgb/b.png\n",
                "groundtruth.txt": "1 0 0 0\n5 0 22.114 0\n",
                **dict.fromkeys(["rgb/a.png", "rgb/b.png"]),
            },
            ".",
            None,
        ),
        (
            {
                "sequences/04/times.txt": "1.000000e+00\n3.000000e+00\n",
                "poses/04.txt": "1 0 0 0 0 1 0 0 0 0 1 0\n1 0 0 0 0 1 0 -2 0 0 1 11.057\n",
                **dict.fromkeys(f"sequences/04/image_0/00000{n}.png" for n in (0, 1)),
            },
            "sequences/04",
            None,
        ),
        (
            {
                "image_02/timestamps.txt": "1970-01-01 00:00:01.000000000\n1970-01-01 00:00:03.0\n",
                "oxts/data/0000000000.txt": "0 8 100 0 0 1.57",
                "oxts/data/0000000001.txt": "0.0001 8 100 0 0 1.57",
                **dict.fromkeys(f"image_02/data/000000000{n}.png" for n in (0, 1)),
            },
            "image_02",
            None,
        ),
    ],
    ids=["euroc", "tum", "kitti odometry", "kitti raw"],
)
def test_data_set_layouts(tmp_path, files, source, topic):
    first, last = open_source(lay_out(tmp_path, files) / source, topic)
    assert (first.time_s, last.time_s) == (1, 3)
    assert (last.pose.distance_m, last.pose.x_m, last.pose.y_m) == pytest.approx(
        (11.057, 0, 11.057), abs=1e-3
    )


@pytest.mark.parametrize(
    ("stem", "expected"),
    [
        ("2n292280938effb100p0703l0m1", (292280938, (137, 0))),
        ("1p216067135edn76pop2102l2m1", (216067135, (76, 664))),
        ("NLA_397681586EDR_F0020000AUT_04096M1", (397681586, (2, 0))),
        ("NLF_0074_0673513257_993ECM_T0032430NCAM00190_01_600J01", (673513257.993, (3, 2430))),
        ("C000M5232T493378259EDR_F0000_0134M1", (493378259, None)),
        ("IMG_0446", None),
    ],
)
def test_nasa_names(stem, expected):
    assert parse_product_name(stem) == expected


def write_vicar(path, samples, items, prefix=0):
    """`samples` has a record in each row."""
    records = np.pad(samples.copy().view(np.uint8), ((0, 0), (prefix, 0)))
    label = f"LBLSIZE=512 NL=6 NS=8 NBB={prefix} NLB=0 RECSIZE={records.shape[1]} {items}"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(label.encode().ljust(512, b"\0") + records.tobytes())
    return path


@pytest.mark.parametrize(
    ("order", "records"),
    [
        ("BSQ", DEEP.transpose(2, 0, 1).reshape(-1, 8)),
        ("BIL", DEEP.transpose(0, 2, 1).reshape(-1, 8)),
        ("BIP", DEEP.reshape(-1, 3)),
        ("BIP", DEEP.reshape(6, -1)),
    ],
)
def test_vicar_band_orders(tmp_path, order, records):
    items = f"NB=3 ORG='{order}' FORMAT='HALF' INTFMT='HIGH'"
    path = write_vicar(tmp_path / "a.vic", records.astype(">i2"), items, prefix=3)
    np.testing.assert_array_equal(pixels_of(path)[0], DEEP)


def test_vicar_with_vax_floats(tmp_path):
    one_and_a_half = np.tile(np.frombuffer(bytes.fromhex("c0400000"), "u1"), (6, 8))
    path = write_vicar(tmp_path / "a.vic", one_and_a_half, "FORMAT='REAL' REALFMT='VAX'")
    assert (pixels_of(path)[0] == 1.5).all()


def test_an_archive_of_sols_is_one_route_across_sites(tmp_path):
    for name, counter, north_m in [
        ("sol1/NRB_400000001EDR_F0010000NCAM00001M1.IMG", "1,0", 0),
        ("sol1/NLB_400000002EDR_F0010050NCAM00001M1.IMG", "1,50", 10),
        ("sol1/NLB_400000003EDR_F0010050NCAM00001M1.IMG", "1,50", 10),
        ("sol2/NLB_400000004EDR_F0020030NCAM00001M1.IMG", "2,30", 5),
    ]:
        place = f"PROPERTY='ROVER_COORDINATE_SYSTEM' ORIGIN_OFFSET_VECTOR=({north_m},0.0,1e-05)"
        items = f"FORMAT='HALF' ROVER_MOTION_COUNTER=({counter},0) {place}"
        write_vicar(tmp_path / name, DEEP[..., 0], items)
    frames = [
        (f.time_s - 4e8, f.pose.distance_m, f.pose.y_m) for f in open_source(tmp_path, every="stop")
    ]
    assert frames == [(1, 0, 0), (2, 10, 10), (4, 15, 15)]


def write_video(path, codec, layout, pictures, **options):
    with av.open(path, "w", options=options) as video:
        stream = video.add_stream(codec, 10)
        encoder = stream.codec_context
        encoder.height, encoder.width, encoder.pix_fmt = *pictures[0].shape, layout
        for pixels in pictures:
            frame = av.VideoFrame.from_ndarray(
                pixels, "gray16le" if pixels.itemsize == 2 else "gray"
            )
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path


def test_deep_video_keeps_its_bits(tmp_path):
    path = write_video(tmp_path / "a.mkv", "ffv1", "gray16le", [DEEP[..., 0].copy()] * 3)
    np.testing.assert_array_equal(pixels_of(path), [DEEP[..., 0]] * 3)


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "avi"])
def test_a_cut_video_gives_what_it_has_and_says_so(tmp_path, suffix):
    pictures = np.random.default_rng(0).integers(0, 255, (30, 48, 64), np.uint8)
    path = write_video(
        tmp_path / f"a.{suffix}", "libx264", "yuv420p", pictures, movflags="faststart"
    )
    assert len(pixels_of(path)) == 30
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = list(open_source(path))
    assert 5 < len(frames) < 20
    assert "cut short" in frames[-1].cause


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.mp4", "av", "video"), ("a.bag", "rosbags", "ros"), ("a.img", "pdr", "pds")],
)
def test_a_missing_extra_says_what_to_install(tmp_path, monkeypatch, name, module, extra):
    for loaded in [module, *(each for each in sys.modules if each.startswith(f"{module}."))]:
        monkeypatch.setitem(sys.modules, loaded, None)
    with pytest.raises(InputError, match=rf'pip install "\.\[{extra}\]"'):
        list(open_source(lay_out(tmp_path, {name: "PDS_VERSION_ID = PDS3"})))


def test_driver_settings_load_without_numpy():
    drivers = ", ".join(
        f"postcard_drivers.cameras.{n}" for n in ("stream", "ros2", "folder", "recording")
    )
    code = f"import sys, postcard.processes.camera, {drivers}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
