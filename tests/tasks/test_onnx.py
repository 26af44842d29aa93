"""ONNX detectors, from a path or a card to boxes."""

import cv2
import numpy as np
import pytest
from onnx import numpy_helper

from tests.support import markers, onnx_files
from tests.support.data import KEPT, REFERENCES
from tests.support.matching import assert_agree, rows
from tests.support.networks import imported, outputs_of
from tests.support.onnx_files import YOLO_NOTES, save
from viewfinder import Pipeline, ViewfinderError
from viewfinder.catalog.resolve import Choice

PICTURE = markers.picture((320, 160), red=(40, 0, 80, 40), blue=(280, 120, 320, 160))
EXPECTED = {"red": (40, 0, 80, 40), "blue": (280, 120, 320, 160)}
EXPORTS = sorted((KEPT / "ultralytics").glob("*.onnx"))
NEEDS_EXPORTS = pytest.mark.skipif(
    not EXPORTS, reason="needs Ultralytics' exports: see docs/testing.md"
)


def finds(model, backend="onnxruntime"):
    with Pipeline(model, backend=backend) as pipeline:
        return {found.label: tuple(map(round, found.box)) for found in pipeline(PICTURE, "rgb")}


def card(folder, made, network, settings=""):
    save(made, folder / "a.onnx")
    head = 'format = 1\nimporter = "onnx"\nlabels = ["red", "green", "blue"]\n'
    text = f'{head}[files]\nweights = "a.onnx"\n[network]\n{network}\n[settings]\n{settings}'
    (folder / "a.toml").write_text(text)
    return folder / "a.toml"


@pytest.mark.parametrize("layout", ["yolov5", "yolov8", "end2end"])
def test_with_metadata_the_path_is_enough(backend, tmp_path, layout):
    made = onnx_files.markers(layout, "float[n,3,h,w]", {**YOLO_NOTES, "imgsz": "[64, 64]"})
    assert finds(save(made, tmp_path / "a.onnx"), backend.target.backend) == EXPECTED


@pytest.mark.parametrize("element", ["float", "uint8"])
@pytest.mark.parametrize("shape", ["[n,3,h,w]", "[1,h,w,3]"])
@pytest.mark.slow
def test_a_card_fixes_the_open_sides_of_any_input(tmp_path, element, shape):
    made = onnx_files.markers(image=element + shape)
    assert finds(card(tmp_path, made, 'layout = "yolov8"', 'size = "64x64"')) == EXPECTED


@pytest.mark.parametrize(
    ("options", "network"),
    [
        ({"bgr": True}, 'layout = "YOLOv8"\norder = "BGR"'),
        ({"unit": 64}, 'layout = "yolov8"\nnormalised = true'),
        ({}, 'layout = "yolov8"\nrange = [9, 264]\nmean = [9, 9, 9]\nstd = [255, 255, 255]'),
        ({"layout": "end2end"}, 'layout = "end2end"\nclasses = 3'),
        ({"layout": "end2end"}, 'layout = "end2end"'),
    ],
)
def test_a_card_says_what_the_file_does_not(tmp_path, options, network):
    assert finds(card(tmp_path, onnx_files.markers(**options), network)) == EXPECTED


@pytest.mark.parametrize("image", ["float[4,3,64,64]", "float[2,64,64,3]"])
def test_a_fixed_batch_is_filled_with_the_one_frame(tmp_path, image):
    made = onnx_files.markers(image=image, metadata=YOLO_NOTES)
    for tensor in made.graph.initializer:
        values, batch = numpy_helper.to_array(tensor), int(image[6])
        if tensor.name in ("centres", "sides", "flat"):
            values = values * [batch, 1, 1] if tensor.name == "flat" else values.repeat(batch, 0)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    assert finds(save(made, tmp_path / "a.onnx")) == EXPECTED


def test_a_yolo_that_was_trained_in_detroit_is_no_detr(tmp_path):
    notes = {**YOLO_NOTES, "description": "Ultralytics YOLO11n model trained on detroit/data.yaml"}
    assert finds(save(onnx_files.markers(metadata=notes), tmp_path / "a.onnx")) == EXPECTED


