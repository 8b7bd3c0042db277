from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from postcard.errors import InputError
from postcard.localisation.camera import Pinhole, Shot, Strip, sight
from postcard.localisation.peaks import MIN_PROMINENCE_DEG, find_peaks
from postcard.localisation.sighting import Attitude, rotation, to_angles, to_rays
from postcard.localisation.skyline_code import decode_sighting, encode_sighting
from tests.daemon.localisation.hills import view


def test_the_signs_of_heading_pitch_and_roll():
    right, forward, _ = np.eye(3)
    assert to_angles(rotation(90, 10, 0) @ forward) == pytest.approx((90, 10))
    assert to_angles(rotation(0, 0, 5) @ right) == pytest.approx((90, -5))


def test_the_lens_agrees_with_opencv():
    cv2 = pytest.importorskip("cv2")
    camera = Pinhole(640, 480, 500, (-0.2, 0.05, 0.001, -0.002, 0.01), (330, 235))
    rays = to_rays(*np.random.default_rng(0).uniform(-22, 22, (2, 50)))
    matrix = np.array([[500.0, 0, 330], [0, 500, 235], [0, 0, 1]])
    points = np.column_stack([rays[0], -rays[2], rays[1]])
    theirs, _ = cv2.projectPoints(points, (0, 0, 0), (0, 0, 0), matrix, camera.distortion)
    assert np.allclose(camera.pixels(rays), theirs[:, 0].T)
    assert np.allclose(to_angles(camera.rays(*theirs[:, 0].T)), to_angles(rays), atol=1e-4)


@pytest.mark.parametrize("cylindrical", [False, True])
def test_a_strips_rays_and_pixels_are_inverses(cylindrical):
    strip, pixels = Strip(720, 100, 360, 70, cylindrical), np.array([[3.0, 359.5], [9, 69.5]])
    assert np.allclose(strip.pixels(strip.rays(*pixels)), pixels)
    assert np.allclose(strip.rays(*pixels)[:, 1], [0, 1, 0])


def test_a_focal_length_in_millimetres_is_refused():
    with pytest.raises(InputError, match="in pixels"):
        Pinhole(1024, 768, 35)


def test_frames_at_mast_angles_join_into_one_skyline():
    def ridge_deg(bearing_deg):
        return 4 + 2 * np.sin(bearing_deg / 9)

    camera, shots = Pinhole(300, 200, 400), []
    for turn_deg in (-30, 0, 65):
        bearing_deg = turn_deg + np.linspace(-30, 30, 500)
        rays = rotation(turn_deg, 6, 0).T @ to_rays(bearing_deg, ridge_deg(bearing_deg))
        rows = np.interp(np.arange(300), *camera.pixels(rays)) + 0.5
        shots.append(Shot(camera, rows, np.ones(300), turn_deg, 6))
    found = sight(shots, Attitude())
    in_gap = np.abs(found.bearing_deg - 32.5) < 10
    assert found.span_deg == pytest.approx(136, abs=1)
    assert np.isnan(found.elevation_deg[in_gap]).all()
    assert np.nanmax(np.abs(found.elevation_deg - ridge_deg(found.bearing_deg))) < 0.1


@given(st.integers(0, 999))
def test_peaks_agree_with_scipy(seed):
    line = np.random.default_rng(seed).normal(0, 0.3, 90).cumsum()
    tops, facts = signal.find_peaks(line, prominence=MIN_PROMINENCE_DEG, width=0)
    theirs = [10 + 0.5 * tops, line[tops], facts["prominences"], 0.5 * facts["widths"]]
    assert np.allclose(
        [peak[:4] for peak in sorted(find_peaks(line, 10, 0.5))], np.transpose(theirs)
    )


@pytest.mark.parametrize("power, roundness", [(1, 1 / 2), (2, 2 / 3), (30, 0.97)])
def test_roundness_tells_a_cone_from_a_dome_and_a_mesa_even_across_north(power, roundness):
    away = np.abs((np.arange(360) + 180) % 360 - 180) / 40
    (peak,) = find_peaks((5 - 5 * away**power - 1e-6 * away).clip(0), 0, 1)
    assert peak.bearing_deg == 0 and peak.roundness == pytest.approx(roundness, abs=0.02)


def test_a_gap_ends_a_slope_and_no_skyline_has_no_peaks():
    (peak,) = find_peaks(np.array([0, np.nan, 2, 3, 1, 0]), 0, 1)
    assert peak.prominence_deg == 1 and find_peaks(np.empty(0), 0, 1) == []


def test_a_skyline_crosses_the_link_in_a_few_hundred_bytes():
    sent = view(100, 200, attitude=Attitude(70.0, None, -1.5))
    sent = replace(
        sent, elevation_deg=np.where(sent.bearing_deg % 90 < 9, np.nan, sent.elevation_deg)
    )
    data = encode_sighting(sent)
    got = decode_sighting(data)
    assert len(data) < 500 and got.attitude == sent.attitude
    assert np.allclose(got.elevation_deg, sent.elevation_deg, atol=0.0101, equal_nan=True)
    assert np.allclose(got.bearing_deg, sent.bearing_deg, atol=1e-3)
    for cut in range(0, len(data), 7):
        with pytest.raises(InputError):
            decode_sighting(data[:cut])
    with pytest.raises(InputError, match="newer"):
        decode_sighting(data[:4] + b"\x09" + data[5:])
