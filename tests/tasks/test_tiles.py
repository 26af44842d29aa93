"""The setting `tiles`: the grid, the merging across seams, and whole runs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import markers, onnx_files
from tests.support.matching import rows
from viewfinder import Mask, Objects, Pipeline, ViewfinderError
from viewfinder.core.geometry import Affine
from viewfinder.runtime.cpu.backend import CpuBackend
from viewfinder.tasks.seams import merged
from viewfinder.tasks.tiling import OVERLAP, auto_grid, regions

FRAME = 1000, 600
grids = st.tuples(st.integers(1, 6), st.integers(1, 6))


@given(st.tuples(st.integers(1, 300), st.integers(1, 300)), grids)
def test_tiles_cover_the_frame_and_overlap(frame, grid):
    whole, *tiles = regions(frame, grid)
    covered = np.zeros(frame[::-1], bool)
    for left, top, width, height in tiles or [whole]:
        assert left + width <= frame[0] and top + height <= frame[1]
        covered[top : top + height, left : left + width] = True
    assert whole == (0, 0, *frame) and covered.all()
    lefts = sorted({tile.left for tile in tiles})
    assert all(step <= (1 - OVERLAP) * tiles[0].width + 1 for step in np.diff(lefts))


def test_auto_follows_the_frame():
    assert auto_grid((640, 480), (640, 640)) == (1, 1)
    assert auto_grid((3840, 2160), (640, 640)) == (5, 3)


def seen_in(region, boxes, classes, **more):
    """What a perfect detector gives of a region: each box, cut off at its edges."""
    left, top, width, height = region
    cut = np.float32(boxes).reshape(-1, 4).clip([left, top] * 2, [left + width, top + height] * 2)
    kept = (cut[:, 2:] - cut[:, :2] > 1).all(axis=1)
    scores = np.full(kept.sum(), 0.5 + left / 1e4, np.float32)
    found = {"boxes": cut[kept], "scores": scores, "classes": np.int32(classes)[kept]}
    return Objects(model="", labels=("",) * 9, **found, **more)


boxes = st.tuples(*(st.integers(0, 590), st.integers(0, 290)), *[st.integers(8, 300)] * 2)


@given(st.lists(boxes, max_size=8), grids, st.booleans())
def test_a_perfect_detectors_pieces_become_its_objects(sizes, grid, whole_sees):
    truth = [(x, y, x + width, y + height) for x, y, width, height in sizes]
    tiles = regions(FRAME, grid)
    parts = [seen_in(tile, truth, range(len(truth))) for tile in tiles]
    if len(tiles) > 1 and not whole_sees:
        parts[0] = parts[0].only(np.arange(0))
    found = merged(parts, tiles, by_class=True)
    assert sorted(found.classes) == [*range(len(truth))] and all(np.diff(found.scores) <= 0)
    np.testing.assert_allclose(
        found.boxes[found.classes.argsort()].ravel(), np.ravel(truth), atol=1
    )


def test_a_piece_that_stops_short_of_its_seam_does_not_replace_the_whole():
    tiles, person = regions(FRAME, (1, 2)), (400, 100, 600, 550)
    parts = [seen_in(tile, [person], [0]) for tile in tiles]
    parts[1].boxes[0, 3] -= 10
    parts[1].scores[0] = 0.9
    assert merged(parts, tiles, by_class=True).boxes.tolist() == [[*person]]


def test_a_child_in_front_of_an_adult_stays():
    truth, tiles = [(400, 100, 600, 500), (480, 300, 540, 500)], regions(FRAME, (2, 2))
    found = merged([seen_in(tile, truth, [0, 0]) for tile in tiles], tiles, by_class=True)
    assert sorted(map(tuple, found.boxes.tolist())) == truth


def test_masks_keypoints_and_corners_are_joined_too():
    box, tiles = (300, 100, 700, 200), regions(FRAME, (2, 1))

    def piece(tile):
        left, _, right, _ = own = seen_in(tile, [box], [0]).boxes[0].tolist()
        grid = np.full((10, round((right - left) / 4)), 255, np.uint8)
        return {
            "masks": (Mask(grid, Affine.scaling(4, 10, left, 100), FRAME, tuple(own)),),
            "keypoint_names": ("left", "right"),
            "keypoints": np.float32([[[left, 150, left == 300], [right, 150, right == 700]]]),
            "corners": np.float32([[[left, 100], [right, 100], [right, 200], [left, 200]]]),
        }

    parts = [seen_in(tile, [box], [0], **piece(tile)) for tile in tiles]
    [found] = merged([parts[0].only(np.arange(0)), *parts[1:]], tiles, by_class=True)
    assert found.box == pytest.approx(box) and found.keypoints["right"] == (700, 150, 1)
    assert sorted(np.rint(found.corners).tolist()) == [[x, y] for x in box[::2] for y in box[1::2]]
    pixels = found.mask.pixels()
    assert pixels[102:198, 302:698].all() and pixels.sum() == pytest.approx(400 * 100, rel=0.03)


@pytest.mark.parametrize("tiles", ["2x2", 5])
def test_small_markers_are_found_once(backend, tmp_path, monkeypatch, tiles):
    """The second has more tiles than a batch holds on the CPU, and takes the GPU's larger one."""
    monkeypatch.setattr(CpuBackend, "max_batch", 4)
    model = onnx_files.save(onnx_files.markers(metadata=onnx_files.YOLO_NOTES), tmp_path / "a.onnx")
    side, grid = (576, (2, 2)) if tiles == "2x2" else (1344, (5, 5))
    assert regions((side, side), grid)[2] == (256, 0, 320, 320)
    red, blue = (40, 80, 80, 120), (side - 80, side - 40, side - 40, side)
    picture = markers.picture((side, side), red=red, blue=blue)
    with Pipeline(model, backend=backend.target.backend, tiles=tiles) as pipeline:
        found = rows(pipeline(picture, "rgb"))
    np.testing.assert_allclose(found[found[:, 5].argsort(), :4], [red, blue], atol=0.5)
    with Pipeline(model, backend="onnxruntime") as pipeline:
        assert len(pipeline(picture, "rgb")) == 0


@pytest.mark.parametrize(
    ("name", "tiles", "message"), [("faces", 2, "cannot run on tiles"), ("ssd", 640, "4x2")]
)
def test_mistakes(real_models, name, tiles, message):
    with pytest.raises(ViewfinderError, match=message):
        Pipeline(name, backend="onnxruntime", tiles=tiles)
