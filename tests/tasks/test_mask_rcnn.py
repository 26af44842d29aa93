"""Mask R-CNN against what torchvision and Matterport's code found with the same files."""

import json

import numpy as np
import pytest
from PIL import Image

from tests.support import seeded
from tests.support.coco import average_precision
from tests.support.data import KEPT
from tests.support.matching import iou, rows
from viewfinder import Pipeline

SMALL_CARD = """
format = 1
importer = "matterport"
labels = ["BG", "square", "circle", "triangle"]
files.weights = "matterport-small.h5"

[network]
anchor_sizes = [8, 16, 32, 64, 128]
anchor_ratios = [0.4, 1.5]
mean = [43.5, 39.6, 48.2]
short_side = 192

[settings]
size = 256
proposals = 300
count = 60
score = 0.7
"""


def find(pipeline, size):
    return pipeline(seeded.picture(*size), "rgb")


def assert_same(result, name, pixels, score, share=1.0):
    """That `share` of the recorded objects have a twin within so many pixels and so much score."""
    ours, objects = rows(result), list(result)
    theirs, masks = seeded.recorded_finds(name, *result.size)
    assert len(theirs) >= 24 and len(set(theirs[:, 5])) >= 3
    assert len(ours) == pytest.approx(len(theirs), rel=1 - share)
    apart = np.abs(theirs[:, None] - ours) / [*[pixels] * 4, score, 0.5]
    twins, has_twin = apart.max(axis=2).argmin(axis=1), apart.max(axis=2).min(axis=1) <= 1
    overlaps = [
        ((mine := objects[twin].mask.pixels()) & mask).sum() / (mine | mask).sum()
        for twin, mask, counts in zip(twins, masks, has_twin, strict=False)
        if counts and mask.any()
    ]
    print(f"{has_twin.mean():.0%} of {len(theirs)}; masks' IoU {np.median(overlaps):.3f}")
    assert has_twin.mean() >= share
    assert np.median(overlaps) > 0.97


def assert_alike(result, name):
    """For a frame that is resized. Seeded weights magnify the rounding of its pixels."""
    ours, (theirs, _) = rows(result), seeded.recorded_finds(name, *result.size)
    best = [iou(row, ours[ours[:, 5] == row[5]]).max(initial=0) for row in theirs]
    print(f"{np.mean(np.greater(best, 0.9)):.0%} of {len(theirs)} overlap by 0.9")
    assert np.median(best) > 0.9


@pytest.fixture(scope="module")
def options(backend):
    return {"backend": backend.target.backend, "precision": "fp32"}


@pytest.fixture(scope="module")
def small(options, checkpoint):
    weights = checkpoint("torchvision.pth")
    with Pipeline("mask-rcnn", weights=weights, size="320x256", **options) as pipeline:
        yield pipeline


@pytest.mark.parametrize("size", [(320, 256), (200, 256)], ids=["landscape", "portrait"])
@pytest.mark.slow
def test_the_best_hundred_are_torchvisions(small, size):
    assert_same(find(small, size), "torchvision", pixels=0.02, score=5e-4)


def test_a_larger_frame_has_the_same_objects_at_its_own_scale(small):
    result = small(seeded.picture(320, 256).repeat(3, axis=0).repeat(3, axis=1), "rgb")
    theirs, _ = seeded.recorded_finds("torchvision", 320, 256)
    np.testing.assert_allclose(rows(result)[:10], theirs[:10] * [3, 3, 3, 3, 1, 1], atol=0.05)


def test_no_objects_and_then_one_class(options, checkpoint):
    settings = {"size": "320x256", "weights": checkpoint("torchvision.pth"), **options}
    with Pipeline("mask-rcnn", score=1, **settings) as pipeline:
        assert find(pipeline, (320, 256)).to_json()["objects"] == []
    theirs, _ = seeded.recorded_finds("torchvision", 320, 256)
    chosen = theirs[theirs[:, 5] == theirs[0, 5]]
    with Pipeline("mask-rcnn", classes=[int(theirs[0, 5])], **settings) as pipeline:
        ours = rows(find(pipeline, (320, 256)))
    assert set(ours[:, 5]) == {theirs[0, 5]}
    np.testing.assert_allclose(ours[: len(chosen)], chosen, atol=0.02)


@pytest.mark.slow
def test_torchvision_at_its_full_size(options, checkpoint):
    with Pipeline(checkpoint("torchvision.pth"), **options) as pipeline:
        assert_same(find(pipeline, (1333, 749)), "torchvision", 0.05, 5e-4, share=0.97)
        assert_alike(find(pipeline, (1920, 1080)), "torchvision")


@pytest.mark.slow
def test_a_file_of_2020_with_its_own_classes_and_a_portrait_input(options, checkpoint):
    settings = {"size": "256x320", "proposals": 200, "count": 60}
    with Pipeline(checkpoint("torchvision-old.pth"), **settings, **options) as pipeline:
        assert_same(find(pipeline, (256, 320)), "torchvision-old", pixels=0.02, score=5e-4)


@pytest.mark.slow
def test_matterport_at_its_full_size(options, checkpoint):
    weights = checkpoint("matterport.h5")
    with Pipeline("mask-rcnn-matterport", weights=weights, **options) as pipeline:
        for size in (1024, 768), (2048, 1536):
            assert_same(find(pipeline, size), "matterport", pixels=1, score=5e-4, share=0.95)


@pytest.mark.slow
def test_matterport_as_its_users_configure_it(options, checkpoint):
    (card := checkpoint("matterport-small.h5").with_suffix(".toml")).write_text(SMALL_CARD)
    with Pipeline(card, **options) as pipeline:
        for size in (256, 192), (192, 256):
            assert_same(result := find(pipeline, size), "matterport-small", 1, 5e-4, share=0.95)
        assert {found.label for found in result} == {"square", "circle", "triangle"}


@pytest.mark.slow
def test_a_trained_model_is_as_accurate_as_in_torchvision(backend, extra_data):
    """In the back end's usual precision."""
    if not (notes := KEPT / "trained" / "finds.json").exists():
        pytest.skip("needs a run of tests/references/train_mask_rcnn.py")
    trained, ours = json.loads(notes.read_text()), []
    settings = {"backend": backend.target.backend, "size": trained["side"], "score": 0.05}
    with Pipeline(notes.with_name("mask-rcnn.pth"), **settings) as pipeline:
        for id_ in trained["pictures"]:
            picture = Image.open(extra_data / f"coco/images/{id_:012}.jpg").convert("RGB")
            ours += (as_coco(id_, found) for found in pipeline(np.asarray(picture), "rgb"))
    with Pipeline(notes.with_name("mask-rcnn.pth"), **{**settings, "score": 1}) as pipeline:
        assert pipeline(np.asarray(picture), "rgb").to_json()["objects"] == []
    for kind in "bbox", "segm":
        our, their = (
            average_precision(extra_data / "coco/instances.json", finds, kind, trained["pictures"])
            for finds in (ours, trained["finds"])
        )
        print(kind, "AP", our, "against", their)
        assert their > 0.2 and our == pytest.approx(their, abs=0.01)


def as_coco(picture, found):
    left, top, right, bottom = found.box
    return {
        "image_id": picture,
        "category_id": found.class_id + 1,
        "score": found.score,
        "bbox": [left, top, right - left, bottom - top],
        "segmentation": found.mask.to_json(),
    }
