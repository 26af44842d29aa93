"""Layers that plugins add. Each is written into a graph of its own, and checked, before ours."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import helper

from ..core.errors import ViewfinderError
from ..core.registry import plugin_layers
from ..graph.builder import GraphBuilder
from .tracer import Tracer

Shape = tuple[int, ...]
Operand = tuple[str, Shape] | NDArray[Any]
"""A tensor of our graph with its shape, or a constant."""


class Layer:
    """What a plugin's layer function is given. Tensors are names, in the maker's own layout.

    >>> def swish(layer):
    ...     [x] = layer.inputs
    ...     return layer.node("Mul", x, layer.node("Sigmoid", x))
    """

    __slots__ = "_attribute", "_draft", "_earlier", "_outer", "inputs"

    def __init__(
        self,
        operands: Sequence[Operand],
        attribute: Callable[[str, Any], Any],
        earlier: Callable[[str], Sequence[Operand]] = lambda key: (),
    ) -> None:
        self._draft, self._outer = Tracer("plugin"), dict[str, str]()
        self._attribute, self._earlier = attribute, earlier
        self.inputs = [self._declared(operand) for operand in operands]

    def attribute(self, name: str, default: Any) -> Any:
        """The layer's attribute of this name. A Darknet key is read as the type of `default`.

        >>> slope = layer.attribute("slope", 0.1)
        """
        return self._attribute(name, default)

    def earlier(self, key: str) -> list[str]:
        """The outputs of the layers that a Darknet key, such as `from`, points at.

        >>> others = layer.earlier("from")
        """
        return [self._declared(operand) for operand in self._earlier(key)]

    def shape(self, tensor: str) -> Shape:
        """A tensor's shape, with the batch first.

        >>> batch, channels, height, width = layer.shape(layer.inputs[0])
        """
        return self._draft.shape(tensor)

    def constant(self, value: ArrayLike, dtype: Any = "float32") -> str:
        """Add a constant, and return its tensor.

        >>> half = layer.constant(0.5)
        """
        return self._draft.constant(value, dtype)

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Add an ONNX operator of opset 17 that has one output, and return that output.

        >>> doubled = layer.node("Mul", layer.inputs[0], layer.constant(2))
        """
        return self._draft.node(operator, *inputs, **attributes)

    def _declared(self, operand: Operand) -> str:
        if isinstance(operand, np.ndarray):
            return self._draft.constant(operand, operand.dtype)
        name = self._draft.input(f"input {len(self._outer)}", operand[1])
        self._outer[name] = operand[0]
        return name

    def _copy_into(self, graph: GraphBuilder, result: object) -> tuple[str, Shape]:
        draft, names = self._draft, {"": "", **self._outer}
        if not isinstance(result, str) or result not in draft.types or result in draft.constants:
            raise ViewfinderError("it must return a tensor that is made from its inputs")
        if any(draft.types[node.output[0]].dtype != np.float32 for node in draft.model.graph.node):
            raise ViewfinderError("all that it makes from its inputs must be float32")
        for node in draft.model.graph.node:
            for name in node.input:
                if name not in names:
                    names[name] = graph.constant(values := draft.constants[name], values.dtype)
            attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
            inputs = [names[name] for name in node.input]
            names[node.output[0]] = graph.node(node.op_type, *inputs, **attributes)
        return names[result], draft.shape(result)


def add_custom(graph: GraphBuilder, importer: str, kind: str, layer: Layer) -> tuple[str, Shape]:
    """Run a plugin's layer function, add its nodes to `graph`, and return its output and shape."""
    plugin = plugin_layers(importer)[kind]
    try:
        return layer._copy_into(graph, plugin.layers[importer, kind](layer))
    except (Exception, SystemExit) as error:
        raise ViewfinderError(f"{plugin.blame(error)} Mend its {kind}, or the model.") from None
