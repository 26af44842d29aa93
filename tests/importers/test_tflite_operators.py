"""Single operators and whole networks against LiteRT, on identical tensors."""

import itertools
import math
import struct

import cv2
import numpy as np
import pytest

from tests.support import data
from tests.support.matching import relative_error
from tests.support.tflite import (
    Writer,
    assert_matches_litert,
    by_litert,
    by_us,
    ints,
    sparse_convolution,
)
from viewfinder.importers import Request
from viewfinder.importers.tflite import convert

SAME, VALID, SHAPE = 0, 1, (1, 9, 8, 3)


@pytest.fixture
def check(tmp_path):
    return lambda writer: assert_matches_litert(writer, tmp_path / "a.tflite")


def slid(side, window, stride, padding):
    return math.ceil((side if padding == SAME else side - window + 1) / stride)


def test_same_padding_puts_the_odd_pixel_after(tmp_path):
    net = Writer((1, 4, 4, 3))
    window = {"filterHeight": 3, "filterWidth": 3, "strideH": 2, "strideW": 2}
    net.add("MAX_POOL_2D", [0], (1, 2, 2, 3), "Pool2D", padding=SAME, **window)
    [pooled] = by_us(net.save(tmp_path / "a.tflite"), np.arange(16).repeat(3).reshape(1, 4, 4, 3))
    assert pooled[..., 0].ravel().tolist() == [10, 11, 14, 15]


@pytest.mark.parametrize("kind", ["CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D", "AVERAGE_POOL_2D"])
def test_windows(check, kind):
    for padding, (down, across), fused in itertools.product(
        [SAME, VALID], [(1, 2), (2, 3)], [0, 3]
    ):
        net, rows = Writer(), 3 if "POOL" in kind or down > 1 else 5
        shape = 1, slid(9, rows, down, padding), slid(8, 4, across, padding)
        fields = {"padding": padding, "strideH": down, "strideW": across}
        fields["fusedActivationFunction"] = fused
        if "POOL" in kind:
            net.add(kind, [0], (*shape, 3), "Pool2D", filterHeight=3, filterWidth=4, **fields)
        else:
            fields["dilationHFactor"] = rows // 2
            if kind == "CONV_2D":
                kernel, options = net.random(6, 3, 4, 3), "Conv2D"
            else:
                kernel, options = net.random(1, 3, 4, 6), "DepthwiseConv2D"
                fields["depthMultiplier"] = 2
            net.add(kind, [0, kernel, net.random(6)], (*shape, 6), options, **fields)
        check(net)


@pytest.mark.parametrize(
    ("padding", "window", "sides"),
    [(SAME, 2, (18, 16)), (SAME, 3, (18, 16)), (SAME, 4, (17, 15)), (VALID, 3, (19, 17))],
)
def test_transposed_convolution(check, padding, window, sides):
    net, shape = Writer(), (1, *sides, 5)
    inputs = net.constant(shape, "int32"), net.random(5, window, window, 3), 0, net.random(5)
    net.add("TRANSPOSE_CONV", inputs, shape, "TransposeConv", padding=padding, strideH=2, strideW=2)
    check(net)


def test_mediapipes_transposed_convolution(check):
    net = Writer()
    inputs, options = (0, net.random(5, 2, 2, 3), net.random(5)), struct.pack("<3i", 1, 2, 2)
    net.add("Convolution2DTransposeBias", inputs, (1, 18, 16, 5), custom=options)
    check(net)


@pytest.mark.parametrize("kind", ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])
@pytest.mark.parametrize("fields", [{}, {"alignCorners": True}, {"halfPixelCenters": True}])
def test_resizing(check, kind, fields):
    net, options = Writer(), kind.title().replace("_", "")
    net.add(kind, [0, net.constant([18, 13], "int32")], (1, 18, 13, 3), options, **fields)
    check(net)


def padded_convolution(net):
    net.add("PAD", [0, *ints(net, [[0, 0], [1, 2], [0, 1], [0, 0]])], (1, 12, 9, 3))
    inputs = net.last, net.random(4, 3, 3, 3), net.random(4)
    net.add("CONV_2D", inputs, (1, 12, 9, 4), "Conv2D", strideH=1, strideW=1)


def picture_from_a_reshape(net):
    net.add("RESHAPE", [0, *ints(net, [1, 3, -1, 12])], (1, 3, 6, 12))
    net.add("DEPTH_TO_SPACE", [net.last], (1, 6, 12, 3), "DepthToSpace", blockSize=2)


def dense_after_a_picture(net):
    inputs = 0, net.constant(np.sin(np.arange(5 * 216)).reshape(5, 216) / 20), -1
    net.add("FULLY_CONNECTED", inputs, (1, 5), "FullyConnected")
    net.add("SOFTMAX", [net.last], (1, 5), "Softmax", beta=0.5)


def half_precision_weights(net):
    slopes = net.add("DEQUANTIZE", [net.constant([[[0.1, -0.5, 2]]], "float16")], (1, 1, 3))
    net.add("PRELU", [0, slopes], SHAPE)


