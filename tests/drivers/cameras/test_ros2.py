"""A real DDS publisher with ROS 2's names and types, confined to loopback."""

import os
import socket
from dataclasses import dataclass

import numpy as np
import pytest

from postcard.bus.messages import Gnss, Odometry, Panorama
from postcard.camera.drivers import Offer
from postcard.errors import InputError

pytest.importorskip("cyclonedds", reason="cyclonedds is not installed")

from cyclonedds.core import DDSException
from cyclonedds.idl import IdlStruct
from cyclonedds.idl import types as idl
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy, Qos
from cyclonedds.topic import Topic

from postcard_drivers.cameras import dds
from postcard_drivers.cameras.ros2 import ROS2, Ros2Settings
from postcard_drivers.ros import KNOWN_TYPES

DOMAIN = 1 + os.getpid() % 100
PIXELS = np.random.default_rng(0).integers(0, 255, (120, 160), np.uint8)


@dataclass
class Time(IdlStruct, typename="builtin_interfaces::msg::dds_::Time_"):
    sec: idl.int32
    nanosec: idl.uint32


@dataclass
class Header(IdlStruct, typename="std_msgs::msg::dds_::Header_"):
    stamp: Time
    frame_id: str


@dataclass
class Image(IdlStruct, typename="sensor_msgs::msg::dds_::Image_"):
    header: Header
    height: idl.uint32
    width: idl.uint32
    encoding: str
    is_bigendian: idl.uint8
    step: idl.uint32
    data: idl.sequence[idl.uint8]


@dataclass
class CameraInfo(IdlStruct, typename="sensor_msgs::msg::dds_::CameraInfo_"):
    header: Header
    height: idl.uint32
    width: idl.uint32
    distortion_model: str
    d: idl.sequence[idl.float64]
    k: idl.array[idl.float64, 9]
    r_and_p: idl.array[idl.float64, 21]
    binning_and_roi: idl.array[idl.uint32, 6]
    do_rectify: bool


@dataclass
class Odom(IdlStruct, typename="nav_msgs::msg::dds_::Odometry_"):
    header: Header
    child_frame_id: str
    pose: idl.array[idl.float64, 7]
    the_rest: idl.array[idl.float64, 78]


@dataclass
class NavSatFix(IdlStruct, typename="sensor_msgs::msg::dds_::NavSatFix_"):
    header: Header
    status: idl.int8
    service: idl.uint16
    place: idl.array[idl.float64, 3]
    position_covariance: idl.array[idl.float64, 9]
    position_covariance_type: idl.uint8


HEADER = Header(Time(1234, 500_000_000), "nav")
IMAGE = Image(HEADER, 120, 160, "mono8", 0, 160, PIXELS.ravel().tolist())


@pytest.fixture(scope="module")
def participant():
    return dds.join(DOMAIN, "lo")


def publisher(participant, messages, reliability=Policy.Reliability.BestEffort):
    writers = [
        (
            DataWriter(
                participant, Topic(participant, f"rt{name}", type(message)), Qos(reliability)
            ),
            message,
        )
        for name, message in messages.items()
    ]
    return lambda: [writer.write(message) for writer, message in writers]


@pytest.mark.parametrize(
    "reliability", [Policy.Reliability.BestEffort, Policy.Reliability.Reliable(10**8)]
)
def test_images_odometry_and_camera_info(catalogue, participant, reliability):
    k = [200, 0, 79.5, 0, 200, 59.5, 0, 0, 1]
    publish = publisher(
        participant,
        {
            "/odom": Odom(HEADER, "base", [3, 4, 0, 0, 0, 0, 1], [0] * 78),
            "/nav/camera_info": CameraInfo(
                HEADER, 120, 160, "plumb_bob", [0] * 5, k, [0] * 21, [0] * 6, False
            ),
            "/nav/image_raw": IMAGE,
        },
        reliability,
    )
    options = {"topic": "nav/image_raw", "odometry": "/odom", "domain": DOMAIN}
    with catalogue.camera("ros2", options, skyline_trigger="10m"):
        catalogue.until(
            lambda: any(isinstance(each, Panorama) for each in catalogue.others), publish
        )
    frame, view = catalogue.frames[-1], catalogue.others[-1]
    assert (frame.payload, frame.width, frame.time_s) == (PIXELS.tobytes(), 160, 1234.5)
    assert (frame.pose.x_m, frame.pose.y_m, view.heading_deg, view.focal_px) == (3, 4, 90, 200)
    assert any(isinstance(each, Odometry) for each in catalogue.others), "for the other cameras"


def test_satellite_fixes_and_a_publisher_that_comes_back_changed(participant):
    items = ROS2.read(Ros2Settings(topic="/rear", gnss="/fix", domain=DOMAIN))
    fix = NavSatFix(HEADER, 0, 1, [41, -83, 0], [4, 0, 0, 0, 4, 0, 0, 0, 9], 2)
    for time_s, reliability in enumerate(
        [Policy.Reliability.Reliable(10**8), Policy.Reliability.BestEffort], 1
    ):
        image = Image(Header(Time(time_s, 0), ""), 1, 1, "mono8", 0, 1, [0])
        publish, heard = publisher(participant, {"/fix": fix, "/rear": image}, reliability), set()
        for item in items:
            heard.add(item.time_s if isinstance(item, Offer) else item)
            if heard >= {time_s, Gnss(time_s=1234.5, lat=41, lon=-83, sd_m=2)}:
                break
            if item is None:
                publish()
        del publish


def test_a_publisher_that_will_not_tell_its_type_is_read_by_the_standard_one(
    participant, monkeypatch
):
    def refuse(*_):
        raise DDSException(DDSException.DDS_RETCODE_TIMEOUT)

    monkeypatch.setattr("cyclonedds.dynamic.get_types_for_typeid", refuse)
    publish = publisher(participant, {"/front": IMAGE})
    for item in ROS2.read(Ros2Settings(topic="/front", domain=DOMAIN)):
        if item is not None:
            break
        publish()
    assert item.load().image.data == PIXELS.tobytes()
    for kind in KNOWN_TYPES:
        Topic(participant, f"rt/{kind}", dds._standard_type(kind))


def test_a_wrong_topic_lists_the_cameras(participant):
    publish = publisher(participant, {"/mast": IMAGE})
    with pytest.raises(InputError, match=r"no image on /mats.*/mast"):
        for _ in ROS2.read(Ros2Settings(topic="/mats", domain=DOMAIN, timeout=1)):
            publish()


def test_every_socket_is_bound_to_loopback(participant):
    import psutil

    sockets = psutil.Process().net_connections("udp")
    assert sockets
    for each in (each for each in sockets if each.laddr.ip != "127.0.0.1"):
        with socket.fromfd(each.fd, each.family, each.type) as own:
            assert own.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16) == b"lo\0"
