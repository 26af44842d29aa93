"""Trained SSDs: a quantised one, run in floats, against LiteRT, and SSDLite against TensorFlow."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.support.coco import box_precision
from tests.support.data import REFERENCES
from tests.support.matching import assert_agree, matched, rows
from viewfinder import Pipeline

FILE = "models/coco_ssd_mobilenet_v1_1.0_quant_2018_06_29.tflite"


def by_litert(path, pictures):
    litert = pytest.importorskip("ai_edge_litert.interpreter").Interpreter(str(path))
    litert.allocate_tensors()
    for picture in pictures:
        image = cv2.resize(picture, (300, 300))[None, ..., ::-1]
        litert.set_tensor(litert.get_input_details()[0]["index"], image)
        litert.invoke()
        boxes, classes, scores, _ = (
            litert.get_tensor(o["index"])[0] for o in litert.get_output_details()
        )
        boxes = boxes[:, [1, 0, 3, 2]].clip(0, 1) * (picture.shape[1::-1] * 2)
        yield np.column_stack([boxes, scores, classes])


@pytest.mark.slow
def test_it_is_as_accurate_as_litert(cpu, extra_data):
    with Pipeline(extra_data / FILE, backend="onnxruntime", score=0) as pipeline:
        results = list(pipeline.run(extra_data / "coco/images"))
    paths, ours = [Path(result.source) for result in results], [rows(result) for result in results]
    theirs = list(by_litert(extra_data / FILE, [cv2.imread(str(path)) for path in paths]))
    scores = [
        box_precision(extra_data / "coco/instances.json", paths, run) for run in (ours, theirs)
    ]
    print("AP", scores, matched(ours, theirs, 0.5), matched(theirs, ours, 0.5))
    assert scores[1] > 0.15 and scores[0] >= scores[1] - 0.01
    assert {len(found) for found in ours} == {10}


def test_the_card_and_the_path_alone_both_have_the_labels(backend, extra_data, real_models):
    for name in "ssd", extra_data / FILE:
        with Pipeline(name, backend=backend.target.backend, score=0.6) as pipeline:
            [result] = pipeline.run(extra_data / "pictures/dog.jpg")
        assert {"bicycle", "car"} <= {found.label for found in result}


def test_ssdlite_gives_tensorflows_detections(cpu, ssdlite, extra_data):
    with Pipeline(ssdlite, backend="onnxruntime", score=0.05) as pipeline:
        results = list(pipeline.run(extra_data / "coco/images"))
    paths, ours = [Path(result.source) for result in results], [rows(result) for result in results]
    recorded = np.load(REFERENCES / "tensorflow.npz")
    theirs = [recorded[f"ssdlite {path.stem}"] for path in paths]
    assert matched(ours, theirs, 0.1)[0] == matched(theirs, ours, 0.1)[0] == 1
    scores = [box_precision(extra_data / "coco/instances.json", paths, r) for r in (ours, theirs)]
    print("AP", scores, matched(ours, theirs, 0.1))
    assert scores[1] > 0.13 and scores[0] == pytest.approx(scores[1], abs=0.005)


@pytest.mark.parametrize(("name", "at_least"), [("ssd", 100), ("ssdlite", 30)])
def test_tensorrt_agrees_with_the_cpu(gpu, extra_data, real_models, ssdlite, name, at_least):
    model, runs = ssdlite if name == "ssdlite" else name, []
    for backend in "tensorrt", "onnxruntime":
        with Pipeline(model, backend=backend, score=0.25) as pipeline:
            runs.append([rows(result) for result in pipeline.run(extra_data / "coco/images")])
    assert_agree(*runs, at_least=at_least)
