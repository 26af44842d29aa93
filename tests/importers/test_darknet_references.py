"""Whole networks against OpenCV's reader and a NumPy forward pass, on identical tensors."""

import cv2
import numpy as np
import onnxruntime
import pytest

from tests.support import darknet, opencv
from tests.support.matching import relative_error
from viewfinder.importers import Request
from viewfinder.importers.darknet import convert

CFGS = ["yolov3-tiny", "yolov4-tiny", "yolov4", "yolov4-csp", "yolov4x-mish", "yolov7-tiny"]
WITH_UNEQUAL_SHORTCUTS = ["yolov3-tiny-prn", "csresnext50-panet-spp-original-optimal"]


def ours(cfg, image):
    imported = convert(lambda role: cfg.with_suffix(f".{role}"), Request(image.shape[:1:-1]))
    session = onnxruntime.InferenceSession(imported.model.SerializeToString())
    return lambda tensor: session.run(["boxes", "scores"], {"image": tensor})


def assert_matches_references(cfg, images):
    network, image = ours(cfg, images[:1]), images[:1]
    boxes, scores = network(image)
    text = darknet.with_size(cfg.read_text(), *image.shape[:1:-1])
    weights = darknet.StoredWeights(cfg.with_suffix(".weights"))
    by_numpy = darknet.forward(text, image, weights)
    by_opencv = opencv.forward(opencv.read_network(text, weights.for_opencv()), image)
    for their_boxes, their_scores in by_numpy, by_opencv:
        errors = relative_error(boxes, their_boxes), relative_error(scores, their_scores)
        print(cfg.stem, *errors)
        assert max(errors) < 1e-4
        np.testing.assert_allclose(scores, their_scores, atol=1e-4)
        np.testing.assert_allclose(boxes, their_boxes, atol=0.02, rtol=1e-3)
    assert (scores > 0.25).any()
    assert relative_error(network(images[1:])[1], scores) > 0.05, "outputs ignore the picture"


@pytest.mark.parametrize("name", CFGS + WITH_UNEQUAL_SHORTCUTS)
@pytest.mark.slow
def test_the_makers_cfg_on_calibrated_weights(name, extra_data, photos, tmp_path):
    images = opencv.tensor([photos[0], photos[1][::-1]], (160, 128))
    folder = "darknet" if name in CFGS else "darknet-more"
    text = (extra_data / folder / f"{name}.cfg").read_text()
    cfg = darknet.write_seeded(tmp_path, name, text, images, objectness=0)
    assert_matches_references(cfg, images)
    cfg.with_suffix(".weights").unlink()  # up to 400 MB


def test_real_yolov4_tiny(tiny, photos):
    assert_matches_references(tiny, opencv.tensor(photos, (416, 416)))


def test_real_yolo_fastest(extra_data, photos):
    dog = cv2.imread(str(extra_data / "pictures/dog.jpg"))
    images = opencv.tensor([dog, photos[0]], (320, 320))
    assert_matches_references(extra_data / "models/yolo-fastest-1.1.cfg", images)


def test_own_class_count_and_size(tiny, photos, tmp_path):
    text = tiny.read_text().replace("classes=80", "classes=2").replace("filters=255", "filters=21")
    images = opencv.tensor(photos, (96, 64))
    cfg = darknet.write_seeded(tmp_path, "own", text, images, objectness=1)
    assert_matches_references(cfg, images)
