"""The state of a TFLite subgraph on its way to becoming ONNX, and one operator's view of it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import helper

from ...graph.builder import GraphBuilder
from ..faults import Damaged, Unsupported
from ..nhwc import NCHW, Value, laid_out
from .constants import integers, is_quantised, quantised_range, values_of
from .subgraph import Operator, Tensor

MAX_PARAMETERS = 1 << 27
RESTATEMENTS = "DEQUANTIZE", "QUANTIZE", "DENSIFY"  # these change only how values are stored
# By the schema's ActivationFunctionType: none, ReLU, ReLU from -1 to 1, and ReLU6.
_FUSED = {0: (-math.inf, math.inf), 1: (0, math.inf), 2: (-1, 1), 3: (0, 6)}


@dataclass
class Network:
    graph: GraphBuilder
    batch: int
    values: dict[int, Value] = field(default_factory=dict)
    aliases: dict[int, Tensor] = field(default_factory=dict)  # of constants, by the copy's number
    padded: dict[str, tuple[str, list[int]]] = field(default_factory=dict)  # source and pads
    in_full: set[int] = field(default_factory=set)  # the first outputs of layers that stay in FP32

    def without_restatements(self, operators: Iterable[Operator]) -> list[Operator]:
        """Drop the operators that only unpack a constant: `constant` does that as it reads."""
        layers = []
        for operator in operators:
            source = operator.inputs[0] if operator.kind in RESTATEMENTS else None
            if source and self.is_constant(source):
                self.aliases[operator.outputs[0].number] = self.aliases.get(source.number, source)
            else:
                layers.append(operator)
        if sum(map(self.parameters_of, layers)) > MAX_PARAMETERS:
            raise Damaged(f"its weights come to more than the limit of {MAX_PARAMETERS:,}")
        return layers

    def parameters_of(self, operator: Operator) -> int:
        constants = filter(self.is_constant, filter(None, operator.inputs))
        return sum(math.prod(self.aliases.get(tensor.number, tensor).shape) for tensor in constants)

    def is_constant(self, tensor: Tensor) -> bool:
        return tensor.number in self.aliases or tensor.data.size > 0

    def constant(self, tensor: Tensor) -> NDArray[Any]:
        if not self.is_constant(tensor):
            raise Unsupported(f"with {tensor.name!r} not a constant")
        return values_of(self.aliases.get(tensor.number, tensor))

    def shape(self, tensor: Tensor, nchw: bool) -> list[int]:
        """A tensor's shape in our graph, where the file's batch of one has become ours."""
        return self.batched([tensor.shape[axis] for axis in NCHW] if nchw else tensor.shape)

    def batched(self, shape: Sequence[int]) -> list[int]:
        if self.batch > 1 and list(shape[:1]) != [1]:
            raise Unsupported("with no batch dimension")
        return [shape[0] * self.batch, *shape[1:]] if shape else []

    def value(self, tensor: Tensor) -> Value:
        if tensor.number not in self.values:
            if self.is_constant(tensor):
                return Value(self.graph.constant(self.constant(tensor)))
            raise Damaged(f"it reads {tensor.name!r} before that is made, as in a cycle")
        return self.values[tensor.number]

    def laid_out(self, tensor: Tensor, nchw: bool) -> str:
        value = self.value(tensor)
        if value.is_nchw == nchw:
            return value.tensor
        return laid_out(self.graph, value, self.shape(tensor, nchw=False), nchw)


class Layer:
    """What an operator's function works with. Inputs are addressed by their index."""

    def __init__(self, net: Network, operator: Operator) -> None:
        self.net, self.graph = net, net.graph
        self.inputs, self.options = operator.inputs, operator.options
        self.kind, self.output = operator.kind, operator.outputs[0]
        self.outputs, self.dilation = operator.outputs, operator.dilation

    def input(self, place: int = 0) -> Tensor:
        if (tensor := self.inputs[place]) is None:
            raise Damaged(f"input {place} is missing")
        return tensor

    def constant(self, place: int) -> NDArray[Any]:
        return self.net.constant(self.input(place))

    def integers(self, place: int) -> list[int]:
        return integers(self.input(place))

    def plain(self, place: int = 0) -> str:
        """An input with its axes in the file's own order."""
        return self.net.laid_out(self.input(place), nchw=False)

    def reshaped(self, tensor: str, sides: Sequence[int], output: int = 0) -> Value:
        """A tensor of those sides in an output's shape, checked here since inference does not."""
        wanted = self.outputs[output]
        if math.prod(sides) != math.prod(wanted.shape):
            raise Damaged(f"it reshapes {list(sides)} to {list(wanted.shape)}")
        return Value(self.graph.reshape(tensor, self.net.shape(wanted, nchw=False)))

    def typed(self, tensor: str, kind: int) -> str:
        """State that a tensor is no float, or the pass for FP16 would take it for one."""
        self.graph.model.graph.value_info.append(helper.make_tensor_value_info(tensor, kind, None))
        return tensor

    def picture(self, place: int = 0) -> str:
        if len(self.input(place).shape) != 4:
            raise Unsupported(f"on {len(self.input(place).shape)} dimensions")
        return self.net.laid_out(self.input(place), nchw=True)

    def bias(self, place: int, count: int) -> str:
        given = place < len(self.inputs) and self.inputs[place] is not None
        return self.graph.constant(
            self.constant(place).reshape(count) if given else np.zeros(count)
        )

    def operands(self) -> tuple[list[str], bool]:
        """All inputs in one layout, ready to broadcast, and whether that layout is NCHW."""
        tensors = [self.input(place) for place in range(len(self.inputs))]
        computed = [tensor for tensor in tensors if not self.net.is_constant(tensor)]
        if not computed:
            raise Unsupported("on constants alone")
        nchw = all(len(tensor.shape) == 4 for tensor in computed) and any(
            self.net.value(tensor).is_nchw for tensor in computed
        )

        def operand(tensor: Tensor) -> str:
            if not self.net.is_constant(tensor):
                return self.net.laid_out(tensor, nchw)
            values = self.net.constant(tensor)
            values = values.reshape((1,) * (len(self.output.shape) - values.ndim) + values.shape)
            return self.graph.constant(values.transpose(NCHW) if nchw else values)

        return [operand(tensor) for tensor in tensors], nchw

    def axis(self, axis: int, nchw: bool) -> int:
        axis = range(len(self.input().shape))[axis]
        return NCHW.index(axis) if nchw else axis

    def activated(self, tensor: str, nchw: bool, fused: int | None = None) -> Value:
        """Apply the operator's fused activation, and clip to what a quantised output can hold."""
        if fused is None:
            fused = self.options.FusedActivationFunction() if self.options is not None else 0
        if fused not in _FUSED:
            raise Unsupported(f"with fused activation {fused}")
        lows, highs = zip(_FUSED[fused], quantised_range(self.output), strict=True)
        low, high = max(lows), min(highs)
        if (low, high) == _FUSED[1]:
            tensor = self.graph.node("Relu", tensor)
        elif is_quantised(self.output) and low < 0:
            # Each has a range of its own. TensorRT 8 would compile a kernel for each, for tens of
            # seconds, unless the bounds are tensors.
            channels = np.ones((*self.output.shape[-1:], 1, 1) if nchw else self.output.shape[-1:])
            tensor = self.graph.node("Max", tensor, self.graph.constant(channels * low))
            tensor = self.graph.node("Min", tensor, self.graph.constant(channels * high))
        elif (low, high) != _FUSED[0]:
            tensor = self.graph.clip(tensor, low, high)
        return Value(tensor, nchw)
