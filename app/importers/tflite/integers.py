"""Division, comparison and choice, where integers and truth values are held in FP32.

TensorRT 8.5 has no 64-bit integers, and few kernels for integers or comparisons of any width.
"""

from onnx import TensorProto

from ...graph.builder import GraphBuilder
from ..faults import Unsupported
from ..nhwc import Value
from .constants import is_integer
from .network import Layer

MAX_EXACT = 1 << 22  # FP32 holds 24 bits, and `_floor_divided` needs two to spare


def _truncated(graph: GraphBuilder, tensor: str) -> str:
    whole = graph.node("Floor", graph.node("Abs", tensor))
    return graph.node("Mul", graph.node("Sign", tensor), whole)


def _nudged(graph: GraphBuilder, dividend: str, towards: str) -> str:
    """An integer moved by a half, lest a GPU's inexact division give 2.9999998 for 9 / 3."""
    return graph.node("Add", dividend, graph.times(graph.node("Sign", towards), 0.5))


def _floor_divided(layer: Layer, dividend: str, divisor: str) -> str:
    if is_integer(layer.output):
        dividend = _nudged(layer.graph, dividend, divisor)
    return layer.graph.node("Floor", layer.graph.node("Div", dividend, divisor))


def divide(layer: Layer) -> Value:
    graph, ((dividend, divisor), nchw) = layer.graph, layer.operands()
    if not is_integer(layer.output):
        return layer.activated(graph.node("Div", dividend, divisor), nchw)
    quotient = graph.node("Div", _nudged(graph, dividend, dividend), divisor)
    return layer.activated(_truncated(graph, quotient), nchw)


def floor_divide(layer: Layer) -> Value:
    (dividend, divisor), nchw = layer.operands()
    return Value(_floor_divided(layer, dividend, divisor), nchw)


def floor_mod(layer: Layer) -> Value:
    (dividend, divisor), nchw = layer.operands()
    multiple = layer.graph.node("Mul", _floor_divided(layer, dividend, divisor), divisor)
    return Value(layer.graph.node("Sub", dividend, multiple), nchw)


def cast(layer: Layer) -> Value:
    graph, (tensor, nchw) = layer.graph, layer.net.value(layer.input())
    if layer.output.type == "BOOL":
        tensor = graph.node("Abs", graph.node("Sign", tensor))
    elif "INT" in layer.output.type and "FLOAT" in layer.input().type:
        tensor = _truncated(graph, tensor)
    return Value(tensor, nchw)


def _negated(graph: GraphBuilder, truth: str) -> str:
    return graph.plus(graph.node("Neg", truth), 1)


def compare(layer: Layer) -> Value:
    graph, (operands, nchw) = layer.graph, layer.operands()
    left, right = reversed(operands) if layer.kind in ("LESS", "GREATER_EQUAL") else operands
    sign = graph.node("Sign", graph.node("Sub", left, right))
    truth = graph.node("Abs" if layer.kind in ("EQUAL", "NOT_EQUAL") else "Relu", sign)
    is_negated = layer.kind in ("EQUAL", "LESS_EQUAL", "GREATER_EQUAL")
    return Value(_negated(graph, truth) if is_negated else truth, nchw)


def logical_not(layer: Layer) -> Value:
    truth, nchw = layer.net.value(layer.input())
    return Value(_negated(layer.graph, truth), nchw)


def select(layer: Layer) -> Value:
    if layer.kind == "SELECT" and layer.input().shape not in ((), layer.output.shape):
        raise Unsupported("of whole rows")
    graph, ((truth, chosen, other), nchw) = layer.graph, layer.operands()
    if is_integer(layer.output):
        change = graph.node("Mul", truth, graph.node("Sub", chosen, other))
        return Value(graph.node("Add", other, change), nchw)
    # The float that is not chosen may be infinite, which would spoil a product.
    truth = layer.typed(graph.node("Cast", truth, to=TensorProto.BOOL), TensorProto.BOOL)
    return Value(graph.node("Where", truth, chosen, other), nchw)
