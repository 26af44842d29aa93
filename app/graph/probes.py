"""Probes: extra outputs that show what goes on inside a graph, and are small at any size."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import onnx

from .builder import HEAD, GraphBuilder, layer_of
from .precision import FLOAT, full_precision_nodes

PEAK, SAMPLE = "peak:", "sample:"  # before a probe's name
EXPOSED = "exposed:"  # before the peak of those tensors of a layer that FP16 must hold
UNORDERED = "unordered:"  # before an output's name
_SAMPLES = 8192


def float_sizes(model: onnx.ModelProto) -> dict[str, int]:
    """How many values each FP32 tensor has, weights aside."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    weights = {tensor.name for tensor in graph.initializer}
    stated = (*graph.input, *graph.value_info, *graph.output)
    types = {value.name: value.type.tensor_type for value in stated if value.name not in weights}
    sizes = {name: math.prod(d.dim_value for d in kind.shape.dim) for name, kind in types.items()}
    return {name: size for name, size in sizes.items() if size and types[name].elem_type == FLOAT}


@contextmanager
def extending(model: onnx.ModelProto, name: str) -> Iterator[GraphBuilder]:
    graph = GraphBuilder(model.graph.name)
    with graph.layer(name, full_precision=True):
        yield graph
    model.graph.MergeFrom(graph.model.graph)


def add_peak(graph: GraphBuilder, name: str, tensors: Sequence[str]) -> None:
    peaks = [graph.node("ReduceMax", graph.node("Abs", tensor), keepdims=0) for tensor in tensors]
    graph.output(name, [1], graph.reshape(graph.node("Max", *peaks), [1]))


def add_sample(graph: GraphBuilder, name: str, tensor: str, size: int) -> None:
    step = -(-size // _SAMPLES)
    while math.gcd(step, size) > 1:  # or it would see only some columns or channels
        step += 1
    bounds = (graph.constant([number], np.int64) for number in (0, size, 0, step))
    graph.output(
        name, [-(-size // step)], graph.node("Slice", graph.reshape(tensor, [-1]), *bounds)
    )


def probe_layers(model: onnx.ModelProto, peaks: bool, samples: bool) -> None:
    """Add outputs for each of the maker's layers: its largest value, and a sample of its result.

    A result that cannot be compared element by element gets no sample.
    """
    sizes, in_full, shuffled = float_sizes(model), full_precision_nodes(model), _shuffled(model)
    made, exposed = dict[str, list[str]](), dict[str, list[str]]()
    for node in model.graph.node:
        layer = layer_of(node)
        made[layer] = [*made.pop(layer, ()), *filter(sizes.get, node.output)]  # by its last node
        if node.name not in in_full:
            exposed.setdefault(layer, []).extend(filter(sizes.get, (*node.input, *node.output)))
    mark_unordered(model)
    with extending(model, "probe") as graph:
        for layer, tensors in made.items():
            if peaks:
                _add_peaks(graph, layer, {PEAK: tensors, EXPOSED: exposed.get(layer, [])})
            if samples and tensors and tensors[-1] not in shuffled:
                add_sample(graph, SAMPLE + layer, tensors[-1], sizes[tensors[-1]])


def mark_unordered(model: onnx.ModelProto) -> None:
    """Rename the outputs whose values can be compared only once they are sorted."""
    shuffled = _shuffled(model)
    with extending(model, "unordered") as graph:
        for output in model.graph.output:
            if output.name in shuffled:
                output.name = graph.node("Identity", output.name, output=UNORDERED + output.name)


def _add_peaks(graph: GraphBuilder, layer: str, groups: Mapping[str, Sequence[str]]) -> None:
    for prefix, tensors in groups.items():
        if tensors:
            add_peak(graph, prefix + layer, list(dict.fromkeys(tensors)))


def _shuffled(model: onnx.ModelProto) -> set[str]:
    """The tensors downstream of a TopK, whose order can change with the smallest error."""
    tensors = set[str]()
    for node in model.graph.node:
        # A head's own TopK is over each pixel's classes, and leaves the pixels in their places.
        is_shuffle = node.op_type == "TopK" and layer_of(node) != HEAD
        if is_shuffle or tensors.intersection(node.input):
            tensors.update(node.output)
    return tensors
