"""Oriented boxes, cut-off masks, semantic classes, meshes and classifications, pixel by pixel."""

from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.render.test_renderer import GREY, has_colour, result
from viewfinder import Mask, Objects, Result
from viewfinder.core.geometry import Affine
from viewfinder.core.objects import Classification
from viewfinder.render.canvas import Canvas
from viewfinder.render.style import Style

SIZE = 320, 240


def found(*rows, **parts):
    [plain] = result(GREY, *rows).objects.values()
    return Result(GREY, {"m": replace(plain, **parts)}, {}, 0)


def painted(shown, size=None, **style):
    with closing(Canvas(Style(**style))) as canvas:
        return canvas.paint(shown, size)


def touched(pixels):
    return (pixels[..., :3] != 90).any(axis=-1)


def grown(flags, by):
    return cv2.dilate(flags.astype(np.uint8), np.ones((2 * by + 1,) * 2, np.uint8)) > 0


def label_of(pixels, class_id):
    """The left, top, width and height of a plate, which is thicker than any line."""
    plate = has_colour(pixels, class_id).astype(np.uint8)
    return cv2.boundingRect(cv2.morphologyEx(plate, cv2.MORPH_OPEN, np.ones((3, 5), np.uint8)))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(("angle", "zoom"), [(30, 1), (-50, 2), (100, 1)])
def test_an_oriented_box_is_where_opencv_draws_it(mirrored, angle, zoom):
    corners = cv2.boxPoints(((150, 140), (140, 60), angle))
    shown = found((*corners.min(axis=0), *corners.max(axis=0), 0.9, 1), corners=corners[None])
    drawn = painted(shown, (320 * zoom, 240 * zoom), mirrored=mirrored)
    corners = (corners * (-1, 1) + (320, 0) if mirrored else corners) * zoom
    line = np.zeros(drawn.shape[:2], np.uint8)
    cv2.polylines(line, [np.int32((corners - 0.5) * 16)], True, 1, shift=4)
    left, top, width, height = label_of(drawn, 1)
    assert np.hypot(*(corners - (left, top + height)).T).min() < 4
    assert top + height < corners[:, 1].mean()
    outside = np.ones_like(line, bool)
    outside[top - 1 : top + height + 1, left - 1 : left + width + 1] = False
    assert (drawn[(line > 0) & outside, 0] > 150).mean() > 0.97
    assert not (touched(drawn) & outside & ~grown(line, 3)).any()


@pytest.mark.parametrize("mirrored", [False, True])
def test_masks_of_any_size_are_cut_off_at_their_windows(mirrored):
    rng, masks = np.random.default_rng(0), []
    for left, shape in (10, (30, 22)), (110, (12, 25)), (220, (36, 18)):
        logits = cv2.resize(rng.normal(1, 3, (4, 4)), shape[::-1], interpolation=cv2.INTER_CUBIC)
        window = left + 9.3, 70.6, left + 4 * shape[1] - 8.5, 60 + 4 * shape[0] - 7.9
        grid = np.rint(127.5 + 16 * logits).clip(0, 255).astype(np.uint8)
        masks.append(Mask(grid, Affine.scaling(4, 4, left, 60), SIZE, window))
    shown = found(*[(-9, -99, 329, 249, 0.9, 0)] * 3, masks=tuple(masks))
    drawn = painted(shown, mirrored=mirrored, mask_opacity=1, mask_outline=False)[60:]
    filled = (drawn[:, ::-1] if mirrored else drawn)[..., 1] > (90 + 255) / 2
    expected = np.any([mask.pixels() for mask in masks], axis=0)[60:]
    assert expected.sum() > 5000 and (filled != expected).sum() < 0.005 * expected.sum()


