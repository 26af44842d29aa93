"""The shapes of operators' outputs, for tensors whose shape the file leaves dynamic."""

import math
from collections.abc import Callable

import numpy as np

from .constants import integers
from .spans import sized_spans, split_lengths, strided_spans
from .subgraph import Operator, Shape, vector

_SAME = 0
_BROADCASTING = """ABS ADD CAST CEIL DEQUANTIZE DIV EQUAL EXP FLOOR FLOOR_DIV FLOOR_MOD GREATER
    GREATER_EQUAL HARD_SWISH LEAKY_RELU LESS LESS_EQUAL LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR
    LOGISTIC MAXIMUM MINIMUM MUL NEG NOT_EQUAL POW PRELU QUANTIZE RELU RELU6 RELU_N1_TO_1 RSQRT
    SELECT_V2 SIGN SOFTMAX SQRT SQUARE SQUARED_DIFFERENCE SUB TANH"""


class Operands:
    """An operator's inputs, as the rules read them."""

    def __init__(self, operator: Operator) -> None:
        self.operator, self.options = operator, operator.options
        self.shapes = [tensor.shape if tensor else () for tensor in operator.inputs]
        self.first = self.shapes[0]

    def numbers(self, place: int) -> list[int]:
        return integers(self.operator.inputs[place])


def _spliced(shape: Shape, axis: int, *sides: int) -> Shape:
    """The shape with those sides in place of one axis."""
    axis = range(len(shape))[axis]
    return *shape[:axis], *sides, *shape[axis + 1 :]


def _inserted(shape: Shape, axis: int, side: int) -> Shape:
    axis = range(len(shape) + 1)[axis]
    return *shape[:axis], side, *shape[axis:]


def _slid(given: Operands, window: Shape, dilations: Shape, channels: int) -> Shape:
    options, pads, sides = given.options, [0] * 4, []
    if dilation := given.operator.dilation:
        dilations, pads = dilation.factors, list(dilation.pads)
    for axis, stride in enumerate((options.StrideH(), options.StrideW())):
        lost = 0 if options.Padding() == _SAME else (window[axis] - 1) * dilations[axis]
        sides.append(math.ceil((given.first[1 + axis] + sum(pads[axis::2]) - lost) / stride))
    return given.first[0], *sides, channels


def _convolution(given: Operands) -> Shape:
    kernel, options = given.shapes[1], given.options
    filters = kernel[0 if given.operator.kind == "CONV_2D" else 3]
    dilations = options.DilationHFactor(), options.DilationWFactor()
    return _slid(given, kernel[1:3], dilations, filters)


def _pool(given: Operands) -> Shape:
    window = given.options.FilterHeight(), given.options.FilterWidth()
    return _slid(given, window, (1, 1), given.first[3])


