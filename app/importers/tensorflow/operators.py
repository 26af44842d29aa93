"""TensorFlow's operators, each a small function from a layer to its outputs."""

from collections.abc import Callable
from functools import partial

import numpy as np
from onnx import helper

from .. import nhwc
from ..faults import Unsupported
from ..nhwc import Value
from ..walk import Dialect, Layer
from . import shapes
from .file import held_as
from .layer import NhwcLayer


def identity(layer: NhwcLayer) -> Value:
    return layer.inputs[0]


def cast(layer: NhwcLayer) -> Value:
    (tensor, nchw), wanted = layer.inputs[0], np.dtype(held_as(layer.attribute("DstT")))
    if layer.attribute("DstT") == "uint8":
        raise Unsupported("to uint8")
    if layer.graph.types[tensor].dtype == wanted:
        return layer.inputs[0]
    return Value(layer.graph.node("Cast", tensor, to=helper.np_dtype_to_tensor_dtype(wanted)), nchw)


def elementwise(operator: str, layer: NhwcLayer) -> Value:
    operands, nchw = layer.operands(len(layer.inputs))
    return Value(layer.graph.node(operator, *operands), nchw)


def bias_add(layer: NhwcLayer) -> Value:
    if layer.attribute("data_format", "NHWC") != "NHWC":
        raise Unsupported("in NCHW")
    return elementwise("Add", layer)


def rsqrt(layer: NhwcLayer) -> Value:
    root, nchw = elementwise("Sqrt", layer)
    return Value(layer.graph.node("Reciprocal", root), nchw)


def floor_div(layer: NhwcLayer) -> Value:
    """FloorDiv of constants only, since graphs use it on shapes alone."""
    dividend, divisor = layer.constant(0), layer.constant(1)
    if divisor.size != 1:
        raise Unsupported("by more than one number")
    layer.graph.reserve(layer.graph.types[layer.inputs[0].tensor])
    return Value(layer.graph.constant(dividend // divisor, dividend.dtype))


def relu6(layer: NhwcLayer) -> Value:
    tensor, nchw = layer.inputs[0]
    return Value(layer.graph.clip(tensor, 0, 6), nchw)


def leaky_relu(layer: NhwcLayer) -> Value:
    tensor, nchw = layer.inputs[0]
    return Value(layer.graph.node("LeakyRelu", tensor, alpha=layer.attribute("alpha", 0.2)), nchw)


def softmax(layer: NhwcLayer) -> Value:
    tensor, nchw = layer.inputs[0]
    return Value(layer.graph.node("Softmax", tensor, axis=layer.axis(-1, nchw)), nchw)


def mean(layer: NhwcLayer) -> Value:
    keep = layer.attribute("keep_dims", False)
    tensor, nchw = layer.inputs[0] if keep else Value(layer.laid_out())
    axes = [layer.axis(axis, nchw) for axis in layer.constant(1).ravel()[:8].tolist()]
    return Value(layer.graph.node("ReduceMean", tensor, axes=axes, keepdims=keep), nchw)


def batch_norm(layer: NhwcLayer) -> Value:
    if layer.attribute("is_training", True):
        raise Unsupported("in training mode")
    gain, offset, average, variance = (layer.constant(p).reshape(1, -1, 1, 1) for p in (1, 2, 3, 4))
    factor = gain / np.sqrt(variance + layer.attribute("epsilon", 1e-4))
    scaled = layer.graph.times(layer.picture(), factor)
    return Value(layer.graph.plus(scaled, offset - average * factor), is_nchw=True)


def conv_2d(layer: NhwcLayer) -> Value:
    kernel = layer.constant(1).transpose(3, 2, 0, 1)
    return Value(nhwc.convolve(layer.graph, layer.picture(), kernel, layer.sliding()), is_nchw=True)


def depthwise_conv_2d(layer: NhwcLayer) -> Value:
    height, width, _, _ = layer.constant(1).shape
    kernel = layer.constant(1).reshape(height, width, 1, -1).transpose(3, 2, 0, 1)
    return Value(nhwc.convolve(layer.graph, layer.picture(), kernel, layer.sliding()), is_nchw=True)


def pool(operator: str, layer: NhwcLayer) -> Value:
    tensor = nhwc.pool(layer.graph, operator, layer.picture(), layer.pair("ksize"), layer.sliding())
    return Value(tensor, is_nchw=True)


def resize(mode: str, layer: NhwcLayer) -> Value:
    picture, (batch, _, _, channels) = layer.picture(), layer.shape()
    corners, centres = (layer.attribute(k, False) for k in ("align_corners", "half_pixel_centers"))
    shape = batch, channels, *layer.constant(1).reshape(2)
    return Value(nhwc.resize(layer.graph, mode, picture, shape, corners, centres), is_nchw=True)


_ELEMENTWISE = {
    **{name: name for name in ("Add", "Sub", "Mul", "Div", "Neg", "Pow", "Sqrt", "Exp", "Log")},
    **{name: name for name in ("Abs", "Relu", "Sigmoid", "Tanh", "Softplus")},
    "AddV2": "Add",
    "RealDiv": "Div",
    "Maximum": "Max",
    "Minimum": "Min",
}
OPERATORS: dict[str, Callable[[NhwcLayer], Value | list[Value]]] = {
    "Conv2D": conv_2d,
    "DepthwiseConv2dNative": depthwise_conv_2d,
    "MaxPool": partial(pool, "MaxPool"),
    "AvgPool": partial(pool, "AveragePool"),
    "ResizeBilinear": partial(resize, "linear"),
    "ResizeNearestNeighbor": partial(resize, "nearest"),
    "BiasAdd": bias_add,
    **dict.fromkeys(("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"), batch_norm),
    **{kind: partial(elementwise, operator) for kind, operator in _ELEMENTWISE.items()},
    "FloorDiv": floor_div,
    "Rsqrt": rsqrt,
    "Relu6": relu6,
    "LeakyRelu": leaky_relu,
    "Softmax": softmax,
    "Mean": mean,
    "Cast": cast,
    **dict.fromkeys(("Identity", "StopGradient", "PlaceholderWithDefault"), identity),
    "Const": shapes.const,
    "Shape": shapes.shape,
    "Rank": shapes.rank,
    "Size": shapes.size,
    "Fill": shapes.fill,
    "Range": partial(shapes.in_files_order, "Range"),
    "Tile": partial(shapes.in_files_order, "Tile"),
    "Reshape": shapes.reshape,
    "Squeeze": shapes.squeeze,
    "ExpandDims": shapes.expand_dims,
    "Transpose": shapes.transpose,
    "ConcatV2": shapes.concat,
    "Pack": shapes.pack,
    "Unpack": shapes.unpack,
    "Split": shapes.split,
    "Slice": shapes.slice_,
    "StridedSlice": shapes.strided_slice,
    "Pad": shapes.pad,
}


def _translate(layer: Layer) -> dict[str, Value]:
    made = OPERATORS[layer.node.kind](NhwcLayer(layer.graph, layer.node, layer.inputs))
    values = made if isinstance(made, list) else [made]
    return {f"{layer.node.name}:{i}".removesuffix(":0"): value for i, value in enumerate(values)}


def _attribute(layer: Layer, name: str, default: object) -> object:
    return NhwcLayer(layer.graph, layer.node, layer.inputs).attribute(name, default)


DIALECT = Dialect(
    OPERATORS.__contains__, _translate, "tensorflow", _attribute, lambda node: node.name
)
