"""Rotated suppression, and what is gathered for the boxes that are kept."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from viewfinder.core.geometry import Affine
from viewfinder.core.mask import Mask
from viewfinder.runtime.contract import Criteria, FirstSlots, Steps
from viewfinder.runtime.cpu.rotated_nms import gaussians, probiou

SIZE = 96, 64


def run(bench, nms, after, criteria, slots):
    graph = bench.stream.capture({"all": Steps(FirstSlots(step, slots) for step in (nms, after))})
    nms.set_params(criteria, [(Affine(), SIZE)] * slots)
    graph.launch()
    graph.wait()
    return nms.read()


def scene(random, slots, count):
    centres, halves = (
        random.uniform(0, SIZE, (slots, count, 2)),
        random.uniform(2, 30, (slots, count, 2)),
    )
    return np.dstack([centres - halves, centres + halves]), random.random((slots, count, 2))


def test_each_kept_box_gets_its_own_row(bench):
    boxes, scores = scene(np.random.default_rng(0), 3, 200)
    nms = bench.stream.nms(bench.tensor(boxes), bench.tensor(scores))
    rows = bench.stream.gather_rows(nms, bench.tensor(np.dstack([boxes, scores])))
    for slot, kept in enumerate(run(bench, nms, rows, Criteria(0.5, 0.5), slots=2)):
        own = rows.read(slot, len(kept.scores))
        np.testing.assert_allclose(own[:, :4].clip(0, SIZE * 2), kept.boxes, atol=1e-3)
        np.testing.assert_array_equal(own[np.arange(len(own)), 4 + kept.classes], kept.scores)
        assert len(own) > 20


def test_a_mask_is_the_enlarged_sum_of_prototypes_within_its_box(bench):
    boxes, scores = scene(random := np.random.default_rng(0), 2, 30)
    weights, prototypes = random.normal(0, 0.5, (2, 30, 8)), random.normal(size=(2, 8, 16, 24))
    weights[:, 0], scores[:, 0] = 0, 1
    nms = bench.stream.nms(tensor := bench.tensor(boxes), bench.tensor(scores))
    inputs = tensor, bench.tensor(weights), bench.tensor(prototypes)
    masks = bench.stream.assemble_masks(nms, *inputs, SIZE, most=20)
    for slot, kept in enumerate(run(bench, nms, masks, Criteria(0.3, 1), slots=2)):
        patches, invalid = masks.read(slot, 20)
        assert (len(patches), invalid) == (20, 0)
        for patch, box, score in list(zip(patches, kept.boxes, kept.scores, strict=False))[2:]:
            row = np.abs(scores[slot] - score).min(axis=1).argmin()
            logits = cv2.resize(np.tensordot(weights[slot, row], prototypes[slot], 1), SIZE)
            y, x = np.mgrid[: SIZE[1], : SIZE[0]]
            is_inside = (x >= box[0]) & (x < box[2]) & (y >= box[1]) & (y < box[3])
            place = Affine.scaling(4, 4, 4 * patch.left, 4 * patch.top)
            differs = Mask(patch.grid, place, SIZE, tuple(box)).pixels() != (
                is_inside & (logits > 0)
            )
            assert np.abs(logits[differs]).max(initial=0) < 0.3 and not differs[~is_inside].any()


def test_an_empty_mask_and_one_of_no_numbers_are_told(bench):
    boxes, scores = np.tile([9.0, 9, 40, 40], (1, 3, 1)), [[[0.9], [0.8], [0.7]]]
    nms = bench.stream.nms(tensor := bench.tensor(boxes), bench.tensor(scores))
    inputs = bench.tensor([[[1], [-1], [np.nan]]]), bench.tensor(np.ones((1, 1, 16, 24)))
    masks = bench.stream.assemble_masks(nms, tensor, *inputs, SIZE, most=3)
    run(bench, nms, masks, Criteria(0.3, 1), slots=1)
    patches, invalid = masks.read(0, 3)
    assert ([patch.is_empty for patch in patches[:2]], invalid) == ([False, True], 1)


ORIENTED = st.tuples(*[st.floats(-5, 5)] * 2, *[st.floats(4, 20)] * 2, st.floats(-4, 4))


@given(ORIENTED, ORIENTED)
def test_probiou_is_one_less_the_hellinger_distance(one, other):
    y, x = np.mgrid[-40:40:0.25, -40:40:0.25]

    def density(centre_x, centre_y, width, height, angle):
        own = ((x - centre_x) + 1j * (y - centre_y)) * np.exp(-1j * angle)
        values = np.exp(-6 * ((own.real / width) ** 2 + (own.imag / height) ** 2))
        return values / values.sum()

    hellinger = np.sqrt(max(1 - np.sqrt(density(*one) * density(*other)).sum(), 0))
    shapes = gaussians(np.array([one, other]))
    assert probiou(shapes[0], shapes[1:]) == pytest.approx(1 - hellinger, abs=2e-3)


@pytest.mark.parametrize("count", [40, 1500])
def test_a_rotated_box_stays_if_no_better_one_of_its_class_overlaps_it(bench, count):
    boxes, scores = scene(random := np.random.default_rng(count), 2, count)
    sides, angles = boxes[..., 2:] - boxes[..., :2], random.uniform(0, 3, (2, count))
    oriented = np.float32(np.dstack([boxes[..., :2] + sides / 2, sides, angles]))
    nms = bench.stream.rotated_nms(*map(bench.tensor, (boxes, scores, oriented)))
    rows = bench.stream.gather_rows(nms, bench.tensor(oriented))
    for slot, kept in enumerate(run(bench, nms, rows, Criteria(0.3, 0.5), slots=2)):
        shapes, own = gaussians(oriented[slot]), np.float32(scores[slot])
        expected = [
            (own[row, c], row)
            for row, c in np.argwhere(own > 0.3)
            if not (probiou(shapes[row], shapes[own[:, c] > own[row, c]]) > 0.5).any()
        ]
        order = [row for _, row in sorted(expected, reverse=True)]
        np.testing.assert_array_equal(rows.read(slot, len(kept.scores)), oriented[slot, order])
        assert 10 < len(order) < (own > 0.3).sum()
