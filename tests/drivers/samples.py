"""Small recordings, written with the formats' own libraries."""

import numpy as np
import PIL.Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from postcard.capture import Capture
from postcard.imaging import decode
from postcard_drivers.recordings.source import open_source
from tests.rig import ground_picture


def write_folder(folder, count, size=(96, 128)):
    """A traverse with a frame every 2 m and 10 s, heading east."""
    folder.mkdir(exist_ok=True)
    rows = ["file,time_s,distance_m,x_m,y_m,label"]
    for number in range(count):
        PIL.Image.fromarray(ground_picture(number, size)).save(folder / f"{number}.png")
        rows.append(f"{number}.png,{100 + 10 * number},{2 * number},{2 * number},0,{number}")
    (folder / "index.csv").write_text("\n".join(rows))
    return folder


def pixels_of(path, **options):
    frames = list(open_source(path, **options))
    assert all(isinstance(frame, Capture) for frame in frames), frames
    return [decode(frame.image) for frame in frames]


class Messages:
    """ROS messages, for either generation."""

    def __init__(self, ros1=False):
        self.ros1 = ros1
        self.store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)

    def make(self, kind, *fields):
        return self.store.types[kind.replace("/", "/msg/")](*fields)

    def header(self, time_s):
        stamp = self.make("builtin_interfaces/Time", int(time_s), round(time_s % 1 * 1e9))
        return self.make("std_msgs/Header", *[0] * self.ros1, stamp, "")

    def image(self, time_s, pixels, encoding="mono8", padding=0, size=None):
        rows = np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1)
        rows = np.pad(rows, ((0, 0), (0, padding)))
        layout = (encoding, int(pixels.dtype.byteorder == ">"), rows.shape[1], rows.ravel())
        return self.make(
            "sensor_msgs/Image", self.header(time_s), *(size or pixels.shape[:2]), *layout
        )

    def compressed(self, time_s, data, described="jpeg"):
        content = np.frombuffer(data, np.uint8)
        return self.make("sensor_msgs/CompressedImage", self.header(time_s), described, content)

    def pose(self, time_s, x_m, y_m=0.0):
        point = self.make("geometry_msgs/Point", x_m, y_m, 0)
        pose = self.make(
            "geometry_msgs/Pose", point, self.make("geometry_msgs/Quaternion", 0, 0, 0, 1)
        )
        return self.make("geometry_msgs/PoseStamped", self.header(time_s), pose)

    def odometry(self, time_s, x_m, y_m=0.0):
        still = self.make("geometry_msgs/Vector3", 0, 0, 0)
        twist = self.make("geometry_msgs/Twist", still, still)
        return self.make(
            "nav_msgs/Odometry",
            self.header(time_s),
            "",
            self.make(
                "geometry_msgs/PoseWithCovariance", self.pose(0, x_m, y_m).pose, np.zeros(36)
            ),
            self.make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36)),
        )

    def fix(self, time_s, lat, lon, status=0):
        state = self.make("sensor_msgs/NavSatStatus", status, 1)
        return self.make(
            "sensor_msgs/NavSatFix", self.header(time_s), state, lat, lon, 0, np.zeros(9), 0
        )

    def write(self, path, records, storage="SQLITE3"):
        """Records are (topic, time of recording, message)."""
        serialise = self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr
        plugin = rosbag2.StoragePlugin[storage]
        writer = (
            rosbag1.Writer(path)
            if self.ros1
            else rosbag2.Writer(path, version=8, storage_plugin=plugin)
        )
        connections = {}
        with writer:
            for topic, time_s, message in records:
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.store)
                writer.write(connections[topic], round(time_s * 1e9), serialise(message, kind))
        return path
