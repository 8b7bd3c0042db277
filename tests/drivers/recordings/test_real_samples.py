"""Real files, against independent readers: OpenCV, GDAL, or a search of the bytes."""

import shutil

import cv2
import numpy as np
import pytest
import rasterio

from postcard.capture import Unreadable
from postcard.errors import InputError
from postcard.imaging import decode
from postcard_drivers.recordings.source import open_source
from postcard_drivers.recordings.stills import verified
from tests.drivers.samples import pixels_of

pytestmark = pytest.mark.filterwarnings("ignore:Dataset has no geotransform")


@pytest.fixture
def formats(data):
    return data / "formats"


@pytest.mark.parametrize(
    ("folder", "pattern"),
    [
        ("euroc", "mav0/cam0/data/*.png"),
        ("tum", "rgb/*.png"),
        ("sixteen_bit", "*[14].???"),
        ("geotagged_jpeg", "*.jpg"),
        ("nasa_raw_web", "*.jpg"),
    ],
)
def test_images(formats, folder, pattern):
    files = sorted((formats / folder).glob(pattern), key=lambda path: path.name.lower())
    for ours, file in zip(pixels_of(formats / folder), files, strict=True):
        theirs = cv2.imread(file, cv2.IMREAD_UNCHANGED)
        assert np.array_equal(ours, theirs if theirs.ndim == 2 else theirs[..., ::-1])


@pytest.mark.parametrize(
    ("name", "time_s", "stop"),
    [
        ("pds3_attached/2n292280938effb100p0703l0m1.img", 292280938.496, (137, 0)),
        ("pds3_attached/2n292280989effb100p0703l0m1.img", 292280989.246, (137, 0)),
        ("pds3_attached/NLA_399621413EDR_F0030308NCAM00405M1.IMG", 399621413.178, (3, 308)),
        ("pds3_detached/N1727539187_1.LBL", 1727539149.122, None),
        ("pds3_detached/N1727539187_1.IMG", 1727539149.122, None),
        ("pds4/3778ml1037770010808163i01_dxxx.xml", 732881969, (100, 1586)),
        ("pds4/C000M5232T493378259EDR_F0000_0134M1.xml", 493378259.20402, None),
        ("pds4/C000M5232T493378259EDR_F0000_0134M1.IMG", 493378259.20402, None),
        ("vicar/C0003061900R.IMG", None, None),
        ("vicar/C0532836239R.IMG", None, None),
    ],
)
def test_archive_products(formats, name, time_s, stop):
    with rasterio.open(formats / name) as product:
        theirs = product.read().transpose(1, 2, 0).squeeze()
    assert np.array_equal(pixels_of(formats / name)[0], theirs)
    (frame,) = open_source(formats / name)
    assert (frame.time_s, frame.stop) == (time_s, stop)


@pytest.mark.parametrize(
    "name", ["pds3_detached/N1727539187_1.IMG", "pds4/C000M5232T493378259EDR_F0000_0134M1.IMG"]
)
def test_a_vicar_file_reads_the_same_without_its_detached_label(formats, tmp_path, name):
    shutil.copy(formats / name, tmp_path)
    assert np.array_equal(pixels_of(tmp_path), pixels_of(formats / name))


def test_a_product_whose_label_was_shortened_is_read_by_its_inner_label(formats):
    path = formats / "pds3_attached/1p216067135edn76pop2102l2m1.img"
    last_records = np.frombuffer(path.read_bytes()[-192 * 640 :], ">i2").reshape(192, 320)
    assert np.array_equal(pixels_of(path)[0], last_records)
    (frame,) = open_source(path)
    assert (int(frame.time_s), frame.stop.site) == (216067135, 76)


@pytest.mark.parametrize("listing", ["tum/rgb.txt", "euroc/mav0/cam0/data.csv"])
def test_a_data_set_may_be_named_by_its_list_of_frames(formats, listing):
    assert np.array_equal(pixels_of(formats / listing), pixels_of(formats / listing.split("/")[0]))


@pytest.mark.parametrize(
    ("name", "topic", "uncompressed", "shape"),
    [
        ("ros1_bag/tiny_svo.bag", None, "ros1_bag/tiny_svo.bag", (10, 480, 752)),
        ("ros1_bag/tiny.bag", "/dvs/image_raw", "ros1_bag/tiny.bag", (4, 260, 346)),
        ("mcap/tiny.mcap", "/dvs/image_raw", "ros1_bag/tiny.bag", (4, 260, 346)),
        ("mcap/tiny.mcap", "/dvs1/image_raw", "ros1_bag/tiny.bag", (3, 260, 346)),
        ("ros2/images.bag", None, "ros2/images.bag/images.bag_0.db3", (3, 2, 2)),
        ("ros2/images.bag/images.bag_0.db3", None, "ros2/images.bag/images.bag_0.db3", (3, 2, 2)),
    ],
)
def test_bags(formats, name, topic, uncompressed, shape):
    frames = np.array(pixels_of(formats / name, topic=topic))
    assert frames.shape == shape
    data = (formats / uncompressed).read_bytes()
    step_and_length = np.array([shape[2], shape[1] * shape[2]], "<u4").tobytes()
    assert all(step_and_length + frame.tobytes() in data for frame in frames)


def test_video(formats):
    video = cv2.VideoCapture(formats / "mp4" / "solidWhiteRight.mp4")
    for number, frame in zip(range(30), open_source(formats / "mp4"), strict=False):
        assert np.array_equal(decode(frame.image), video.read()[1][..., ::-1])
        assert frame.time_s == pytest.approx(number / 25)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ros2/ros2_no_images.mcap", "no image topic, only /rosout"),
        ("ros2/turtlesim_no_images.db3", "no image topic, only /rosout"),
        ("ros1_bag/tiny.bag", "several image topics: /dvs/image_raw"),
        ("pds4/3778ML1037770010808163I01_XXXX.DAT", "not an image"),
    ],
)
def test_samples_without_a_picture(formats, name, cause):
    with pytest.raises(InputError, match=cause):
        open_source(formats / name)


@pytest.mark.parametrize("share", [0.001, 0.6])
@pytest.mark.parametrize(
    "name",
    [
        "ros1_bag/tiny_svo.bag",
        "mcap/tiny.mcap",
        "ros2/images.bag/images.bag_0.db3",
        "mp4/solidWhiteRight.mp4",
        "vicar/C0003061900R.IMG",
        "pds3_attached/NLA_399621413EDR_F0030308NCAM00405M1.IMG",
        "pds3_detached/N1727539187_1.IMG",
        "pds4/C000M5232T493378259EDR_F0000_0134M1.IMG",
        "pds4/C000M5232T493378259EDR_F0000_0134M1.xml",
        "sixteen_bit/IMG_0001_4.tif",
    ],
)
def test_cut_files_name_the_cause(formats, tmp_path, name, share):
    for file in (formats / name).parent.glob((formats / name).stem + ".*"):
        shutil.copyfile(file, tmp_path / file.name)
    path = tmp_path / (formats / name).name
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    try:
        *_, last = open_source(path, every="1h")
        assert isinstance(verified(last), Unreadable)
        cause = f"{last.name} {last.cause}"
    except InputError as error:
        cause = str(error)
    assert path.name in cause
    assert "cut short" in cause
