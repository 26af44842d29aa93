"""Which parts are drawn, where labels go, and plugins' shapes."""

from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import markers
from viewfinder import Mask, Objects, Overlay, Result, ViewfinderError
from viewfinder.core.frame import Frame
from viewfinder.core.geometry import Affine
from viewfinder.render.label_layout import keep_clear
from viewfinder.render.shapes import trapezoids
from viewfinder.render.style import Style, overlay_scale

GREY = Frame.from_image(markers.picture((320, 240)), "rgb")
EVERYTHING = Objects(
    model="m",
    labels=("person",),
    boxes=np.float32([[100, 60, 260, 200]]),
    scores=np.float32([0.9]),
    classes=np.int32([0]),
    keypoint_names=("nose",),
    keypoints=np.float32([[[130, 100, 1]]]),
    masks=(Mask(np.full((4, 4), 255, "u1"), Affine.scaling(10, 10, 200, 140), (320, 240)),),
    tracks=np.int32([1]),
    trails=np.float32([[[20, 220], [20, 200], [20, 120]]]),
)
SPOTS = {
    "box": (100, 150),
    "label": (101, 42),
    "score": (185, 42),
    "keypoint": (130, 100),
    "mask": (220, 160),
    "trail": (20, 140),
}


@pytest.mark.parametrize(
    ("options", "missing"),
    [
        ({}, set()),
        ({"scores": False}, {"score"}),
        ({"keypoints": False}, {"keypoint"}),
        ({"trails": False}, {"trail"}),
        ({"overlay": "boxes"}, SPOTS.keys() - {"box"}),
        ({"overlay": "none"}, SPOTS.keys()),
    ],
)
def test_each_part_can_be_switched_off(options, missing):
    drawn = Result(GREY, {"m": EVERYTHING}, {}, 0).plot(**options)
    assert {part for part, (x, y) in SPOTS.items() if (drawn[y, x] == 90).all()} == missing


def test_text_grows_with_the_tile_and_stays_legible():
    scales = [overlay_scale((side, side)) for side in (100, 300, 640, 1920, 3840)]
    assert scales == sorted(set(scales)) and 15 * scales[0] >= 9 and scales[2] == 1


LABELS = st.tuples(st.integers(0, 540), st.integers(0, 340), st.integers(20, 100))


@given(st.lists(LABELS, min_size=1, max_size=80))
def test_labels_keep_clear_and_leave_the_picture_to_be_seen(labels):
    left, top, width = np.float32(labels).T.copy()
    wanted = top.copy()
    shown = np.flatnonzero(keep_clear(left, top, width, 20, np.full(len(top), 50), (640, 360)))
    assert shown[0] == 0 and top[0] == wanted[0]
    assert all(0 <= top[n] - wanted[n] <= 25 and top[n] <= 340 for n in shown)
    for a, b in combinations(shown, 2):
        is_apart = left[a] + width[a] <= left[b] or left[b] + width[b] <= left[a]
        assert is_apart or abs(top[a] - top[b]) >= 20
    assert width[shown].sum() * 20 <= 0.1 * 640 * 360


def with_shapes(draw):
    draw(Overlay(shapes := []))
    return replace(Result(GREY, {}, {}, 0), shapes=tuple(shapes))


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_concave_polygon_is_filled_where_opencv_fills_it(canvas, mirrored):
    corners = [(20, 20), (300, 40), (120, 110), (280, 220), (40, 200)]
    scene = with_shapes(lambda overlay: overlay.polygon(corners, (255, 0, 0), width=0, fill=1))
    ours = canvas.paint(scene, style=Style(mirrored=mirrored))[..., 0] > 150
    theirs = cv2.fillPoly(np.zeros((240, 320), "u1"), [np.int32(corners)], 1) > 0
    theirs = theirs[:, ::-1] if mirrored else theirs
    assert (ours & theirs).sum() / (ours | theirs).sum() > 0.97


@given(st.lists(st.floats(1, 100), min_size=3, max_size=20))
def test_trapezoids_have_the_area_of_their_polygon(radii):
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * np.c_[radii]
    pieces = trapezoids(tuple(map(tuple, [*ring.tolist(), ring[0].tolist()])))
    area = sum((bottom - top) * (b - a + d - c) / 2 for top, bottom, a, b, c, d in pieces)
    assert area == pytest.approx(cv2.contourArea(np.float32(ring)), rel=1e-3)


def test_a_line_and_text_are_drawn_unless_there_is_no_overlay():
    def draw(overlay):
        overlay.line([(10, 200), (300, 200)], (0, 255, 0))
        overlay.text("two\nlines", (50, 100), (0, 0, 255))

    drawn = with_shapes(draw).plot("boxes")
    assert drawn[200, 150].tolist() == [0, 255, 0] and drawn[99, 51].tolist() == [0, 0, 255]
    assert (with_shapes(draw).plot("none") == 90).all()


@pytest.mark.parametrize(
    "draw",
    [
        lambda overlay: overlay.line([(0, 0)]),
        lambda overlay: overlay.line([(0, 0), (np.nan, 1)]),
        lambda overlay: overlay.polygon([(0, 0, 0)] * 3),
        lambda overlay: overlay.text("a", (0, 0), (300, 0, 0)),
        lambda overlay: [overlay.text("a", (0, 0)) for _ in range(3000)],
    ],
)
def test_a_wrong_shape_is_refused(draw):
    with pytest.raises(ViewfinderError):
        with_shapes(draw)
