"""TFLite files that are damaged, absurd or not what their card says."""

import json
import zipfile

import numpy as np
import pytest
from flatbuffers import flexbuffers
from hypothesis import given
from hypothesis import strategies as st

from tests.support import data, markers
from tests.support.networks import damaged, refusal
from tests.support.tflite import Writer, by_litert, converted, sparse_convolution
from viewfinder import Pipeline, ViewfinderError
from viewfinder.catalog.resolve import catalogue
from viewfinder.importers import Request
from viewfinder.importers.tflite import convert
from viewfinder.importers.tflite.file import packed_metadata

SHAPE = 1, 9, 8, 3


def ssd(**options):
    """Of twelve anchors and two classes, whose outputs are the picture's own pixels."""
    net, random = Writer((1, 3, 4, 3)), np.random.default_rng(0)
    inputs = 0, net.random(4, 1, 1, 3), net.random(4)
    codes = net.add("CONV_2D", inputs, (1, 3, 4, 4), "Conv2D", strideH=1, strideW=1)
    codes, scores = (
        net.add("RESHAPE", [tensor, net.constant([1, 12, width], "int32")], (1, 12, width))
        for tensor, width in ((codes, 4), (net.add("LOGISTIC", [0], (1, 3, 4, 3)), 3))
    )
    anchors = net.constant(np.hstack([random.uniform(0.35, 0.65, (12, 2)), np.full((12, 2), 0.2)]))
    options = {
        "y_scale": 10.0,
        "x_scale": 8.0,
        "h_scale": 9.0,
        "w_scale": 7.0,
        "num_classes": 2,
        "nms_iou_threshold": 0.2,
        "nms_score_threshold": 0.0,
        "max_detections": 5,
        "max_classes_per_detection": 1,
        **options,
    }
    custom = bytes(flexbuffers.Dumps(options))
    net.add("TFLite_Detection_PostProcess", [codes, scores, anchors], (), custom=custom)
    net.graph.operators[-1].outputs += [net.tensor(()) for _ in range(3)]
    return net


@pytest.mark.parametrize("regular", [False, True])
def test_the_post_processing_operator_is_litert_s(tmp_path, regular):
    net = ssd(use_regular_nms=regular)
    path = net.save(tmp_path / "a.tflite", net.graph.operators[-1].outputs)
    picture = np.random.default_rng(1).integers(0, 256, (3, 4, 3), np.uint8)
    [boxes], [classes], [scores], [count] = by_litert(path, picture[None] / np.float32(127.5) - 1)
    with Pipeline(path, backend="onnxruntime", score=0) as pipeline:
        found, count = pipeline(picture, "rgb").objects["a"], int(count)
    assert count > 2 and found.classes.tolist() == classes[:count].tolist()
    np.testing.assert_allclose(found.scores, scores[:count], atol=1e-5)
    np.testing.assert_allclose(found.boxes / [4, 3, 4, 3], boxes[:count, [1, 0, 3, 2]], atol=1e-5)


def cyclic():
    net = Writer()
    net.add("ADD", [0, 2], SHAPE, "Add")
    net.add("RELU", [1], SHAPE)
    return net


def unknown_operators():
    net = Writer()
    net.add("Mystery", [net.add("SIN", [0], SHAPE)], SHAPE)
    net.add("CONV_2D", [0, net.last], (1, 9, 8, 1), "Conv2D", strideH=1, strideW=1)
    return net


def one_layer(kind, shape, *constants, options=None, **fields):
    net = Writer()
    inputs = [net.constant(values, dtype, *rest) for values, dtype, *rest in constants]
    net.add(kind, [0, *inputs], shape, options, **fields)
    return net


def of_any_size():
    net = Writer((1, 1, 1, 3))
    net.graph.tensors[0].shapeSignature = [1, -1, -1, 3]
    net.add("RELU", [0], (1, 1, 1, 3))
    return net


