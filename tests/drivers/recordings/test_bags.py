import struct

import cv2
import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import Writer
from rosbags import rosbag2

from postcard.capture import Capture, Pose
from postcard.errors import InputError
from postcard.imaging import decode
from postcard_drivers.recordings.source import open_source
from postcard_drivers.ros import deserialiser, to_image
from tests.drivers.samples import Messages, pixels_of

ROS2 = Messages()
DEEP = np.random.default_rng(0).integers(0, 4096, (12, 16, 4), np.uint16)
BYTES = (DEEP >> 4).astype(np.uint8)
GREY = BYTES[..., 0]


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize(
    ("encoding", "sent", "expected"),
    [
        ("mono8", GREY, GREY),
        ("mono16", DEEP[..., 0], DEEP[..., 0]),
        ("16UC1", DEEP[..., 0].astype(">u2"), DEEP[..., 0]),
        ("16SC1", DEEP[..., 0].astype("i2") - 99, DEEP[..., 0] - 99.0),
        ("32FC1", DEEP[..., 0].astype(">f4"), DEEP[..., 0]),
        ("64FC1", DEEP[..., 0] / 4, DEEP[..., 0] / 4),
        ("rgb8", BYTES[..., :3], BYTES[..., :3]),
        ("bgr8", BYTES[..., :3], BYTES[..., 2::-1]),
        ("8UC3", BYTES[..., :3], BYTES[..., 2::-1]),
        ("rgba8", BYTES, BYTES[..., :3]),
        ("bgra16", DEEP.astype(">u2"), DEEP[..., 2::-1]),
    ],
)
def test_plain_encodings(encoding, sent, expected, padding):
    np.testing.assert_array_equal(
        decode(to_image(ROS2.image(1, sent, encoding, padding))), expected
    )


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
@pytest.mark.parametrize("mosaic", [GREY, DEEP[:11, :15, 0].astype(">u2")])
def test_bayer_agrees_with_opencv(pattern, mosaic):
    ours = decode(to_image(ROS2.image(1, mosaic, f"bayer_{pattern}{8 * mosaic.itemsize}", 3)))
    code = getattr(cv2, f"COLOR_Bayer{pattern.upper()}2RGB")
    theirs = cv2.cvtColor(mosaic.astype(ours.dtype), code)
    np.testing.assert_array_equal(ours[1:-1, 1:-1], theirs[1:-1, 1:-1])


@pytest.mark.parametrize(
    ("encoding", "code", "sent", "height"),
    [
        ("yuv422", "UYVY", BYTES[..., :2], 12),
        ("yuv422_yuy2", "YUY2", BYTES[..., :2], 12),
        ("nv12", "NV12", GREY, 8),
        ("nv21", "NV21", GREY, 8),
    ],
)
def test_yuv_agrees_with_opencv(encoding, code, sent, height):
    ours = decode(to_image(ROS2.image(1, sent, encoding, 2, (height, 16))))
    theirs = cv2.cvtColor(sent.copy(), getattr(cv2, f"COLOR_YUV2RGB_{code}"))
    np.testing.assert_allclose(ours, theirs, atol=1)


def test_realsense_images_with_their_extra_field():
    ros1, kind = Messages(ros1=True), "sensor_msgs/msg/Image"
    data = bytes(ros1.store.serialize_ros1(ros1.image(1, DEEP[..., 0], "mono16"), kind))
    message = deserialiser(True)(data + struct.pack("<f", 0.001), kind)
    np.testing.assert_array_equal(decode(to_image(message)), DEEP[..., 0])


def test_compressed_depth():
    data = struct.pack("<iff", 0, 100, -10) + cv2.imencode(".png", DEEP[..., 0] + 1)[1].tobytes()
    counts, metres = (
        decode(to_image(ROS2.compressed(1, data, f"{kind}; compressedDepth png")))
        for kind in ("16UC1", "32FC1")
    )
    np.testing.assert_array_equal(counts, DEEP[..., 0] + 1)
    np.testing.assert_allclose(metres, 100 / (counts + 10), rtol=1e-6)


def drive(messages, position="odometry", clock_s=0):
    """A frame each second at 2 m/s, and poses between the frames that are recorded late."""
    for second in range(100, 106):
        yield "/cam", second, messages.image(second, GREY + np.uint8(second))
        for at_s in (second - 0.75, second - 0.25):
            yield (
                "/odom",
                at_s + 0.8,
                getattr(messages, position)(at_s + clock_s, 2 * (at_s - 99.25)),
            )


