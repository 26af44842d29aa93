"""FP16 as a pass over the graph, since TensorRT 11 takes precision from nowhere else."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from .builder import FULL_PRECISION

FLOAT, HALF = TensorProto.FLOAT, TensorProto.FLOAT16
_LARGEST_HALF = float(np.finfo(np.float16).max)
_ALWAYS_FLOAT_INPUTS = {"Resize": (1, 2)}


def full_precision_nodes(model: onnx.ModelProto) -> set[str]:
    return {node.name for node in model.graph.node if node.doc_string == FULL_PRECISION}


def to_half(model: onnx.ModelProto) -> None:
    """Retype a graph of FP32 tensors to FP16, in place. Its inputs and outputs stay FP32.

    So do nodes marked as full precision, and those whose weights FP16 cannot hold.
    """
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer if tensor.data_type == FLOAT}
    types = {value.name: FLOAT for value in graph.input}
    outputs = {value.name for value in graph.output}
    retyped: dict[tuple[str, int], str] = {}
    halves: list[TensorProto] = []
    nodes: list[onnx.NodeProto] = []

    def fits_half(name: str) -> bool:
        return bool(np.abs(numpy_helper.to_array(weights[name])).max(initial=0) <= _LARGEST_HALF)

    def cast(source: str, target: str, to: int) -> None:
        nodes.append(helper.make_node("Cast", [source], [target], f"{target}/Cast", to=to))

    def as_type(name: str, wanted: int) -> str:
        if (FLOAT if name in weights else types.get(name, wanted)) == wanted:
            return name
        if (name, wanted) not in retyped:
            retyped[name, wanted] = twin = f"{name}:{'fp16' if wanted == HALF else 'fp32'}"
            if name in weights:
                half = numpy_helper.to_array(weights[name]).astype(np.float16)
                halves.append(numpy_helper.from_array(half, twin))
            else:
                cast(name, twin, wanted)
        return retyped[name, wanted]

    for node in graph.node:
        if not all(fits_half(name) for name in node.input if name in weights):
            node.doc_string = FULL_PRECISION
        wanted = FLOAT if node.doc_string == FULL_PRECISION else HALF
        exempt = _ALWAYS_FLOAT_INPUTS.get(node.op_type, ())
        node.input[:] = [n if i in exempt else as_type(n, wanted) for i, n in enumerate(node.input)]
        nodes.append(node)
        for index, name in enumerate(node.output):
            types[name] = FLOAT if name in outputs else wanted
            if types[name] != wanted:
                node.output[index] = retyped[name, HALF] = f"{name}:fp16"
                cast(node.output[index], name, FLOAT)

    used = {name for node in nodes for name in node.input}
    kept = [tensor for tensor in graph.initializer if tensor.name in used]
    del graph.node[:], graph.initializer[:]
    graph.node.extend(nodes)
    graph.initializer.extend(kept + halves)