def vast_once_worked_out():
    net = one_layer("TILE", (1, 1, 1, 3), ([1, 9999, 9999, 1], "int32"))
    net.graph.tensors[net.last].shapeSignature = [1, -1, -1, 3]
    return net


def one_buffer_many_times():
    net = Writer((1, 256, 256, 3))
    term = net.constant(np.zeros((1, 256, 256, 3)), "float16")
    for _ in range(9000):
        net.add("ADD", [net.last, term], (1, 256, 256, 3), "Add")
    return net


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"", "it is empty"),
        (lambda: b"<!DOCTYPE html><html></html>", "it is a web page"),
        (
            lambda: data.mediapipe_model("hand_landmark/hand_landmark_full").read_bytes()[:-99999],
            "cut",
        ),
        (cyclic, "layer 't1' (ADD): it reads 't2' before that is made, as in a cycle"),
        (
            unknown_operators,
            "SIN in 't1'; Mystery in 't2'; CONV_2D with 't2' not a constant in 't3'",
        ),
        (lambda: one_layer("RELU", (1, 99999, 99999, 3)), "may hold 1 to 67,108,864 values"),
        (lambda: one_layer("PAD", SHAPE, ([[0, 99999]] * 4, "int32")), "layers that do not fit"),
        (lambda: one_layer("ADD", SHAPE, ([1], "float32", (4000, 4000))), "has 1 values for"),
        (lambda: one_layer("TILE", SHAPE, ([1, 9999, 9999, 1], "int32")), "layers that do not fit"),
        (lambda: one_layer("TRANSPOSE", SHAPE, ([0, 1, 1, 3], "int32")), "no order of its axes"),
        (lambda: one_layer("SLICE", SHAPE, *[([0, 5, 0, 0], "int32")] * 2), "it takes 0 to 0 of"),
        (lambda: one_layer("TOPK_V2", SHAPE, (4, "int32")), "it takes the best 4 of 3"),
        (lambda: one_layer("ARG_MAX", (1, 9), (3, "int32")), "reshapes [1, 9, 8, 1] to [1, 9]"),
        (lambda: one_layer("GATHER", SHAPE, ([1], "int32"), options="Gather"), "reach outside"),
        (of_any_size, "takes pictures of any size. Export it with a fixed one"),
        (vast_once_worked_out, "may hold 1 to 67,108,864 values"),
        (one_buffer_many_times, "more than the limit of 134,217,728"),
        (lambda: sparse_convolution(filters=16_777_220), "no valid sparse layout"),
        (lambda: ssd(num_classes=9), "do not fit each other"),
        (lambda: one_layer("RELU", SHAPE), "does not say what its outputs mean"),
    ],
)
@pytest.mark.slow
def test_a_bad_file_gets_one_message_under_a_memory_cap(tmp_path, real_models, make, message):
    path, made = tmp_path / "a.tflite", make()
    path.write_bytes(made) if isinstance(made, bytes) else made.save(path)
    assert message in refusal(path)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("tflite") / "a.tflite"


@given(st.lists(st.tuples(st.integers(8, 1400), st.integers(0, 255)), min_size=1, max_size=4))
def test_any_damage_gives_a_message_or_a_network(scratch, damage):
    scratch.write_bytes(damaged(ssd().save(scratch).read_bytes(), damage))
    try:
        assert convert(lambda role: scratch, Request()).model.graph.output
    except ViewfinderError as error:
        assert str(scratch) in str(error)


def test_weights_may_follow_the_flatbuffer(tmp_path):
    net, path = one_layer("ADD", SHAPE, ([1, 2, 3], "float32")), tmp_path / "a.tflite"
    expected, buffer = converted(net.save(path)), net.model.buffers[-1]
    weights, buffer.data, buffer.offset, buffer.size = buffer.data.tobytes(), None, 4096, 12
    path.write_bytes(net.save(path).read_bytes().ljust(4096, b"\0") + weights)
    assert by_litert(path, np.zeros(SHAPE, "f4"))[0][0, 0, 0].tolist() == [1, 2, 3]
    assert converted(path) == expected
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ViewfinderError, match="it is cut short"):
        converted(path)