def test_one_channel_is_opencvs_grey(tmp_path):
    network = imported(
        "onnx", save(onnx_files.model("y = Relu(x)", "float[1,1,8,8]"), tmp_path / "a")
    )
    rgb = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)
    [ours] = outputs_of(network, rgb.transpose(2, 0, 1)[None])
    np.testing.assert_allclose(255 * ours[0, 0], cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), atol=0.51)


@pytest.mark.parametrize(
    "tail",
    [
        "y = NonMaxSuppression(boxes, chances, many, third)",
        "s = Transpose<perm=[0,2,1]>(chances)  y = EfficientNMS_TRT<iou_threshold=0.3>(boxes, s)",
    ],
)
def test_a_files_own_suppression_is_cut_off_by_itself(tmp_path, tail):
    made = onnx_files.markers()
    del made.graph.node[-1:]
    corners = """half = Div(sides, two)  low = Sub(centres, half)  high = Add(centres, half)
        table = Concat<axis=1>(low, high)  fixed = Transpose<perm=[0,2,1]>(table)
        all = ReduceMin<keepdims=0>(real)  none = Sub(all, all)  boxes = Add(fixed, none)"""
    made.graph.MergeFrom(onnx_files.model(f"{corners}  {tail}", many=[99], third=[0.3]).graph)
    del made.graph.input[1:], made.graph.output[1:]
    path = card(tmp_path, made, 'layout = "boxes"\nrange = [0, 1]', "letterbox = true")
    assert finds(path) == EXPECTED
    assert Choice((str(path),)).models()[0].convert().spec.overlap == 0.3


def test_a_card_cuts_off_a_files_own_suppression(tmp_path):
    made = onnx_files.markers("end2end")
    del made.graph.node[-2:]
    tail = """corners = Concat<axis=1>(low, high)  boxes = Transpose<perm=[0,2,1]>(corners)
        [turn] scores = Transpose<perm=[0,2,1]>(chances)  y = NonMaxSuppression(boxes, chances)"""
    made.graph.node.extend(onnx_files.model(tail).graph.node)
    network = 'layout = "boxes"\nrange = [0, 1]\ntensors = ["boxes", "turn"]'
    assert finds(card(tmp_path, made, network, "letterbox = true")) == EXPECTED


@pytest.mark.parametrize(
    ("network", "settings", "message"),
    [
        ('layout = "end2end"', "size = 64", r"it gives \[1, 7, 64\], and end2end is"),
        ('layout = "yolov5"', "size = 64", "has 7 boxes of 59 classes. Try yolov8"),
        ('layout = "yolov5"\nclasses = 59', "size = 64", "has 3 labels.* has 59 classes"),
        ('layout = "yolov8"', "size = 96", "Try a size whose sides are multiples of 32"),
        ('layout = "boxes"', "", "network lacks a range"),
        ('tensors = ["lost"]', "size = 64", "does not fit its card: it has no layer 'lost'"),
        ("range = [0, 1]", "size = 64", r"Give its card a task, or its \[network\] a layout"),
        ("std = [1, 0, 1]", "", "network.std must be three numbers above 0"),
        (
            "normalized = true",
            "",
            "not a known key. Use range, order, mean, std, resize, tensors, layout, normalised",
        ),
    ],
)
@pytest.mark.slow
def test_a_wrong_card_is_explained(tmp_path, network, settings, message):
    with pytest.raises(ViewfinderError, match=message):
        finds(card(tmp_path, onnx_files.markers(image="float[1,3,h,w]"), network, settings))


def test_a_layout_that_the_files_names_contradict_is_refused(tmp_path):
    made = onnx_files.markers(metadata=YOLO_NOTES)
    with pytest.raises(ViewfinderError, match="it names 3 classes, but as yolov5 it has 59"):
        finds(card(tmp_path, made, 'layout = "yolov5"\nclasses = 59'))


