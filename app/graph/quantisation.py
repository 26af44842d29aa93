"""INT8 as Quantize and Dequantize nodes, in the one form that TensorRT 8.5 to 11 all take.

That is symmetric, with a scale for each input tensor and for each filter of the weights.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..core.frame import Floats
from .builder import GraphBuilder, layer_of
from .precision import full_precision_nodes, keep_in_full

STEPS = 127
_HALF_SCALES_OPSET = 19
# For filters so shallow TensorRT 8 may have no kernel from INT8 to floats, and then builds nothing.
_TOO_FEW_CHANNELS = 4
_LEAST_SCALE = float(np.finfo(np.float16).smallest_normal)


def quantisable(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    """Convolutions and dense layers whose weights have a row for each output channel.

    Those on the picture itself and depthwise ones are left out.
    """
    depths = {t.name: t.dims[1] for t in model.graph.initializer if len(t.dims) > 1}
    in_full = full_precision_nodes(model)

    def has_filters(node: onnx.NodeProto) -> bool:
        is_dense = node.op_type == "Gemm" and any(
            a.name == "transB" and a.i for a in node.attribute
        )
        is_weighted = node.op_type == "Conv" or is_dense
        return is_weighted and depths.get(node.input[1], 0) > _TOO_FEW_CHANNELS

    return [node for node in model.graph.node if has_filters(node) and node.name not in in_full]


class _Quantiser:
    def __init__(self, model: onnx.ModelProto, graph: GraphBuilder) -> None:
        """The new nodes go to `graph`."""
        self._weights = {tensor.name: tensor for tensor in model.graph.initializer}
        self._graph, self._made = graph, dict[str, str]()

    def inputs_of(self, node: onnx.NodeProto, limit: float) -> list[str]:
        """A node's inputs through Q/DQ pairs, where `limit` is the INT8 range of the first."""
        source, weights, *rest = node.input
        filters = numpy_helper.to_array(self._weights[weights])
        peaks = np.abs(filters).reshape(len(filters), -1).max(axis=1)
        return [self._rounded(source, limit), self._rounded(weights, peaks, axis=0), *rest]

    def _rounded(self, tensor: str, int8_ranges: float | Floats, **axis: Any) -> str:
        if tensor not in self._made:
            graph = self._graph
            # FP16 holds these exactly, so they mean the same beside either type.
            scales = np.clip(np.divide(int8_ranges, STEPS), _LEAST_SCALE, 2**15).astype(np.float16)
            zeros = graph.constant(np.zeros(scales.shape), np.int8, graph.name("int8_zero"))
            grid = graph.constant(scales, name=graph.name("int8_scale")), zeros
            whole = graph.node("QuantizeLinear", tensor, *grid, **axis)
            stated = helper.make_tensor_value_info(whole, TensorProto.INT8, None)
            graph.model.graph.value_info.append(stated)  # for `to_half`, which must leave it alone
            self._made[tensor] = graph.node("DequantizeLinear", whole, *grid, **axis)
        return self._made[tensor]


def quantise(model: onnx.ModelProto, int8_ranges: Mapping[str, float]) -> None:
    """Quantise the nodes that `int8_ranges` names. Modifies the graph in place."""
    chosen = int8_ranges.keys() & {node.name for node in quantisable(model)}
    graph = GraphBuilder(model.graph.name)
    quantiser = _Quantiser(model, graph)
    for node in model.graph.node:
        if node.name in chosen:
            with graph.layer(layer_of(node)):
                node.input[:] = quantiser.inputs_of(node, int8_ranges[node.name])
        graph.model.graph.node.append(node)
    model.graph.ClearField("node")
    model.graph.MergeFrom(graph.model.graph)


def tune(
    model: onnx.ModelProto, in_full: Collection[str], int8_ranges: Mapping[str, float]
) -> None:
    keep_in_full(model, set(in_full))
    if int8_ranges:
        quantise(model, int8_ranges)


def allow_half_scales(model: onnx.ModelProto) -> None:
    """Convert a graph to opset 19 in place, so that FP16 tensors can be quantised.

    Before that opset only FP32 can be, and casts would keep layers from fusing.
    """
    if model.opset_import[0].version >= _HALF_SCALES_OPSET:
        return
    marks = {node.name: node.doc_string for node in model.graph.node}
    model.CopyFrom(onnx.version_converter.convert_version(model, _HALF_SCALES_OPSET))
    graph = model.graph
    for index, node in reversed(list(enumerate(graph.node))):
        node.doc_string = marks.get(node.name, "")
        if node.op_type == "Constant":  # the converter's, where an attribute has become an input
            graph.initializer.append(node.attribute[0].t)
            graph.initializer[-1].name = node.output[0]
            del graph.node[index]