@pytest.mark.parametrize("shape", [(515, 515), (1026, 2050)])
def test_a_semantic_class_has_no_box_and_its_label_lies_on_it(canvas, shape):
    y, x = np.mgrid[: shape[0], : shape[1]] / np.reshape(shape, (2, 1, 1))
    inside = np.hypot(x - 0.5, y - 0.5) < 0.2
    ring = ~inside & (np.hypot(x - 0.5, y - 0.5) < 0.45)
    place = Affine.scaling(320 / shape[1], 240 / shape[0])
    masks = tuple(Mask(one.astype(np.uint8) * 255, place, SIZE) for one in (ring, inside))
    rows = (16, 12, 304, 228, 0.9, 0), (96, 72, 224, 168, 0.8, 1)
    drawn = canvas.paint(found(*rows, masks=masks, are_regions=True))
    expected = np.any([mask.pixels() for mask in masks], axis=0)
    for class_id, mask in enumerate(masks):
        left, top, width, height = label_of(drawn, class_id)
        assert mask.pixels()[top + height // 2, left + width // 2]
        expected[top : top + height, left : left + width] = True
    assert touched(drawn)[expected].mean() > 0.99
    assert not (touched(drawn) & ~grown(expected, 2)).any()


def test_no_outline_runs_where_two_other_classes_meet(canvas):
    lead = np.minimum(np.abs(np.arange(80) - 39.5) * 30 - 15, 127)
    mask = Mask(np.tile(127 - lead, (60, 1)).astype(np.uint8), Affine.scaling(4, 4), SIZE)
    assert not mask.pixels().any()
    assert not touched(canvas.paint(found((-9, -9, 329, 249, 0.9, 0), masks=(mask,))))[40:].any()


@pytest.mark.parametrize(("side", "is_dotted"), [(180, True), (60, False)])
def test_a_mesh_leaves_the_face_to_be_seen(canvas, side, is_dotted):
    points = np.mgrid[0:1:26j, 0:1:18j].reshape(2, -1).T * side + (70.5, 40.5)
    keypoints = np.float32([np.column_stack([points, np.ones(468)])])
    named = {"keypoint_names": tuple(map(str, range(468))), "bones": ((0, 17),)}
    box = 65, 35, 75 + side, 45 + side
    drawn = touched(canvas.paint(found((*box, 0.9, 0), keypoints=keypoints, **named)))
    columns, rows = points[18:].astype(int).T
    assert drawn[40 : 40 + side, 70].all()
    assert (drawn[rows, columns] == is_dotted).all()
    assert drawn[40 : 40 + side, 70 : 70 + side].mean() < 0.12


def classified(*labels, scores=(0.6, 0.2, 0.1, 0.05, 0.01), others=()):
    best = tuple(Classification("c", one, n, scores[n]) for n, one in enumerate(labels))
    return Result(
        GREY, {"c": Objects(model="c", labels=(*labels, *others))}, {}, 0, classifications=best
    )


def test_a_frames_classes_are_listed_and_a_mirror_leaves_them(canvas):
    drawn = canvas.paint(shown := classified("cat", "dog", "fox", scores=(0.8, 0.1, 0.001)))
    assert cv2.connectedComponents(touched(drawn).astype(np.uint8))[0] - 1 == 2
    assert np.array_equal(painted(shown, mirrored=True), drawn)
    left, top, width, height = label_of(drawn, 0)
    boxed = canvas.paint(result(GREY, (101, 100, 300, 200, 0.8, 0), labels=("cat",)))
    plate = boxed[100 - height : 100, 100 : 100 + width]
    assert np.array_equal(drawn[top : top + height, left : left + width], plate)


def test_long_names_do_not_bury_the_picture(canvas):
    tench = canvas.paint(classified("tench"))
    assert np.array_equal(canvas.paint(classified("tench, Tinca tinca")), tench)
    assert not np.array_equal(canvas.paint(classified("tench, old", others=["tench, new"])), tench)
    assert not touched(canvas.paint(classified("%s ## {0} " * 30)))[:, 280:].any()
    assert not touched(canvas.paint(classified(*"abcde"), (160, 120)))[60:].any()


def test_each_classifiers_best_follows_the_objects_label(canvas):
    def drawn(*said, left=20):
        own = tuple(Classification(model, label, 0, 0.5) for model, label in said)
        rows = (left, 60, left + 20, 100, 0.9, 0), (20, 160, 90, 200, 0.4, 1)
        return canvas.paint(found(*rows, classifications=(own, ())))

    def width(pixels):
        return touched(pixels)[45].sum()

    plain, one, two = drawn(), drawn(("a", "pug")), drawn(("a", "pug"), ("b", "pug"))
    assert width(two) - width(one) == width(one) - width(plain) > 40
    assert np.array_equal(one[62:], plain[62:])
    assert np.array_equal(drawn(("a", "pug, pug-dog"), ("a", "boxer")), one)
    assert width(drawn(("a", "pug"), left=295)) == width(one), "it stays in the picture"
