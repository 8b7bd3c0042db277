import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postcard.bus.events import EventCode
from postcard.bus.messages import Gnss, Odometry
from postcard.camera.calibration import Calibration, read_calibration
from postcard.camera.drivers import Offer
from postcard.camera.ledger import Ledger
from postcard.camera.mask import load_mask
from postcard.camera.optics import rectify
from postcard.camera.settings import CameraSettings
from postcard.camera.shutter import Shutter
from postcard.camera.trigger import Trigger
from postcard.capture import Capture, Pose
from postcard.errors import InputError
from postcard.imaging import decode, pack
from postcard.settings import convert

PIXELS = cv2.GaussianBlur(
    np.random.default_rng(0).integers(0, 255, (120, 160), np.uint8), (0, 0), 1
)
FRAME = Capture(pack(PIXELS))


def shutter_for(**settings):
    events = []
    camera = convert({"name": "nav", "driver": "any", **settings}, CameraSettings, "test")
    return Shutter(camera, lambda code, _: events.append(code)), events


def shoot(shutter, now_s, item=FRAME):
    return shutter.expose(item, *shutter.stamp(item, now_s, 1000 + now_s), now_s)


@given(st.floats(0.01, 0.9))
def test_the_mean_spacing_is_the_one_asked_for(step_m):
    trigger = Trigger("2m")
    fired = [trigger.fires(None, Pose(at_m)) for at_m in np.arange(0, 99, step_m)]
    assert sum(fired) == 50


def test_either_part_of_a_trigger_fires_it_and_a_clock_may_jump_back():
    trigger = Trigger("2m or 1min")
    moments = [(0, 0), (30, 1), (31, 2), (80, 2), (91, 2), (5, 2), (6, 2)]
    fired = [trigger.fires(time_s, Pose(at_m)) for time_s, at_m in moments]
    assert fired == [True, False, True, False, True, True, False]


@pytest.mark.parametrize("text", ["2", "0m", "-1s", "often", "2m or", "2 miles"])
def test_a_bad_trigger_is_refused_with_the_config(text):
    with pytest.raises(InputError, match="write it like 2m"):
        shutter_for(trigger=text)


def test_distance_triggers_across_a_reset():
    shutter, events = shutter_for(trigger="2m")
    taken = []
    for now_s, raw_m in enumerate([0, 1, 2, 3, 4, 0, 1, 2, 3, 4]):
        shutter.hear(Odometry(pose=Pose(raw_m)), now_s)
        frame, _ = shoot(shutter, now_s)
        taken += [(frame.time_s, frame.pose.distance_m)] if frame else []
    assert taken == [(1000, 0), (1002, 2), (1004, 4), (1007, 6), (1009, 8)]
    assert events == [EventCode.ODOMETRY_RESET, EventCode.CAMERA_FROZEN]


def test_without_odometry_frames_still_come_and_unwanted_ones_cost_nothing():
    shutter, events = shutter_for(trigger="2m")
    loads = []
    offer = Offer(lambda: loads.append(1) or FRAME)
    assert [now_s for now_s in range(25) if shoot(shutter, now_s, offer)[0]] == [0, 10, 20]
    assert (len(loads), len(events)) == (3, 1)


def test_satellites_stand_in_for_odometry_and_an_old_frame_gets_an_old_pose():
    shutter, _ = shutter_for()
    shutter.hear(Gnss(lat=0, lon=10), 0)
    shutter.hear(Gnss(lat=0.001, lon=10), 10)
    frame, _ = shoot(shutter, 10, Offer(lambda: FRAME, age_s=5))
    assert (frame.time_s, frame.pose.y_m) == pytest.approx((1005, 55.29), abs=0.01)


def test_mounting_sets_frames_upright_and_aims_the_skyline():
    shutter, _ = shutter_for(
        mounting={"roll_deg": 90, "yaw_deg": 30}, calibration={"fov_deg": 90}, skyline_trigger="9m"
    )
    frame, view = shoot(shutter, 0, Capture(FRAME.image, pose=Pose(0, 0, 0, 340)))
    # With the camera's right side down, the ground is at the right of its frame.
    np.testing.assert_array_equal(decode(frame.image)[-1], PIXELS[::-1, -1])
    assert (view.heading_deg, view.focal_px) == pytest.approx((10, 80))
    assert view.payload == frame.image.data
    assert shoot(shutter, 1, Capture(FRAME.image, pose=Pose(5, 0, 5, 340)))[1] is None


@pytest.mark.parametrize(
    ("distortion", "fisheye"),
    [((-0.28, 0.07, 0.002, -0.001, 0.01, 0.02, 0, 0), False), ((0.05, -0.01, 0.002, 0), True)],
)
def test_rectifying_agrees_with_opencv(distortion, fisheye):
    image, focal_px = rectify(
        FRAME.image, Calibration(320, (200, 196), (150.5, 124.5), distortion, fisheye)
    )
    real = np.array([[100, 0, 75], [0, 98, 62], [0, 0, 1.0]])
    ideal = np.array([[focal_px, 0, 79.5], [0, focal_px, 59.5], [0, 0, 1]])
    maps = (cv2.fisheye if fisheye else cv2).initUndistortRectifyMap(
        real, np.array(distortion), np.eye(3), ideal, (160, 120), cv2.CV_32FC1
    )
    expected = cv2.remap(PIXELS, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    np.testing.assert_allclose(decode(image), expected, atol=2)


def test_calibration_files(tmp_path):
    path = tmp_path / "nav.yaml"
    path.write_text(
        "image_width: 640\ndistortion_model: plumb_bob\n"
        "camera_matrix: {rows: 3, cols: 3, data: [500, 0, 320, 0, 501, 240, 0, 0, 1]}\n"
        "distortion_coefficients: {rows: 1, cols: 5, data: [-0.2, 1e-3, 0, 0, 0]}\n"
    )
    assert read_calibration(path) == Calibration(640, (500, 501), (320, 240), (-0.2, 1e-3, 0, 0, 0))
    path.write_text("%YAML:1.0\nresolution: [752, 480]\nintrinsics: [458, 457, 367, 248]\n")
    assert read_calibration(path) == Calibration(752, (458, 457), (367, 248))
    path.write_text("image_width: 640\n")
    with pytest.raises(InputError, match=r"nav\.yaml.*no 'camera_matrix'"):
        read_calibration(path)


def test_masks(tmp_path):
    path = tmp_path / "mask.png"
    cv2.imwrite(path, np.array([[0, 1]], np.uint8))
    assert load_mask(path).tolist() == [[False, True]]
    cv2.imwrite(path, np.zeros((2, 2), np.uint8))
    with pytest.raises(InputError, match="all black"):
        load_mask(path)


def test_the_ledger_forgets_what_was_never_stored(tmp_path):
    path = tmp_path / "taken"
    ledger = Ledger(path, 0)
    for key, sent in [("a", 1), ("thinned \udcff", 1), ("b", 2)]:
        ledger.note(key, sent)
    path.write_bytes(path.read_bytes() + b'\n[1, 3, "c')
    assert Ledger(path, 1).taken == Ledger(path, 5).taken == {"a", "thinned \udcff"}
    path.write_text('[2, 0, "a"]')
    with pytest.raises(InputError, match="newer"):
        Ledger(path, 0)