NOTES = {"task": "detect", "imgsz": [160, 192], "names": {0: "cat", 1: "dog"}, "end2end": False}
AS_IN_ONNX = {key: str(value) for key, value in NOTES.items()}


@pytest.mark.parametrize(
    ("name", "text", "metadata"),
    [
        ("metadata.json", json.dumps(NOTES), AS_IN_ONNX),
        ("temp_meta.txt", str(NOTES), AS_IN_ONNX),
        ("labels.txt", "cat\nhot dog", {}),
        ("temp_meta.txt", "{'task': str(1)}", {}),
        ("metadata.json", "[1]", {}),
        ("metadata.json", "[" * 100_000, {}),
        ("metadata.json", json.dumps(NOTES) + " " * 2**20, {}),
    ],
    ids=range(7),
)
def test_ultralytics_metadata(tmp_path, name, text, metadata):
    path = one_layer("RELU", SHAPE).save(tmp_path / "a.tflite")
    assert packed_metadata(path) == {}
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, text)
    assert packed_metadata(path) == metadata


def old_palm_detector(path):
    """Shaped as the 256-pixel one. It sees a palm at every anchor whose cell is red."""
    net, heads = Writer((1, 256, 256, 3)), []
    row = np.array([0, 0, 40, 40, 0, 20, 0, 0, 0, -20, *[0] * 8, -10])
    for stride, anchors in (8, 2), (16, 2), (32, 6):
        side, kernel = 256 // stride, np.zeros((19, stride, stride, 3))
        kernel[18, ..., 0], kernel[18, ..., 1] = 20 / stride**2, -20 / stride**2
        inputs = (
            0,
            net.constant(np.tile(kernel, (anchors, 1, 1, 1))),
            net.constant(np.tile(row, anchors)),
        )
        shape = 1, side, side, 19 * anchors
        net.add("CONV_2D", inputs, shape, "Conv2D", strideH=stride, strideW=stride)
        heads.append(net.add("RESHAPE", [net.last], (1, side * side * anchors, 19)))
    joined = net.add("CONCATENATION", heads, (1, 2944, 19), "Concatenation", axis=1)
    outputs = []
    for start, stop in (18, 19), (0, 18):
        bounds = (net.constant(v, "int32") for v in ([0, 0, start], [1, 2944, stop], [1, 1, 1]))
        outputs.append(
            net.add("STRIDED_SLICE", [joined, *bounds], (1, 2944, stop - start), "StridedSlice")
        )
    return net.save(path, outputs)


def test_a_palm_detector_of_2944_anchors_is_only_another_card(tmp_path, real_models):
    old_palm_detector(tmp_path / "palm.tflite")
    card, built_in = (
        tmp_path / "old.toml",
        catalogue()["hands"].read_text().partition("[detector")[0],
    )
    detector = (
        '[detector]\nfiles.weights = "palm.tflite"\nnetwork.range = [0, 1]\nnetwork.strides = '
    )
    card.write_text(built_in + detector + "[8, 16, 32, 32, 32]")
    with Pipeline(card, backend="onnxruntime", score=0) as pipeline:
        [hand, *_] = pipeline(markers.picture((512, 512), red=(320, 128, 384, 192)), "rgb")
    # The landmarks of no hand lie within the crop, which is 208 wide and centred above the palm.
    assert np.array(list(hand.keypoints.values()))[:, :2].mean(0) == pytest.approx(
        [352, 120], abs=70
    )
    card.write_text(built_in + detector + "[8, 16, 16, 16]")
    with pytest.raises(ViewfinderError, match="it has 2,944 anchors, and strides give 3,584"):
        Pipeline(card, backend="onnxruntime")
