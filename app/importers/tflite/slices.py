"""The operators that cut, join and rearrange tensors by constant amounts."""

from collections.abc import Sequence

import numpy as np

from ..faults import Damaged
from ..nhwc import NCHW, NHWC, Value, laid_out
from .network import Layer
from .spans import sized_spans, split_lengths, strided_spans
from .subgraph import Shape


def _cut(layer: Layer, place: int, spans: Sequence[range]) -> Value:
    """The part of an input that lies in those spans, one for each of the file's axes."""
    graph, source = layer.graph, layer.input(place)
    tensor, nchw = layer.net.value(source)
    for index, (span, side) in enumerate(zip(spans, source.shape, strict=True)):
        axis = NCHW.index(index) if nchw else index
        if span.step != 1 and len(span) > 1:
            stop = span.stop if span.stop >= 0 else -side - 1  # ONNX takes -1 for the last place
            bounds = (graph.constant([n], np.int64) for n in (span.start, stop, axis, span.step))
            tensor = graph.node("Slice", tensor, *bounds)
        elif len(span) != side:
            tensor = graph.slice(tensor, axis, span.start, span.start + len(span))
    return Value(tensor, nchw)


def _along(shape: Shape, axis: int, start: int, length: int) -> list[range]:
    spans = [range(side) for side in shape]
    spans[axis] = range(start, start + length)
    return spans


def _reshaped_cut(layer: Layer, spans: Sequence[range], output: int = 0) -> Value:
    sides = [len(span) for span in spans]
    tensor = laid_out(layer.graph, _cut(layer, 0, spans), layer.net.batched(sides), nchw=False)
    return layer.reshaped(tensor, sides, output)


def strided_slice(layer: Layer) -> Value:
    bounds = map(layer.integers, (1, 2, 3))
    spans, shape = strided_spans(layer.input().shape, layer.options, *bounds)
    return _cut(layer, 0, spans) if shape == tuple(map(len, spans)) else _reshaped_cut(layer, spans)


def sized_slice(layer: Layer) -> Value:
    return _cut(layer, 0, sized_spans(layer.input().shape, layer.integers(1), layer.integers(2)))


def split(layer: Layer) -> list[Value]:
    is_equal = layer.kind == "SPLIT"
    place, [axis] = (1, layer.integers(0)) if is_equal else (0, layer.integers(2))
    shape, sizes = layer.input(place).shape, () if is_equal else layer.integers(1)
    lengths = split_lengths(shape[axis], len(layer.outputs), sizes)
    return [
        _cut(layer, place, _along(shape, axis, sum(lengths[:index]), length))
        for index, length in enumerate(lengths)
    ]


def unpack(layer: Layer) -> list[Value]:
    shape, axis = layer.input().shape, layer.options.Axis()
    if shape[axis] != len(layer.outputs):
        raise Damaged(f"it unpacks an axis of {shape[axis]} into {len(layer.outputs)} tensors")
    return [_reshaped_cut(layer, _along(shape, axis, n, 1), n) for n in range(shape[axis])]


def pack(layer: Layer) -> Value:
    shape, parts = list(layer.input().shape), []
    shape.insert(axis := range(len(shape) + 1)[layer.options.Axis()], 1)
    for place in range(len(layer.inputs)):
        if layer.input(place).shape != layer.input().shape:
            raise Damaged("it packs tensors of different shapes")
        parts.append(layer.graph.reshape(layer.plain(place), layer.net.batched(shape)))
    return Value(layer.graph.concat(parts, axis))


def transpose(layer: Layer) -> Value:
    """A transpose, which costs nothing where it only goes between NHWC and NCHW."""
    source, nchw = layer.net.value(layer.input())
    axes = tuple(layer.axis(axis, nchw) for axis in layer.integers(1))
    if sorted(axes) != list(range(len(layer.input().shape))):
        raise Damaged(f"{layer.integers(1)} is no order of its axes")
    if axes == NHWC or list(axes) == sorted(axes):
        return Value(source, is_nchw=axes == NHWC)
    return Value(layer.graph.node("Transpose", source, perm=axes))


def tile(layer: Layer) -> Value:
    (source, nchw), counts = layer.net.value(layer.input()), layer.integers(1)
    if min(counts) < 1:
        raise Damaged(f"it repeats its input {counts} times")
    repeats = layer.graph.constant([counts[axis] for axis in NCHW] if nchw else counts, np.int64)
    return Value(layer.graph.node("Tile", source, repeats), nchw)


def broadcast_to(layer: Layer) -> Value:
    shape = layer.graph.constant(layer.net.shape(layer.output, nchw=False), np.int64)
    return Value(layer.graph.node("Expand", layer.plain(), shape))
