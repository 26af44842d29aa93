"""The whole way from a picture to objects, on both back ends."""

import json

import cv2
import numpy as np
import pytest

from tests.support import darknet, markers, media, opencv
from tests.support.matching import assert_agree, rows
from viewfinder import Pipeline, ViewfinderError


def boxes_by_label(result):
    assert len({found.label for found in result}) == len(result)
    return {found.label: pytest.approx(found.box, abs=1) for found in result}


def test_markers_at_each_edge_when_stretched(backend, model):
    with Pipeline(model, backend=backend.target.backend) as pipeline:
        for boxes in (
            {"red": (0, 135, 160, 180), "green": (1120, 180, 1280, 225)},
            {"red": (480, 0, 640, 45), "blue": (640, 315, 800, 360)},
        ):
            assert boxes_by_label(pipeline(markers.picture((1280, 360), **boxes), "rgb")) == boxes


@pytest.mark.parametrize("by_cfg", [True, False])
def test_markers_at_each_edge_when_letterboxed(backend, tmp_path, by_cfg):
    # The picture lands on 256 x 72 of 256 x 104, under two cells of bar: a cell is 40 pixels.
    cfg = markers.write_model(tmp_path, size=(256, 104), letterbox=by_cfg)
    settings = {} if by_cfg else {"letterbox": True}
    with Pipeline(cfg, backend=backend.target.backend, **settings) as pipeline:
        for boxes in (
            {"red": (0, 160, 40, 200), "green": (1240, 120, 1280, 160)},
            {"red": (600, 0, 640, 40), "blue": (640, 320, 680, 360)},
        ):
            assert boxes_by_label(pipeline(markers.picture((1280, 360), **boxes), "rgb")) == boxes


def test_an_object_half_outside_is_clipped_and_kept(backend, tmp_path):
    cfg = markers.write_model(tmp_path)
    cfg.write_text(cfg.read_text().replace("anchors=8,8", "anchors=24,8"))
    with Pipeline(cfg, backend=backend.target.backend) as pipeline:
        result = pipeline(markers.picture(red=(0, 40, 40, 80)), "rgb")
    assert boxes_by_label(result) == {"red": (0, 40, 80, 80)}


def test_scores_that_are_not_numbers_are_an_error(backend, tmp_path):
    cfg = markers.write_model(tmp_path)
    # Infinite objectness times a class score of 0.
    cfg.write_text(cfg.read_text() + "new_coords=1\n")
    values = np.zeros(8 + 8 * 192, "<f4")
    values[8 + 4 * 192 : 8 + 5 * 192] = 3e38
    cfg.with_suffix(".weights").write_bytes(darknet.HEADER + values.tobytes())
    with (
        pytest.raises(ViewfinderError, match="not numbers"),  # on a GPU, from the engine's check
        Pipeline(cfg, backend=backend.target.backend, precision="fp32") as pipeline,
    ):
        pipeline(markers.picture(), "rgb")


def test_yolov4_tiny_finds_the_people_in_the_demo_clip(backend, tiny, demo):
    photos = [picture for _, picture in media.read_video(demo, "bgr24", step=15)]
    network = opencv.read_network(tiny.read_text(), tiny.with_suffix(".weights").read_bytes())
    with Pipeline(tiny, labels="coco.txt", backend=backend.target.backend, nms="iou") as pipeline:
        results = [pipeline(photo, "bgr") for photo in photos]
    assert sum(found.label == "person" for result in results for found in result) >= 16
    theirs = [opencv.detect(network, photo, (416, 416)) for photo in photos]
    assert_agree([rows(result) for result in results], theirs, at_least=16)


@pytest.mark.slow
def test_the_coco_sample_gives_opencvs_boxes(backend, tiny, extra_data):
    network = opencv.read_network(tiny.read_text(), tiny.with_suffix(".weights").read_bytes())
    with Pipeline(tiny, backend=backend.target.backend, nms="iou") as pipeline:
        results = list(pipeline.run(extra_data / "coco/images"))
    assert len(results) == len(
        json.loads((extra_data / "coco/instances.json").read_text())["images"]
    )
    theirs = [opencv.detect(network, cv2.imread(result.source), (416, 416)) for result in results]
    assert_agree([rows(result) for result in results], theirs, at_least=100)


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
def test_tensorrt_gives_the_cpus_detections_on_real_video(gpu, tiny, demo, precision):
    found = []
    for options in {"backend": "tensorrt", "precision": precision}, {"backend": "onnxruntime"}:
        with Pipeline(tiny, **options) as pipeline:
            found.append([rows(result) for result in pipeline.run(demo)])
    assert_agree(*found, at_least=230)
