"""Seeded files from the real exporters, by their path, against the exporters' own decoding."""

import json

import numpy as np
import pytest

from tests.support import onnx_files
from tests.support.data import REFERENCES
from tests.support.exports import assert_same, export
from tests.support.matching import assert_agree, rows
from viewfinder import Pipeline

TASKS = "detect", "segment", "pose", "obb"
YOLOS = [
    *(f"{family}-{task}" for family in ("yolo11", "yolo26") for task in TASKS),
    *(f"yolo11-{task}-nms" for task in TASKS),
    *("yolo26-segment-raw", "yolo11-pose-2d", "yolo11-detect-batch2"),
]
TFLITES = [
    *(f"{model}-{way}-tflite" for model in ("yolov8", "yolo26") for way in ("litert", "onnx2tf")),
    *("yolo11-litert-tflite", "yolov8-saved_model-tflite", "yolo26-saved_model-tflite"),
]
DETRS = "rtdetr-ultralytics", "rt-detr-v2", "rt-detr-hf", "d-fine", "d-fine-hf", "rf-detr"
RECORDED = [*(name for name in YOLOS[:8] if "detect" not in name), "rtdetr-ultralytics"]


def run(path, theirs, backend="onnxruntime"):
    score = {"score": float(theirs["score"])} if "found" in theirs and "score" in theirs else {}
    with Pipeline(path, backend=backend, **score) as pipeline:
        return pipeline(theirs["picture"], "bgr")


def replayed(name, folder):
    """A file that gives an export's recorded outputs, and its maker's results from those."""
    with np.load(REFERENCES / "ultralytics-tasks.npz") as arrays:
        own = {key.partition("/")[2]: arrays[key] for key in arrays if key.startswith(f"{name}/")}
    metadata, (height, width, _) = json.loads(own["metadata"].item()), own["shape"]
    outputs = {key: values for key, values in own.items() if key.startswith("output")}
    made = onnx_files.constant(outputs, "float[1,3,h,w]", metadata)
    if "masks" in own:
        found, cells = own["retina_found"], np.unpackbits(own["retina_masks"]).astype(bool)
        own |= {
            "found": found,
            "masks": cells[: len(found) * height * width].reshape(-1, height, width),
        }
    return onnx_files.save(made, folder / "a.onnx"), own | {"picture": np.zeros(own["shape"], "u1")}


def slack(name):
    """Ultralytics scales a rotated box's sides as if it were upright, by slightly unequal gains."""
    return 1 if "obb" in name else 0.01


@pytest.mark.parametrize("name", RECORDED)
def test_recorded_outputs_decode_as_in_ultralytics(backend, tmp_path, name):
    path, theirs = replayed(name, tmp_path)
    with Pipeline(path, backend=backend.target.backend, precision="fp32") as pipeline:
        assert_same(pipeline(theirs["picture"], "bgr"), theirs, slack(name))


@pytest.mark.parametrize("name", RECORDED[:3])
@pytest.mark.slow
def test_what_convert_writes_of_each_task_opens_again(cli, tmp_path, name):
    path, theirs = replayed(name, tmp_path)
    assert cli("convert", path, "-o", tmp_path / "b.onnx")[0] == 0
    assert_same(run(tmp_path / "b.onnx", theirs), theirs, slack(name))


@pytest.mark.parametrize("name", RECORDED[:3])
def test_each_task_is_tracked_written_and_verified(cli, video, tmp_path, name):
    path, _ = replayed(name, tmp_path)
    arguments = "-m", path, "--track", "--headless", "--frames", "3", "--results", "-"
    first, _, last = (
        json.loads(line)["objects"] for line in cli("run", video, *arguments)[1].splitlines()
    )
    field = {"segment": "mask", "pose": "keypoints", "obb": "corners"}[name.partition("-")[2]]
    assert [one["track"] for one in last] == list(range(1, len(first) + 1))
    assert [one[field] for one in last] == [one[field] for one in first] != []
    status, report, _ = cli("verify", path, "--source", video, "--frames", "2")
    assert status == 0 and "0 missed, 0 extra" in report


@pytest.mark.parametrize("name", [*YOLOS, *TFLITES, *DETRS])
@pytest.mark.slow
def test_an_export_gives_its_makers_objects(name):
    path, theirs = export(name)
    assert_same(run(path, theirs), theirs)


@pytest.mark.parametrize("name", [*YOLOS[1:4], "yolo26-detect"])
@pytest.mark.slow
def test_tensorrt_agrees_with_the_cpu(gpu, name):
    path, theirs = export(name)
    runs = ([rows(run(path, theirs, backend))] for backend in ("tensorrt", "onnxruntime"))
    assert_agree(*runs, at_least=5)


@pytest.mark.slow
def test_rt_detr_stays_in_fp16_on_tensorrt(gpu):
    path, theirs = export("rt-detr-v2")
    with Pipeline(path, backend="tensorrt", score=float(theirs["score"])) as pipeline:
        assert pipeline.group.precision == "fp16"
        ours = rows(pipeline(theirs["picture"], "bgr"))
    # Seeded scores lie so close that rounding picks other queries: on the CPU, for 8% of the boxes.
    assert_agree([ours], [rows(run(path, theirs))], at_least=20, least_share=0.8)


@pytest.mark.parametrize("name", ["yolo11-classify", "yolo26-classify"])
def test_a_classifier_gives_its_makers_probabilities(name):
    path, theirs = export(name)
    ours, best = run(path, theirs).classifications, np.argsort(-theirs["probabilities"])[:5]
    assert [one.class_id for one in ours] == best.tolist()
    np.testing.assert_allclose(
        [one.score for one in ours], theirs["probabilities"][best], atol=1e-5
    )


def test_segformer_gives_its_makers_pixels():
    path, theirs = export("segformer-hf")
    same = sum(
        (one.mask.pixels() & (theirs["classes"] == one.class_id)).sum() for one in run(path, theirs)
    )
    assert same > 0.99 * theirs["classes"].size and len(np.unique(theirs["classes"])) > 2
