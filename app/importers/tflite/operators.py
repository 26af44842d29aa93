"""TFLite's operators, each a small function from a layer to its output."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import custom as plugins
from .. import nhwc
from ..faults import Damaged, Unsupported
from ..nhwc import NCHW, Value
from . import indices, integers, slices, windows
from .constants import TYPES
from .network import RESTATEMENTS, Layer


def elementwise(operator: str, layer: Layer, **attributes: Any) -> Value:
    operands, nchw = layer.operands()
    return layer.activated(layer.graph.node(operator, *operands, **attributes), nchw, fused=0)


def arithmetic(operator: str, layer: Layer) -> Value:
    operands, nchw = layer.operands()
    return layer.activated(layer.graph.node(operator, *operands), nchw)


def clamp(fused: int, layer: Layer) -> Value:
    return layer.activated(*layer.net.value(layer.input()), fused=fused)


def hard_swish(layer: Layer) -> Value:
    source, nchw = layer.net.value(layer.input())
    gate = layer.graph.node("HardSigmoid", source, alpha=1 / 6)  # TensorRT 8.5 has no HardSwish
    return layer.activated(layer.graph.node("Mul", source, gate), nchw, fused=0)


def softmax(layer: Layer) -> Value:
    source, nchw = layer.net.value(layer.input())
    if (beta := layer.options.Beta()) != 1:
        source = layer.graph.times(source, beta)
    return Value(layer.graph.node("Softmax", source, axis=layer.axis(-1, nchw)), nchw)


def square(layer: Layer) -> Value:
    """SQUARE, or of two inputs SQUARED_DIFFERENCE."""
    operands, nchw = layer.operands()
    base = layer.graph.node("Sub", *operands) if len(operands) > 1 else operands[0]
    return layer.activated(layer.graph.node("Mul", base, base), nchw, fused=0)


def reciprocal_root(layer: Layer) -> Value:
    source, nchw = layer.net.value(layer.input())
    tensor = layer.graph.node("Reciprocal", layer.graph.node("Sqrt", source))
    return layer.activated(tensor, nchw, fused=0)


def fully_connected(layer: Layer) -> Value:
    graph, (filters, depth) = layer.graph, layer.input(1).shape
    if layer.options.WeightsFormat():
        raise Unsupported("with shuffled weights")
    rows = graph.reshape(layer.plain(), [-1, depth])
    if layer.net.is_constant(layer.input(1)):
        weights = graph.constant(layer.constant(1))
        product = graph.node("Gemm", rows, weights, layer.bias(2, filters), transB=1)
    else:  # as onnx2tf writes each head of an attention block
        product = graph.node("MatMul", rows, _matrices(layer, 1, transposed=True))
        if any(layer.inputs[2:]):
            product = graph.node("Add", product, layer.bias(2, filters))
    if len(layer.output.shape) != 2:
        product = graph.reshape(product, layer.net.shape(layer.output, nchw=False))
    return layer.activated(product, nchw=False)


def _matrices(layer: Layer, place: int, transposed: bool) -> str:
    if not transposed:
        return layer.plain(place)
    *outer, rows, columns = range(len(layer.input(place).shape))
    return layer.graph.node("Transpose", layer.plain(place), perm=[*outer, columns, rows])


def batch_matmul(layer: Layer) -> Value:
    factors = _matrices(layer, 0, layer.options.AdjX()), _matrices(layer, 1, layer.options.AdjY())
    return layer.activated(layer.graph.node("MatMul", *factors), nchw=False, fused=0)


def reduce(operator: str, layer: Layer) -> Value:
    graph, (source, nchw) = layer.graph, layer.net.value(layer.input())
    named, keep = {layer.axis(n, False) for n in layer.integers(1)}, bool(layer.options.KeepDims())
    if nchw and not keep and named != {1, 2}:  # the axes that remain would be out of order
        source, nchw = layer.plain(), False
    axes = sorted(layer.axis(axis, nchw) for axis in named)
    if operator != "ReduceSum":
        return Value(graph.node(operator, source, axes=axes, keepdims=keep), nchw and keep)
    # Counted from the end, they still hold when a batch axis is put in front.
    from_end = graph.constant([axis - len(layer.input().shape) for axis in axes], np.int64)
    total = graph.node(operator, source, from_end, keepdims=keep)
    return layer.activated(total, nchw and keep, fused=0)


def pad(layer: Layer) -> Value:
    graph, (source, nchw) = layer.graph, layer.net.value(layer.input())
    by_axis = layer.constant(1).reshape(len(layer.input().shape), 2)
    pads = by_axis[list(NCHW)] if nchw else by_axis
    if pads.min() < 0:
        raise Damaged("it pads by a negative amount")
    fill = [graph.constant(_fill(layer))] if layer.kind == "PADV2" else []
    tensor = graph.node("Pad", source, graph.constant(pads.T.ravel(), np.int64), *fill)
    if nchw and not pads[:2].any() and not fill:
        layer.net.padded[tensor] = source, pads[2:].T.ravel().tolist()
    return Value(tensor, nchw)


def _fill(layer: Layer) -> float:
    """What a PADV2 pads with. Before a max pool that is minus infinity, which no weight may be."""
    tensor = layer.net.aliases.get(layer.input(2).number, layer.input(2))
    if tensor.data.size and tensor.type in ("FLOAT32", "FLOAT16"):
        return float(np.nan_to_num(tensor.data.view(TYPES[tensor.type])).item())
    return float(layer.constant(2).item())


def reshape(layer: Layer) -> Value:
    return layer.reshaped(layer.plain(), layer.input().shape)


def concatenation(layer: Layer) -> Value:
    operands, nchw = layer.operands()
    tensor = layer.graph.concat(operands, layer.axis(layer.options.Axis(), nchw))
    return layer.activated(tensor, nchw)


def resize(mode: str, layer: Layer) -> Value:
    options, shape = layer.options, layer.net.shape(layer.output, nchw=True)
    corners = options is not None and options.AlignCorners()
    centres = options is not None and options.HalfPixelCenters()
    tensor = nhwc.resize(layer.graph, mode, layer.picture(), shape, corners, centres)
    return Value(tensor, is_nchw=True)


def depth_to_space(layer: Layer) -> Value:
    block = layer.options.BlockSize()
    return Value(layer.graph.node("DepthToSpace", layer.picture(), blocksize=block), is_nchw=True)


def custom(layer: Layer) -> Value:
    """Translate an operator that a plugin has added.

    Its attributes are those of the schema's options, or a custom operator's bytes.
    """
    net, operands = layer.net, list[plugins.Operand]()
    for tensor in filter(None, layer.inputs):
        if net.is_constant(tensor):
            operands.append(net.constant(tensor))
        else:
            operands.append((net.laid_out(tensor, nchw=False), tuple(net.shape(tensor, False))))

    def attribute(name: str, default: object) -> object:
        if isinstance(layer.options, bytes):
            return layer.options if name == "options" else default
        return getattr(layer.options, name, lambda: default)()

    given = plugins.Layer(operands, attribute)
    return Value(plugins.add_custom(net.graph, "tflite", layer.kind, given)[0])


OPERATORS: dict[str, Callable[[Layer], Value | list[Value]]] = {
    "CONV_2D": windows.conv_2d,
    "DEPTHWISE_CONV_2D": windows.depthwise_conv_2d,
    "TRANSPOSE_CONV": windows.transpose_conv,
    "Convolution2DTransposeBias": windows.mediapipe_transpose_conv,
    "MAX_POOL_2D": partial(windows.pool, "MaxPool"),
    "AVERAGE_POOL_2D": partial(windows.pool, "AveragePool"),
    "FULLY_CONNECTED": fully_connected,
    "ADD": partial(arithmetic, "Add"),
    "SUB": partial(arithmetic, "Sub"),
    "MUL": partial(arithmetic, "Mul"),
    "DIV": integers.divide,
    "FLOOR_DIV": integers.floor_divide,
    "FLOOR_MOD": integers.floor_mod,
    **{
        name.upper(): partial(elementwise, name)
        for name in ("Abs", "Ceil", "Exp", "Floor", "Log", "Neg", "Pow", "Sign", "Sqrt")
    },
    "RSQRT": reciprocal_root,
    "SQUARE": square,
    "SQUARED_DIFFERENCE": square,
    "BATCH_MATMUL": batch_matmul,
    "CAST": integers.cast,
    **dict.fromkeys(
        ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"), integers.compare
    ),
    "LOGICAL_AND": partial(elementwise, "Min"),
    "LOGICAL_OR": partial(elementwise, "Max"),
    "LOGICAL_NOT": integers.logical_not,
    "SELECT": integers.select,
    "SELECT_V2": integers.select,
    "MAXIMUM": partial(elementwise, "Max"),
    "MINIMUM": partial(elementwise, "Min"),
    "PRELU": partial(elementwise, "PRelu"),
    "LOGISTIC": partial(elementwise, "Sigmoid"),
    "TANH": partial(elementwise, "Tanh"),
    "LEAKY_RELU": lambda layer: elementwise("LeakyRelu", layer, alpha=layer.options.Alpha()),
    "RELU": partial(clamp, 1),
    "RELU_N1_TO_1": partial(clamp, 2),
    "RELU6": partial(clamp, 3),
    "HARD_SWISH": hard_swish,
    "SOFTMAX": softmax,
    "MEAN": partial(reduce, "ReduceMean"),
    "SUM": partial(reduce, "ReduceSum"),
    "REDUCE_MAX": partial(reduce, "ReduceMax"),
    "REDUCE_MIN": partial(reduce, "ReduceMin"),
    "ARG_MAX": partial(indices.arg_extreme, "ArgMax"),
    "ARG_MIN": partial(indices.arg_extreme, "ArgMin"),
    "TOPK_V2": indices.top_k,
    "GATHER": indices.gather,
    "GATHER_ND": indices.gather_nd,
    "PAD": pad,
    "PADV2": pad,
    "EXPAND_DIMS": reshape,
    "RESHAPE": reshape,
    "SQUEEZE": reshape,
    "CONCATENATION": concatenation,
    "STRIDED_SLICE": slices.strided_slice,
    "SLICE": slices.sized_slice,
    "SPLIT": slices.split,
    "SPLIT_V": slices.split,
    "PACK": slices.pack,
    "UNPACK": slices.unpack,
    "TRANSPOSE": slices.transpose,
    "TILE": slices.tile,
    "BROADCAST_TO": slices.broadcast_to,
    "RESIZE_BILINEAR": partial(resize, "linear"),
    "RESIZE_NEAREST_NEIGHBOR": partial(resize, "nearest"),
    "DEPTH_TO_SPACE": depth_to_space,
    **dict.fromkeys(RESTATEMENTS, partial(clamp, 0)),
}