@pytest.mark.parametrize(
    "build",
    [
        padded_convolution,
        picture_from_a_reshape,
        dense_after_a_picture,
        half_precision_weights,
        *(
            lambda net, kind=kind: net.add(kind, [0], SHAPE)
            for kind in ["RELU", "RELU6", "RELU_N1_TO_1", "LOGISTIC", "TANH", "HARD_SWISH"]
        ),
        *(lambda n, k=k: n.add(k, [0, n.random(8, 1)], SHAPE) for k in ["MAXIMUM", "MINIMUM"]),
        *(
            lambda n, k=k: n.add(k.upper(), [0, n.random(3)], SHAPE, k)
            for k in ["Add", "Mul", "Div"]
        ),
        *(
            lambda net, kind=kind: net.add(kind, [0], SHAPE)
            for kind in ["NEG", "EXP", "ABS", "FLOOR", "CEIL", "SIGN", "SQUARE"]
        ),
        *(
            lambda net, kind=kind: net.add(kind, [net.add("EXP", [0], SHAPE)], SHAPE)
            for kind in ["LOG", "SQRT", "RSQRT"]
        ),
        *(
            lambda n, k=k: n.add(k, [0, n.constant([2, 3, 2])], SHAPE)
            for k in ["POW", "SQUARED_DIFFERENCE", "FLOOR_DIV", "FLOOR_MOD"]
        ),
        *(
            lambda n, k=k, a=axes, s=shape: n.add(
                k, [0, *ints(n, a)], s, "Reducer", keepDims=len(s) == 4
            )
            for k in ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"]
            for axes, shape in [([1], (1, 8, 3)), ([2, 1], (1, 3)), ([-1], (1, 9, 8, 1))]
        ),
        lambda net: net.add("SUB", [net.random(3), 0], SHAPE, "Sub", fusedActivationFunction=1),
        lambda net: net.add("LEAKY_RELU", [0], SHAPE, "LeakyRelu", alpha=0.3),
        lambda net: net.add("SOFTMAX", [0], SHAPE, "Softmax", beta=1),
        lambda net: net.add("MEAN", [0, *ints(net, [1, 2])], (1, 3), "Reducer"),
        lambda net: net.add("MEAN", [0, *ints(net, [-1])], (1, 9, 8, 1), "Reducer", keepDims=True),
        lambda net: net.add("PAD", [0, *ints(net, [[0, 0]] * 3 + [[1, 4]])], (1, 9, 8, 8)),
        lambda net: net.add("CONCATENATION", [0, 0], (1, 9, 8, 6), "Concatenation", axis=-1),
        lambda net: net.add("CONCATENATION", [0, 0], (1, 18, 8, 3), "Concatenation", axis=1),
        lambda net: net.add(
            *("STRIDED_SLICE", [0, *ints(net, [0, 2, 5, -2], [1, 0, 7, 3], [1] * 4)]),
            *((1, 7, 7, 2), "StridedSlice"),
            beginMask=4,
            endMask=2,
        ),
    ],
)
def test_operators(check, build):
    build(net := Writer())
    check(net)


def test_weights_that_are_sparse_in_blocks(check):
    check(sparse_convolution())


def test_quantised_layers_keep_the_clamp_that_their_range_implies(tmp_path):
    net, random = Writer(SHAPE, "int8", scale=1 / 128), np.random.default_rng(0)
    scales = np.array([0.01, 0.02, 0.04, 0.08])
    kernel = net.constant(random.integers(-127, 128, (4, 3, 3, 3)), "int8", scale=scales)
    bias = net.constant([100, -200, 300, 0], "int32", scale=scales / 128)
    output = net.tensor((1, 9, 8, 4), "int8", scale=6 / 255, zero=-128)
    net.add("CONV_2D", [0, kernel, bias], output, "Conv2D", strideH=1, strideW=1)
    net.add("DEQUANTIZE", [output], (1, 9, 8, 4))
    path, image = net.save(tmp_path / "a.tflite"), random.integers(-128, 128, SHAPE, np.int8)
    [expected] = by_litert(path, image)
    assert (expected.min(), expected.max()) == pytest.approx((0, 6))
    np.testing.assert_allclose(by_us(path, image / 128)[0], expected, atol=6 / 255)


@pytest.mark.parametrize(
    "name",
    [
        "palm_detection/palm_detection_full",
        "hand_landmark/hand_landmark_full",
        "pose_detection/pose_detection",
        "pose_landmark/pose_landmark_full",
        "face_detection/face_detection_short_range",
        "face_detection/face_detection_full_range_sparse",
        "face_landmark/face_landmark",
        "selfie_segmentation/selfie_segmentation",
    ],
)
def test_googles_files(name, photos, real_models):
    path = data.mediapipe_model(name)
    imported = convert(lambda role: path, Request())
    image = cv2.resize(photos[0][:560, 350:950, ::-1], imported.spec.size)[None] / np.float32(255)
    for ours, theirs in zip(by_us(path, image), by_litert(path, image), strict=True):
        assert relative_error(ours, theirs) < 1e-3
    nodes = imported.model.graph.node
    transposed = {node.output[0] for node in nodes if node.op_type == "Transpose"}
    assert {node.op_type for node in nodes if transposed & set(node.input)} <= {"Reshape"}
