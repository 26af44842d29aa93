"""Operators of other domains, such as com.microsoft. Only ONNX Runtime knows their shapes."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ...core.telemetry import import_onnxruntime
from ...graph.builder import IR_VERSION
from ..faults import Unsupported
from ..tracer import Type
from ..walk import Layer
from .file import Source


def add_foreign(layer: Layer) -> list[str]:
    """Copy a node whose outputs are found by running it once, on zeros."""
    source: Source = layer.node.source
    graph, (domain, _, operator) = layer.graph, layer.node.kind.rpartition(".")
    inputs, version = [value.tensor for value in layer.inputs], source.file.versions.get(domain, 1)
    outputs = [f"output {place}" for place in range(len(source.outputs))]
    node = helper.make_node(operator, inputs, outputs, domain=domain)
    node.attribute.extend(source.attributes)
    if any(one.t.data_location or one.tensors or one.HasField("g") for one in node.attribute):
        raise Unsupported

    def value_of(name: str) -> onnx.TensorProto:
        element, shape = graph.types[name]
        values = graph.constants[name] if name in graph.constants else np.zeros(shape, element)
        return numpy_helper.from_array(values, name)

    results = [onnx.ValueInfoProto(name=name) for name in outputs]
    alone = helper.make_graph([node], "alone", [], results, [*map(value_of, {*inputs} - {""})])
    opsets = [helper.make_opsetid("", graph.opset), helper.make_opsetid(domain, version)]
    model = helper.make_model(alone, opset_imports=opsets, ir_version=IR_VERSION)
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    try:
        arrays = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {})
    except Exception:  # its exceptions share no narrower base
        raise Unsupported from None
    return graph.foreign(node, version, [Type.checked(one.dtype, one.shape) for one in arrays])
