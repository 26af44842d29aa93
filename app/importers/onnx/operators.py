"""Copying a file's nodes into our graph. Whether an operator runs is for the runtime to say.

Only those that concern constants, shapes, types and control flow are worked out here.
"""

from collections.abc import Callable

import numpy as np
import onnx
from onnx import helper

from ...graph.builder import OPSET
from ..faults import Unsupported
from ..nhwc import Value
from ..tracer import Type
from ..walk import Dialect, Layer, Walk
from .file import held_as
from .foreign import add_foreign
from .layer import OnnxLayer
from .rewrites import REWRITES

_DATA_DEPENDENT = "Loop", "Scan", "NonMaxSuppression"  # a CUDA graph's steps and shapes are fixed


def _constant(layer: OnnxLayer) -> list[str]:
    if (weights := layer.source.weights) is not None:
        values = layer.source.file.values_of(weights, layer.graph)
    else:
        [name] = layer.arguments
        values = layer.constant(name)
    return [layer.graph.constant(values, np.float32 if values.dtype == float else values.dtype)]


def _filled(layer: OnnxLayer) -> list[str]:
    return layer.restated(value=layer.constant("value", np.zeros(1, np.float32)))


def _shape(layer: OnnxLayer) -> list[str]:
    span = slice(layer.arguments.get("start"), layer.arguments.get("end"))
    return [layer.graph.constant(layer.shape[span], np.int64)]


def _cast(layer: OnnxLayer) -> list[str]:
    types, like = layer.graph.types, layer.arguments.get("target_type")
    wanted = np.dtype(types[like].dtype if like else held_as(layer.arguments["to"]))
    if types[layer.first].dtype == wanted:
        return [layer.first]
    return [layer.graph.node("Cast", layer.first, to=helper.np_dtype_to_tensor_dtype(wanted))]


def _batch_norm(layer: OnnxLayer) -> list[str]:
    """Batch normalisation as a product and a sum, which then fold into the convolution before."""
    if layer.arguments.get("training_mode"):
        raise Unsupported("in training mode")
    names = ("mean", "var") if layer.opset < 14 else ("input_mean", "input_var")
    by_channel = 1, -1, *[1] * (len(layer.shape) - 2)
    scale, bias, mean, variance = (
        layer.constant(name).reshape(by_channel) for name in ("scale", "B", *names)
    )
    factor = scale / np.sqrt(variance + layer.arguments.get("epsilon", 1e-5))
    return [layer.graph.plus(layer.graph.times(layer.first, factor), bias - mean * factor)]


def _identity(layer: OnnxLayer) -> list[str]:
    if layer.constant("training_mode", False):
        raise Unsupported("in training mode")
    return [layer.first]


def _dequantise(layer: OnnxLayer) -> list[str]:
    """After a Quantize node, a clip to what the integers can hold: the network runs in floats."""
    graph = layer.graph
    scale, zero = layer.constant("x_scale"), layer.constant("x_zero_point", 0)
    if layer.first in graph.constants or scale.size > 1:
        return layer.restated()
    step, origin = scale.item(), zero.item()
    if (element := graph.types[layer.first].dtype).kind == "f":  # a uint8 input, held in floats
        return [graph.times(graph.plus(layer.first, -origin), step)]
    if (maker := graph.makers.get(layer.first)) and maker.op_type == "QuantizeLinear":
        source, *grid = (*maker.input, "")[:3]
        if [graph.constants.get(name, np.zeros(())).item(0) for name in grid] == [step, origin]:
            limits = np.iinfo(element)
            return [graph.clip(source, (limits.min - origin) * step, (limits.max - origin) * step)]
    return layer.restated()


def _non_zero(layer: OnnxLayer) -> list[str]:
    if (values := layer.graph.constants.get(layer.first)) is None:
        raise Unsupported("whose shape depends on the picture")
    layer.graph.reserve(Type.checked(np.int64, [values.ndim, int(np.count_nonzero(values))]))
    return [layer.graph.constant(np.nonzero(values), np.int64)]


_WORKED_OUT: dict[str, Callable[[OnnxLayer], list[str]]] = {
    **dict.fromkeys(("Identity", "Dropout"), _identity),
    **dict.fromkeys(("Cast", "CastLike"), _cast),
    "BatchNormalization": _batch_norm,
    "Constant": _constant,
    "ConstantOfShape": _filled,
    "DequantizeLinear": _dequantise,
    "NonZero": _non_zero,
    "Shape": _shape,
    "Size": lambda layer: [layer.graph.constant(np.prod(layer.shape), np.int64)],
}


def _branch(layer: Layer, walk: Walk) -> list[str]:
    """The side of an If that its constant condition takes."""
    taken = "then_branch" if layer.constant(0).item() else "else_branch"
    [branch] = (one.g for one in layer.node.source.attributes if one.name == taken)
    return [value.tensor for value in walk.evaluate(*(output.name for output in branch.output))]


def dialect(get_walk: Callable[[], Walk]) -> Dialect:
    """`get_walk` gives the walk that uses it, which an If needs for its branch."""

    def translate(layer: Layer) -> dict[str, Value]:
        kind = layer.node.kind
        if kind == "If":
            tensors = _branch(layer, get_walk())
        elif "." in kind:
            tensors = add_foreign(layer)
        else:
            rewrites = REWRITES if layer.graph.opset == OPSET else {}
            copy = _WORKED_OUT.get(kind) or rewrites.get(kind, OnnxLayer.restated)
            tensors = copy(OnnxLayer(layer))
        pairs = zip(layer.node.source.outputs, tensors, strict=False)
        return {name: Value(tensor) for name, tensor in pairs if name}

    return Dialect(
        lambda kind: kind not in _DATA_DEPENDENT,
        translate,
        "onnx",
        _attribute,
        lambda node: node.source.outputs[0],
    )


def _attribute(layer: Layer, name: str, default: object) -> object:
    values = {a.name: onnx.helper.get_attribute_value(a) for a in layer.node.source.attributes}
    value = values.get(name, default)
    return value.decode() if isinstance(value, bytes) else value