def _reshape(given: Operands) -> Shape:
    is_input = len(given.shapes) > 1 and len(given.shapes[1]) == 1
    sides = given.numbers(1) if is_input else vector(given.options, "NewShape")[:8].tolist()
    return tuple(math.prod(given.first) // -math.prod(sides) if n == -1 else n for n in sides)


def _squeeze(given: Operands) -> Shape:
    axes = range(len(given.first))
    named = [axes[axis] for axis in vector(given.options, "SqueezeDims")[:8].tolist()] or axes
    return tuple(n for axis, n in enumerate(given.first) if n != 1 or axis not in named)


def _concatenation(given: Operands) -> Shape:
    axis = given.options.Axis()
    return _spliced(given.first, axis, sum(shape[axis] for shape in given.shapes))


def _pad(given: Operands) -> Shape:
    pads = given.numbers(1)
    return tuple(map(sum, zip(given.first, pads[::2], pads[1::2], strict=True)))


def _reduction(given: Operands) -> Shape:
    axes = {range(len(given.first))[axis] for axis in given.numbers(1)}
    kept = [
        axis for axis in range(len(given.first)) if given.options.KeepDims() or axis not in axes
    ]
    return tuple(1 if axis in axes else given.first[axis] for axis in kept)


def _fully_connected(given: Operands) -> Shape:
    filters, depth = given.shapes[1]
    if given.options.KeepNumDims():
        return *given.first[:-1], filters
    return math.prod(given.first) // depth, filters


def _batch_matmul(given: Operands) -> Shape:
    left, right = given.shapes
    rows, columns = (
        left[-1 if given.options.AdjX() else -2],
        right[-2 if given.options.AdjY() else -1],
    )
    return *np.broadcast_shapes(left[:-2], right[:-2]), rows, columns


def _depth_to_space(given: Operands) -> Shape:
    (count, height, width, depth), block = given.first, given.options.BlockSize()
    return count, height * block, width * block, depth // block**2


def _gather(given: Operands) -> Shape:
    return _spliced(
        given.first, given.options.Axis(), *given.shapes[1][given.options.BatchDims() :]
    )


def _split(given: Operands) -> list[Shape]:
    is_equal = given.operator.kind == "SPLIT"
    shape, [axis] = given.shapes[1 if is_equal else 0], given.numbers(0 if is_equal else 2)
    count, sizes = len(given.operator.outputs), () if is_equal else given.numbers(1)
    return [_spliced(shape, axis, length) for length in split_lengths(shape[axis], count, sizes)]


_RULES: dict[str, Callable[[Operands], Shape]] = {
    **dict.fromkeys(_BROADCASTING.split(), lambda given: np.broadcast_shapes(*given.shapes)),
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D"), _convolution),
    **dict.fromkeys(("MAX_POOL_2D", "AVERAGE_POOL_2D"), _pool),
    **dict.fromkeys(("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"), _reduction),
    **dict.fromkeys(("ARG_MAX", "ARG_MIN"), lambda given: _spliced(given.first, *given.numbers(1))),
    **dict.fromkeys(("PAD", "PADV2"), _pad),
    **dict.fromkeys(
        ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"),
        lambda given: (given.first[0], *given.numbers(1), given.first[3]),
    ),
    "BATCH_MATMUL": _batch_matmul,
    "BROADCAST_TO": lambda given: tuple(given.numbers(1)),
    "CONCATENATION": _concatenation,
    "DEPTH_TO_SPACE": _depth_to_space,
    "EXPAND_DIMS": lambda given: _inserted(given.first, given.numbers(1)[0], 1),
    "FULLY_CONNECTED": _fully_connected,
    "GATHER": _gather,
    "GATHER_ND": lambda given: given.shapes[1][:-1] + given.first[given.shapes[1][-1] :],
    "PACK": lambda given: _inserted(given.first, given.options.Axis(), len(given.shapes)),
    "RESHAPE": _reshape,
    "SELECT": lambda given: given.shapes[1],
    "SHAPE": lambda given: (len(given.first),),
    "SLICE": lambda given: tuple(map(len, sized_spans(given.first, *map(given.numbers, (1, 2))))),
    "SQUEEZE": _squeeze,
    "STRIDED_SLICE": lambda given: strided_spans(
        given.first, given.options, *map(given.numbers, (1, 2, 3))
    )[1],
    "TILE": lambda given: tuple(map(math.prod, zip(given.first, given.numbers(1), strict=True))),
    "TOPK_V2": lambda given: _spliced(given.first, -1, *given.numbers(1)),
    "TRANSPOSE": lambda given: tuple(given.first[axis] for axis in given.numbers(1)),
    "TRANSPOSE_CONV": lambda given: tuple(given.numbers(0)),
    "UNPACK": lambda given: _spliced(given.first, given.options.Axis()),
}


def output_shapes(operator: Operator) -> list[Shape]:
    """The shapes that follow from an operator's inputs, or with no rule the file's own."""
    if operator.kind in ("SPLIT", "SPLIT_V"):
        return _split(Operands(operator))
    if operator.kind in _RULES:
        return [_RULES[operator.kind](Operands(operator))] * len(operator.outputs)
    return [tensor.shape for tensor in operator.outputs]
