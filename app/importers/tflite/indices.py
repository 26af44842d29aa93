"""The operators that find indices, or read by them.

Indices are held in FP32, like all else, and are integers only at these operators' own nodes.
"""

import math

import numpy as np
from onnx import TensorProto

from ..faults import Damaged, Unsupported
from ..nhwc import Value, laid_out
from .integers import MAX_EXACT
from .network import Layer


def _exact(count: int) -> int:
    if count > MAX_EXACT:
        raise Unsupported(f"over more than {MAX_EXACT:,} places")
    return count


def arg_extreme(operator: str, layer: Layer) -> Value:
    (source, nchw), [axis] = layer.net.value(layer.input()), layer.integers(1)
    sides = list(layer.input().shape)
    _exact(sides[axis])
    sides[axis] = 1
    found = layer.graph.node(operator, source, axis=layer.axis(axis, nchw))
    value = Value(layer.graph.cast_to_float(layer.typed(found, TensorProto.INT64)), nchw)
    return layer.reshaped(laid_out(layer.graph, value, layer.net.batched(sides), False), sides)


def top_k(layer: Layer) -> list[Value]:
    graph, [count], shape = layer.graph, layer.integers(1), layer.input().shape
    if not 0 < count <= _exact(shape[-1]):
        raise Damaged(f"it takes the best {count} of {shape[-1]}")
    values = graph.node("TopK", layer.plain(), graph.constant([count], np.int64), axis=-1)
    graph.model.graph.node[-1].output.append(indices := graph.name("indices"))
    return [Value(values), Value(graph.cast_to_float(layer.typed(indices, TensorProto.INT64)))]


def _as_integers(layer: Layer, indices: str, count: int) -> str:
    # LiteRT stops at an index out of range. A GPU would read whatever lies there.
    indices = layer.graph.clip(indices, 0, _exact(count) - 1)
    return layer.typed(layer.graph.node("Cast", indices, to=TensorProto.INT32), TensorProto.INT32)


def _taken(layer: Layer, indices: str, sides: list[int], count: int) -> Value:
    """Read input 0, seen as [groups, outer, places, inner], at `count` indices for each group.

    Unlike Gather, GatherElements keeps frames apart when the batch axis is freed.
    """
    if layer.net.batch > 1:
        raise Unsupported("in a batch")
    graph, (groups, outer, places, inner) = layer.graph, sides
    shape = [groups, outer, count, inner]
    indices = graph.reshape(indices, [groups, 1, count, 1])
    indices = graph.node("Expand", indices, graph.constant(shape, np.int64))
    table = graph.reshape(layer.plain(), sides)
    taken = graph.node("GatherElements", table, _as_integers(layer, indices, places), axis=2)
    return layer.reshaped(taken, shape)


def gather(layer: Layer) -> Value:
    graph, table, indices = layer.graph, layer.input(0), layer.input(1)
    axis, shared = layer.axis(layer.options.Axis(), False), layer.options.BatchDims()
    shared += len(indices.shape) if shared < 0 else 0
    if not 0 <= shared <= axis or table.shape[:shared] != indices.shape[:shared]:
        raise Damaged("its indices do not fit its input")
    if not shared and layer.net.is_constant(indices):
        places = layer.constant(1)
        if places.min() < 0 or places.max() >= table.shape[axis]:
            raise Damaged(f"its indices reach outside an axis of {table.shape[axis]}")
        taken = graph.node("Gather", layer.plain(), graph.constant(places, np.int64), axis=axis)
        return Value(taken)
    if not shared and layer.net.is_constant(table):
        found = _as_integers(layer, layer.plain(1), table.shape[axis])
        return Value(graph.node("Gather", layer.plain(), found, axis=axis))
    shape = table.shape
    parts = shape[:shared], shape[shared:axis], shape[axis : axis + 1], shape[axis + 1 :]
    count = math.prod(indices.shape[shared:])
    return _taken(layer, layer.plain(1), [math.prod(part) for part in parts], count)


def gather_nd(layer: Layer) -> Value:
    graph, shape, (*outer, depth) = layer.graph, layer.input().shape, layer.input(1).shape
    if depth > len(shape):
        raise Damaged("its indices do not fit its input")
    strides = [math.prod(shape[axis + 1 : depth]) for axis in range(depth)]
    flat = graph.reduce("ReduceSum", graph.times(layer.plain(1), strides), -1)
    sides = [1, 1, math.prod(shape[:depth]), math.prod(shape[depth:])]
    return _taken(layer, flat, sides, math.prod(outer))