@pytest.mark.parametrize("kind", ["ros1", "sqlite3", "mcap", "lone sqlite3", "lone mcap"])
@pytest.mark.parametrize("position", ["odometry", "pose"])
def test_poses_are_matched_by_time(tmp_path, kind, position):
    messages = Messages(kind == "ros1")
    storage = "MCAP" if "mcap" in kind else "SQLITE3"
    path = messages.write(tmp_path / "drive.bag", drive(messages, position), storage)
    if "lone" in kind:
        (path / "metadata.yaml").unlink()
    recording = open_source(path)
    frames = list(recording)
    assert recording.count == len(frames) == 6
    assert [frame.time_s for frame in frames] == list(range(100, 106))
    assert [frame.pose for frame in frames[:5]] == [
        Pose(x, x, 0, 90) for x in np.arange(1.5, 10, 2)
    ]
    np.testing.assert_array_equal(decode(frames[2].image), GREY + np.uint8(102))
    assert [frame.time_s for frame in open_source(path, every="4m")] == [100, 102, 104]


def test_streams_stamped_by_different_clocks_are_matched_by_the_recorder(tmp_path):
    frames = open_source(ROS2.write(tmp_path / "bag", drive(ROS2, clock_s=5000)))
    np.testing.assert_allclose(np.diff([frame.pose.x_m for frame in frames])[1:], 2)


def test_satellite_fixes_and_compressed_frames(tmp_path):
    jpeg = cv2.imencode(".jpg", GREY)[1].tobytes()
    records = [
        ("/fix", 1, ROS2.fix(1, 0, 10)),
        ("/fix", 2, ROS2.fix(2, 50, 50, status=-1)),
        ("/cam/compressed", 2, ROS2.compressed(2, jpeg)),
        ("/fix", 3, ROS2.fix(3, 0.001, 10)),
    ]
    (frame,) = open_source(ROS2.write(tmp_path / "bag", records))
    assert frame.image.data == jpeg
    assert (frame.pose.distance_m, frame.pose.y_m) == pytest.approx((55.29, 55.29), abs=0.01)


def test_topics_are_listed_and_chosen(tmp_path):
    others = [("/rear", 100, ROS2.image(100, GREY)), ("/slam", 100, ROS2.pose(100, 77))]
    path = ROS2.write(tmp_path / "bag", [*drive(ROS2), *others])
    with pytest.raises(InputError, match=r"/cam \(6\), /rear \(1\); choose one with --topic"):
        open_source(path)
    with pytest.raises(InputError, match="no image topic /odom; choose one of /cam"):
        open_source(path, "/odom")
    assert next(iter(open_source(path, "rear,/slam"))).pose.x_m == 77


def test_a_bad_message_keeps_its_number(tmp_path):
    images = [ROS2.image(1, GREY, "odd"), ROS2.image(2, GREY, size=(99, 16)), ROS2.image(3, GREY)]
    odd, cut, sound = open_source(ROS2.write(tmp_path / "bag", [("/cam", 1, m) for m in images]))
    assert ("'odd' is unknown" in odd.cause, "cut short" in cut.cause) == (True, True)
    assert sound.name == "/cam #2"


def test_the_parts_of_a_split_bag_are_one_recording(tmp_path):
    ros1 = Messages(ros1=True)
    for part in (2, 10):
        ros1.write(tmp_path / f"day_{part}.bag", [("/cam", part, ros1.image(part, GREY))])
    assert [frame.time_s for frame in open_source(tmp_path)] == [2, 10]


@pytest.mark.parametrize("mode", ["FILE", "MESSAGE"])
def test_a_compressed_bag_may_be_named_by_its_file(tmp_path, mode):
    writer, image = rosbag2.Writer(tmp_path / "bag", version=8), ROS2.image(1, GREY)
    writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    with writer:
        topic = writer.add_connection("/cam", image.__msgtype__, typestore=ROS2.store)
        writer.write(topic, 1, ROS2.store.serialize_cdr(image, image.__msgtype__))
    np.testing.assert_equal(pixels_of(next(tmp_path.glob("bag/bag.db3*"))), [GREY])


def rewritten(source, target, **options):
    with source.open("rb") as old, target.open("wb") as new:
        writer = Writer(new, **options)
        writer.start("ros2")
        channel = writer.register_channel(
            "/cam", "cdr", writer.register_schema("sensor_msgs/msg/Image", "ros2msg", b"")
        )
        for _, _, message in make_reader(old).iter_messages("/cam"):
            writer.add_message(channel, message.log_time, message.data, message.log_time)
        writer.finish()
    return target


def test_mcap_without_an_index_and_with_a_damaged_chunk(tmp_path):
    source = ROS2.write(tmp_path / "bag", drive(ROS2), "MCAP") / "bag.mcap"
    bare = rewritten(source, tmp_path / "bare.mcap", use_chunking=False, use_statistics=False)
    assert len(pixels_of(bare)) == 6
    path = rewritten(source, tmp_path / "hurt.mcap", chunk_size=100)
    with path.open("r+b") as file:
        file.seek(make_reader(file).get_summary().chunk_indexes[4].chunk_start_offset + 100)
        file.write(b"scratch")
    frames = list(open_source(path))
    assert [isinstance(frame, Capture) for frame in frames] == [True] * 4 + [False] * 2
    assert "damaged" in frames[-1].cause
