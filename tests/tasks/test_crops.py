import cmath

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.matching import iou
from viewfinder.tasks.mediapipe.crops import Crop, turn_upright
from viewfinder.tasks.mediapipe.smoothing import Smoother

points = st.builds(complex, st.integers(-500, 500), st.integers(-500, 500))
turns = st.floats(-4, 4).map(lambda angle: cmath.rect(1, angle))
crops = st.builds(Crop, points, st.floats(1, 900), turns)


@given(points, points)
def test_the_way_from_start_to_end_points_up_in_the_crop(start, end):
    to_frame = Crop(start, 2 * abs(end - start), turn_upright(start, end)).to_frame(100)
    assert complex(*to_frame(50, 50)) == pytest.approx(start, abs=1e-6)
    assert complex(*to_frame(50, 0)) == pytest.approx(end, abs=1e-6)


@given(st.lists(points, min_size=1), turns)
def test_a_crop_just_holds_its_points(held, turn):
    crop = Crop.around(held, turn, scale=1, rise=0)
    inside = [(point - crop.centre) / turn for point in held]
    assert max(max(abs(p.real), abs(p.imag)) for p in inside) == pytest.approx(
        crop.side / 2, abs=1e-6
    )


@given(crops, points)
def test_landmarks_come_back_by_the_crops_own_map(crop, point):
    [placed] = crop.placed(np.float32([[point.real, point.imag, 224, 0.5, 0, -1, 3]]), 224)
    up = -1j * crop.turn
    expected = *crop.to_frame(224)(point.real, point.imag), crop.side, 0.5, up.real, up.imag, 3
    assert placed == pytest.approx(expected, abs=0.01)


@given(crops, crops)
def test_overlap_is_the_iou_of_upright_squares(one, other):
    first, second = (
        np.array([c.centre.real, c.centre.imag] * 2) + np.array([-1, -1, 1, 1]) * c.side / 2
        for c in (one, other)
    )
    assert one.overlap(other) == pytest.approx(iou(first, second[None])[0], abs=1e-9)


def test_the_smoother_calms_noise_but_keeps_up_with_motion():
    random, smoother = np.random.default_rng(0), Smoother(np.float32([0.05]))
    truth = np.arange(200)[:, None] * [0, 0.05]  # one value rests, and one moves
    noisy = (truth + random.normal(0, 0.002, truth.shape)).astype("f4")
    smooth = np.array([smoother(row, n / 30, np.float32([80])) for n, row in enumerate(noisy)])
    assert smooth[50:, 0].std() < 0.6 * noisy[50:, 0].std()
    assert np.abs(smooth - truth)[50:, 1].max() < 0.01