def test_end2end_is_held_to_the_classes_of_its_own_arithmetic(tmp_path):
    made = onnx_files.markers("end2end")
    del made.graph.node[-3:]
    tail = """rest = Mod(best, three)  number = Cast<to=1>(rest)
        columns = Concat<axis=1>(low, high, sure, number)  y = Transpose<perm=[0,2,1]>(columns)"""
    made.graph.MergeFrom(onnx_files.model(tail, three=3).graph)
    del made.graph.input[1:], made.graph.output[1:]
    with pytest.raises(ViewfinderError, match="it has 3 classes, not 2"):
        finds(card(tmp_path, made, 'layout = "end2end"\nclasses = 2'))


def test_an_end2end_row_beyond_the_labels_is_kept(backend, tmp_path):
    path = card(tmp_path, onnx_files.markers("end2end"), 'layout = "end2end"')
    path.write_text(path.read_text().replace(', "green", "blue"', ""))
    expected = {"red": EXPECTED["red"], "unlabelled": EXPECTED["blue"]}
    assert finds(path, backend.target.backend) == expected


def test_four_classes_are_not_taken_for_boxes(tmp_path):
    made = onnx_files.model("y = Reshape(x, rows)  z = Relu(y)", rows=[1, -1, 4])
    made.graph.output.add(name="z")
    with pytest.raises(ViewfinderError, match="either output could be the boxes"):
        finds(card(tmp_path, made, 'layout = "boxes"\nrange = [0, 1]'))


def test_what_convert_writes_opens_again(cli, tmp_path):
    cfg = markers.write_model(tmp_path, letterbox=True)
    assert cli("convert", cfg, "-o", tmp_path / "a.onnx", "--precision", "fp16")[0] == 0
    assert finds(tmp_path / "a.onnx") == EXPECTED


def assert_same_boxes(ours, theirs):
    """Ultralytics keeps what lies wholly off the picture, as boxes of no area."""
    theirs = theirs[(theirs[:, 2:4] > theirs[:, :2]).all(axis=1)]
    assert len(ours) == len(theirs) > 20
    assert np.abs(ours[:, None] - theirs).max(axis=2).min(axis=0).max() < 0.01


@pytest.mark.parametrize("layout", ["yolov8", "end2end"])
def test_ultralytics_raw_outputs_decode_to_its_boxes(tmp_path, layout):
    recorded = np.load(REFERENCES / "ultralytics.npz")
    body = "mean = ReduceMean<keepdims=0>(x)  nothing = Sub(mean, mean)  y = Add(nothing, raw)"
    notes = {**YOLO_NOTES, "task": "detect"}
    made = onnx_files.model(body, "float[1,3,160,192]", metadata=notes, raw=recorded[layout])
    with Pipeline(save(made, tmp_path / "a.onnx"), backend="onnxruntime") as pipeline:
        ours = rows(pipeline(np.zeros(recorded["shape"], np.uint8), "bgr"))
    assert_same_boxes(ours, recorded[f"{layout} found"])


@NEEDS_EXPORTS
@pytest.mark.parametrize("path", EXPORTS or [None], ids=lambda path: path and path.stem)
def test_ultralytics_exports_give_its_boxes(path):
    recorded = np.load(path.with_suffix(".npz"))
    with Pipeline(path, backend="onnxruntime") as pipeline:
        result = pipeline(recorded["picture"], "bgr")
    assert_same_boxes(rows(result), recorded["found"])
    assert {found.label for found in result} <= {"cat", "dog", "sea lion"}


@NEEDS_EXPORTS
def test_tensorrt_agrees_with_the_cpu(gpu):
    path, runs = KEPT / "ultralytics/yolov8.onnx", []
    for backend in "tensorrt", "onnxruntime":
        with Pipeline(path, backend=backend) as pipeline:
            runs.append([rows(pipeline(np.load(path.with_suffix(".npz"))["picture"], "bgr"))])
    assert_agree(*runs, at_least=20)
