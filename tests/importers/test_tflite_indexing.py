"""Operators that rearrange tensors or work with indices and shapes, against LiteRT."""

import itertools

import numpy as np
import pytest

from tests.support.tflite import Writer, assert_matches_litert, by_litert, by_us, converted, ints
from viewfinder import ViewfinderError

SHAPE = 1, 9, 8, 3
PICTURE = np.empty(SHAPE)


@pytest.fixture
def check(tmp_path):
    return lambda net, **options: assert_matches_litert(net, tmp_path / "a.tflite", **options)


def reshaped(net, *shape):
    return net.add("RESHAPE", [0, *ints(net, shape)], shape)


@pytest.mark.parametrize("is_picture", [True, False])
def test_every_transpose(check, is_picture):
    for axes in itertools.permutations([1, 2, 3]):
        net, order = Writer(), (0, *axes)
        source = 0 if is_picture else reshaped(net, *SHAPE)
        net.add("TRANSPOSE", [source, *ints(net, order)], PICTURE.transpose(order).shape)
        check(net)


def test_an_nchw_input_needs_no_transpose(tmp_path):
    net = Writer((1, 3, 9, 8))
    inputs = net.add("TRANSPOSE", [0, *ints(net, [0, 2, 3, 1])], SHAPE), net.random(4, 3, 3, 3)
    net.add("CONV_2D", [*inputs, net.random(4)], (1, 9, 8, 4), "Conv2D", strideH=1, strideW=1)
    path, image = net.save(tmp_path / "a.tflite"), np.random.default_rng(0).random(SHAPE, "f4")
    expected = by_litert(path, image.transpose(0, 3, 1, 2))
    np.testing.assert_allclose(by_us(path, image), expected, atol=1e-4)
    assert "Transpose" not in {node.op_type for node in converted(path).graph.node}


@pytest.mark.parametrize(
    ("bounds", "masks", "shape"),
    [
        (([0, 1, 0, 0], [1, 9, 8, 3], [1, 2, 3, 1]), {}, (1, 4, 3, 3)),
        (
            ([0, 7, 0, 0], [1, 2, 8, 0], [1, -2, 1, -1]),
            {"beginMask": 8, "endMask": 8},
            (1, 3, 8, 3),
        ),
        (([0, -2], [1, 0], [1, 1]), {"shrinkAxisMask": 2}, (1, 8, 3)),
        (([0, 1], [0, 2], [1, 1]), {"ellipsisMask": 1, "shrinkAxisMask": 2}, (1, 9, 8)),
        (([0, 0, 2], [1, 0, 5], [1, 1, 1]), {"newAxisMask": 2}, (1, 1, 3, 8, 3)),
    ],
)
def test_strided_slices(check, bounds, masks, shape):
    net = Writer()
    net.add("STRIDED_SLICE", [0, *ints(net, *bounds)], shape, "StridedSlice", **masks)
    check(net)


def split(net):
    parts = [net.tensor((1, 9, 4, 3)) for _ in range(2)]
    net.add("SPLIT", [*ints(net, 2), 0], parts, "Split", numSplits=2)
    net.add("SUB", parts, (1, 9, 4, 3), "Sub")


def split_unequally(net):
    parts = [net.tensor((1, 9, 8, depth)) for depth in (2, 1)]
    net.add("SPLIT_V", [0, *ints(net, [-1, 1], -1)], parts, "SplitV", numSplits=2)
    net.add("CONCATENATION", parts[::-1], SHAPE, "Concatenation", axis=3)


def unpack_and_pack(net):
    parts = [net.tensor((1, 9, 8)) for _ in range(3)]
    net.add("UNPACK", [0], parts, "Unpack", num=3, axis=-1)
    net.add("PACK", parts[::-1], (1, 9, 3, 8), "Pack", valuesCount=3, axis=-2)


def pool_padded_with_minus_infinity(net):
    pads = *ints(net, [[0, 0], [1, 1], [1, 1], [0, 0]]), net.constant(-np.inf)
    window = {"filterHeight": 3, "filterWidth": 3, "strideH": 1, "strideW": 1, "padding": 1}
    net.add(
        "MAX_POOL_2D", [net.add("PADV2", [0, *pads], (1, 11, 10, 3))], SHAPE, "Pool2D", **window
    )


def convolution_padded_with_twos(net):
    pads = *ints(net, [[0, 0], [1, 0], [0, 0], [0, 0]]), net.constant(2)
    inputs = net.add("PADV2", [0, *pads], (1, 10, 8, 3)), net.random(2, 3, 3, 3), net.random(2)
    net.add("CONV_2D", inputs, (1, 10, 8, 2), "Conv2D", strideH=1, strideW=1)


def broadcast(net):
    shape = 1, 4, 216
    net.add("BROADCAST_TO", [reshaped(net, 1, 1, 216), *ints(net, shape)], shape)


def dilated(net):
    inputs = 0, *ints(net, [2, 3], [[2, 3], [3, 4]])
    inputs = net.add("SPACE_TO_BATCH_ND", inputs, (6, 7, 5, 3)), net.random(2, 3, 3, 3)
    fields = {"strideH": 1, "strideW": 1, "padding": 1}
    net.add("CONV_2D", [*inputs, net.random(2)], (6, 5, 3, 2), "Conv2D", **fields)
    net.add("BATCH_TO_SPACE_ND", [net.last, *ints(net, [2, 3], [[0, 1], [1, 1]])], (1, 9, 7, 2))


