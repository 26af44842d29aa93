"""Which nodes of an imported graph must stay in FP32. All others may run in FP16."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from onnx import NodeProto

_PRODUCTS = "MatMul", "Gemm", "Einsum", "Attention"
_LEAST_DEPTH = 32  # of a product that is worth FP16. Box decoding has them of 16, to one column
_COORDINATES = 2, 4  # the last side of a tensor of points or boxes
_NORMALISATIONS = "LayerNormalization", "RMSNormalization", "GroupNormalization", "LpNormalization"
# What lies between a variance and the division by its root.
_TO_SPREAD = "Add", "Sqrt", "Reciprocal", "Clip", "Max", "Expand", "Pow"


class Typed(Protocol):
    @property
    def dtype(self) -> np.dtype[Any]: ...

    @property
    def shape(self) -> tuple[int, ...]: ...


def sensitive_nodes(nodes: Sequence[NodeProto], type_of: Callable[[str], Typed]) -> set[str]:
    """The names of normalisation, sampling grids, box arithmetic, and what reads or makes bytes.

    Box arithmetic is all that follows the last layers and their hidden activations, and in a
    transformer also whatever works on coordinates between them.
    """
    layers = [node for node in nodes if _is_layer(node, type_of)]
    makers = {name: node for node in nodes for name in node.output}
    feeding = _ancestors(layers, makers)
    in_backbone = _ancestors([n for n in layers if n.op_type.startswith("Conv")], makers)
    is_layer = {node.name for node in layers}

    def is_sensitive(node: NodeProto) -> bool:
        if node.name not in feeding or node.op_type in _NORMALISATIONS or node.domain:
            return True
        types = [type_of(name) for name in (*node.input, *node.output) if name]
        if any(kind.dtype in (np.int8, np.uint8) for kind in types):
            return True
        shape = type_of(node.output[0]).shape
        return node.name not in in_backbone and len(shape) > 2 and shape[-1] in _COORDINATES

    samplers = [node for node in nodes if node.op_type == "GridSample"]
    grids = [makers[node.input[1]] for node in samplers if node.input[1] in makers]
    sensitive = {
        *(node.name for node in (*filter(is_sensitive, nodes), *samplers)),
        *_ancestors(grids, makers, without=is_layer),
        *(node.name for node in _spelt_out_normalisations(nodes, makers)),
    }
    return sensitive - {node.name for node in _hidden_activations(nodes, makers, is_layer)}


def _hidden_activations(
    nodes: Sequence[NodeProto], makers: dict[str, NodeProto], layers: set[str]
) -> Iterator[NodeProto]:
    """The bias and the ReLU between a large matrix product and a further one.

    They stay with the first in FP16: with a cast to FP32 before them, TensorRT 8.5 computes
    RT-DETR's first boxes wrongly.
    """
    for product in (node for node in nodes if node.op_type in _PRODUCTS):
        relu = makers.get(product.input[0])
        bias = makers.get(relu.input[0]) if relu and relu.op_type == "Relu" else None
        if relu and bias and bias.op_type == "Add":
            match [makers[name] for name in bias.input if name in makers]:
                case [hidden] if hidden.op_type == "MatMul" and hidden.name in layers:
                    yield from (bias, relu)


def _is_layer(node: NodeProto, type_of: Callable[[str], Typed]) -> bool:
    """Whether it is a convolution or a large matrix product, for which FP16 pays."""
    if node.op_type not in _PRODUCTS:
        return node.op_type.startswith("Conv")
    depth, columns = (type_of(name).shape[-1:] for name in (node.input[0], node.output[0]))
    is_wide = len(type_of(node.input[-1 if node.op_type == "MatMul" else 0]).shape) > 1
    return is_wide and depth >= (_LEAST_DEPTH,) and columns > (max(_COORDINATES),)


def _ancestors(
    nodes: Sequence[NodeProto], makers: dict[str, NodeProto], without: set[str] | None = None
) -> set[str]:
    """The names of these nodes and of all before them. The search stops at those `without`."""
    found, waiting = set[str](), list(nodes)
    while waiting:
        if (node := waiting.pop()).name not in found and node.name not in (without or ()):
            found.add(node.name)
            waiting += (makers[name] for name in node.input if name in makers)
    return found


def _spelt_out_normalisations(
    nodes: Sequence[NodeProto], makers: dict[str, NodeProto]
) -> Iterator[NodeProto]:
    """The nodes from a mean of squares, which would overflow, to the division by its root."""
    readers = defaultdict[str, list[NodeProto]](list)
    for node in nodes:
        for name in node.input:
            readers[name].append(node)
    for mean in (node for node in nodes if node.op_type in ("ReduceMean", "ReduceSum")):
        if (square := makers.get(mean.input[0])) is None or not _is_square(square):
            continue
        yield from (square, last := mean)
        while len(following := readers[last.output[0]]) == 1 and last.op_type not in ("Div", "Mul"):
            if (last := following[0]).op_type not in (*_TO_SPREAD, "Div", "Mul"):
                break
            yield last
        if (centred := makers.get(square.input[0])) and centred.op_type == "Sub":
            yield centred
            if (average := makers.get(centred.input[1])) and average.op_type == "ReduceMean":
                yield average


def _is_square(node: NodeProto) -> bool:
    return bool(node.op_type == "Pow" or (node.op_type == "Mul" and len(set(node.input)) == 1))
