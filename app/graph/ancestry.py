"""What a tensor of a finished graph is made from, which tells what it means."""

from functools import cached_property
from typing import Any

import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

# These move values about, or clip them to what a quantised tensor can hold.
_MOVES = frozenset(
    """Identity Reshape Flatten Squeeze Unsqueeze Transpose Concat Slice Split Expand Tile
    Clip Min Max""".split()  # noqa: SIM905
)


class Ancestry:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self._makers = {name: node for node in model.graph.node for name in node.output}

    def origins(self, tensor: str, through: frozenset[str] = frozenset()) -> list[onnx.NodeProto]:
        """The nodes that compute its values, passing over those that only move them."""
        found, waiting, seen = [], [tensor], {tensor}
        while waiting:
            if (node := self._makers.get(waiting.pop())) is None:
                continue
            if node.op_type in _MOVES or node.op_type in through:
                waiting += (new := [name for name in node.input if name not in seen])
                seen.update(new)
            else:
                found.append(node)
        return found

    def operators(self, tensor: str, through: frozenset[str] = frozenset()) -> set[str]:
        return {node.op_type for node in self.origins(tensor, through)}

    def last(self, operator: str) -> onnx.NodeProto | None:
        return next((n for n in reversed(self._model.graph.node) if n.op_type == operator), None)

    def constant(self, name: str) -> NDArray[Any] | None:
        weights = (tensor for tensor in self._model.graph.initializer if tensor.name == name)
        return next(map(numpy_helper.to_array, weights), None)

    def shape(self, tensor: str) -> tuple[int, ...]:
        """Empty if it is not known."""
        return self._shapes.get(tensor, ())

    @cached_property
    def _shapes(self) -> dict[str, tuple[int, ...]]:
        graph = onnx.shape_inference.infer_shapes(self._model).graph
        stated = *graph.input, *graph.value_info, *graph.output
        return {v.name: tuple(d.dim_value for d in v.type.tensor_type.shape.dim) for v in stated}