def reshaped_by_its_own_shape(net):
    shape = net.add("SHAPE", [0], net.tensor([4], "int32"), "Shape", outType=2)
    sides = [net.tensor((), "int32") for _ in range(4)]
    net.add("UNPACK", [shape], sides, "Unpack", num=4)
    area = net.add("MUL", sides[1:3], net.tensor((), "int32"), "Mul")
    net.add(
        "PACK", [sides[0], area, *ints(net, -1)], net.tensor([3], "int32"), "Pack", valuesCount=3
    )
    net.add("RESHAPE", [0, net.last], (1, 72, 3))


def best(net, source, shape):
    outputs = [net.tensor(shape), net.tensor(shape, "int32")]
    net.add("TOPK_V2", [source, *ints(net, shape[-1])], outputs)
    return outputs


@pytest.mark.parametrize(
    "build",
    [
        split,
        split_unequally,
        unpack_and_pack,
        pool_padded_with_minus_infinity,
        convolution_padded_with_twos,
        broadcast,
        dilated,
        lambda net: net.add("SLICE", [0, *ints(net, [0, 2, 0, 1], [1, 4, -1, -1])], (1, 4, 8, 2)),
        lambda net: net.add("TILE", [0, *ints(net, [1, 2, 1, 3])], (1, 18, 8, 9)),
        lambda net: net.add("EXPAND_DIMS", [0, *ints(net, -2)], (1, 9, 8, 1, 3)),
        lambda net: net.add("GATHER", [0, *ints(net, [7, 0])], (1, 9, 2, 3), "Gather", axis=2),
        lambda net: net.add("BATCH_MATMUL", [0, net.random(3, 5)], (1, 9, 8, 5), "BatchMatMul"),
        lambda net: net.add("BATCH_MATMUL", [0, 0], (1, 9, 3, 3), "BatchMatMul", adjX=True),
        lambda net: net.add("BATCH_MATMUL", [0, 0], (1, 9, 8, 8), "BatchMatMul", adjY=True),
        lambda net: best(net, 0, (1, 9, 8, 2)),
        lambda net: net.add("NEG", best(net, 0, (1, 9, 8, 2))[:1], (1, 9, 8, 2)),
        lambda net: net.add(
            "ARG_MAX", [0, *ints(net, 3)], net.tensor((1, 9, 8), "int64"), "ArgMax", outputType=4
        ),
        lambda net: net.add(
            "ARG_MIN", [0, *ints(net, 1)], net.tensor((1, 8, 3), "int32"), "ArgMin", outputType=2
        ),
    ],
)
def test_operators(check, build):
    build(net := Writer())
    check(net)


def gather_rows(net):
    _, indices = best(net, reshaped(net, 24, 9), (24, 2))
    net.add("GATHER", [0, indices], (1, 24, 2, 8, 3), "Gather", axis=1)


def gather_in_each_row(net):
    _, indices = best(net, 0, (1, 9, 8, 2))
    net.add("GATHER", [0, indices], (1, 9, 8, 2), "Gather", axis=3, batchDims=3)


def gather_from_a_table(net):
    _, indices = best(net, reshaped(net, 1, 216), (1, 5))
    net.add("GATHER", [net.random(216, 2), indices], (1, 5, 2), "Gather")


def gather_by_pairs(net):
    _, indices = best(net, reshaped(net, 1, 27, 8), (1, 27, 2))
    net.add("GATHER_ND", [reshaped(net, 9, 8, 3), indices], (1, 27, 3))


def dense_with_computed_weights(net):
    inputs = reshaped(net, 1, 72, 3), reshaped(net, 72, 3), net.random(72)
    net.add("FULLY_CONNECTED", inputs, (72, 72), "FullyConnected")


@pytest.mark.parametrize(
    "build",
    [
        gather_rows,
        gather_in_each_row,
        gather_from_a_table,
        gather_by_pairs,
        dense_with_computed_weights,
        reshaped_by_its_own_shape,
    ],
)
def test_operators_for_one_picture(check, build):
    build(net := Writer())
    check(net, batches=[1])


def integers(net, factor=1):
    scaled = net.add("MUL", [0, net.constant(factor)], SHAPE, "Mul")
    return net.add("CAST", [scaled], net.tensor(SHAPE, "int32"))


@pytest.mark.parametrize("kind", ["DIV", "FLOOR_DIV", "FLOOR_MOD"])
@pytest.mark.parametrize("factor", [2, 2**17])
def test_integer_division_of_either_sign(check, kind, factor):
    net = Writer()
    net.add(kind, [integers(net, factor), *ints(net, [3, -3, 80])], net.tensor(SHAPE, "int32"))
    check(net)


@pytest.mark.parametrize(
    "kind", ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
)
def test_comparisons_choose_floats(check, kind):
    net = Writer()
    truth = net.add(kind, [integers(net), *ints(net, 1)], net.tensor(SHAPE, "bool"))
    net.add("SELECT_V2", [truth, 0, net.random(3)], SHAPE)
    check(net)


@pytest.mark.parametrize("kind", ["LOGICAL_AND", "LOGICAL_OR"])
def test_logic_chooses_integers(check, kind):
    net = Writer()
    some = net.add("CAST", [integers(net)], net.tensor(SHAPE, "bool"))
    low = net.add("LESS", [0, net.constant(0.5)], net.tensor(SHAPE, "bool"))
    high = net.add("LOGICAL_NOT", [low], net.tensor(SHAPE, "bool"))
    truth = net.add(kind, [some, high], net.tensor(SHAPE, "bool"))
    net.add("SELECT", [truth, integers(net, 5), integers(net, -9)], net.tensor(SHAPE, "int32"))
    check(net)


def test_indices_that_fp32_might_round_are_refused(tmp_path):
    net = Writer((1, 2048, 2048, 3))
    best(net, reshaped(net, 1, 3 << 22), (1, 5))
    with pytest.raises(ViewfinderError, match="TOPK_V2 over more than 4,194,304 places"):
        converted(net.save(tmp_path / "a.tflite"))
