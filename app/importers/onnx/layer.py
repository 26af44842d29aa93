"""A node of any opset, restated in the opset of our graph.

Between opsets, most operators differ only in whether an argument is an input or an attribute.
So arguments are held by name, and ONNX's own schemas say where each one goes.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import AttributeProto, helper

from ..faults import Damaged, Unsupported
from ..walk import Layer
from .file import Source

_VARIADIC = onnx.defs.OpSchema.FormalParameterOption.Variadic
# ONNX's shape inference divides by these, or loops over them, without looking.
_POSITIVE = "strides", "dilations", "kernel_shape", "group", "blocksize"


class Tensor(str):
    """The name of a tensor in our graph, as opposed to an attribute's text."""


class OnnxLayer:
    def __init__(self, layer: Layer) -> None:
        source: Source = layer.node.source
        self.graph, self.kind, self.opset = layer.graph, layer.node.kind, source.file.opset
        self.name = layer.node.name
        self.source, self.operands = source, [Tensor(value.tensor) for value in layer.inputs]
        if not onnx.defs.has(self.kind, self.opset):
            raise Unsupported
        self._schema = onnx.defs.get_schema(self.kind, self.opset)
        if not self._schema.min_input <= len(self.operands) <= self._schema.max_input:
            raise Damaged(f"it has {len(self.operands)} inputs")
        self.arguments: dict[str, Any] = {a.name: self._value(a) for a in source.attributes}
        for formal, tensor in zip(self._schema.inputs[1:], self.operands[1:], strict=False):
            if tensor and formal.option != _VARIADIC:
                self.arguments[formal.name] = tensor

    def _value(self, attribute: AttributeProto) -> Any:
        match attribute.type:
            case AttributeProto.TENSOR:
                return self.source.file.values_of(attribute.t, self.graph)
            case AttributeProto.STRING:
                return attribute.s.decode()
            case AttributeProto.INT | AttributeProto.INTS if attribute.name in _POSITIVE:
                value = helper.get_attribute_value(attribute)
                if not 0 < np.min(value) <= np.max(value) < 1 << 24:
                    raise Damaged(f"its {attribute.name} is {str(value)[:80]}")
                return value
            case AttributeProto.INT | AttributeProto.INTS:
                return helper.get_attribute_value(attribute)
            case AttributeProto.FLOAT | AttributeProto.FLOATS | AttributeProto.STRINGS:
                return helper.get_attribute_value(attribute)
        raise Unsupported(f"with {attribute.name}")

    @property
    def first(self) -> str:
        return self.operands[0]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.graph.shape(self.first)

    def constant(self, name: str, default: Any = None) -> NDArray[Any]:
        """An argument's value, whether it came as an attribute or as an input."""
        value = self.arguments.get(name, default)
        if value is None:
            raise Damaged(f"it has no {name}")
        if not isinstance(value, Tensor):
            return np.asarray(value)
        if value not in self.graph.constants:
            raise Unsupported(f"with {name} not a constant")
        return self.graph.constants[value]

    def restated(self, kind: str = "", /, **changes: Any) -> list[str]:
        """Add this node to our graph. An argument that changes to None is left out."""
        self.arguments = {k: v for k, v in (self.arguments | changes).items() if v is not None}
        if not onnx.defs.has(kind := kind or self.kind, self.graph.opset):
            raise Unsupported
        schema = onnx.defs.get_schema(kind, self.graph.opset)
        if not schema.inputs:
            raise Unsupported
        inputs = [self.first, *(self._as_input(formal.name) for formal in schema.inputs[1:])]
        if schema.inputs[0].option == _VARIADIC:
            inputs = [*self.operands]
        while inputs and not inputs[-1]:
            inputs.pop()
        attributes = {}
        for name in self.arguments.keys() - {formal.name for formal in schema.inputs}:
            if name in schema.attributes:
                attributes[name] = self._as_attribute(name)
            elif not self._is_default(name):
                raise Unsupported(f"with {name}")
        outputs = [""] * max(place + 1 for place, name in enumerate(self.source.outputs) if name)
        return self.graph.nodes(schema.name, inputs, outputs, **attributes)

    def _as_input(self, name: str) -> str:
        value = self.arguments.get(name, Tensor())
        if isinstance(value, Tensor):
            return value
        is_whole = np.asarray(value).dtype == int
        return self.graph.constant(value, np.int64 if is_whole else np.float32)

    def _as_attribute(self, name: str) -> Any:
        value = self.arguments[name]
        if isinstance(value, np.ndarray):
            return onnx.numpy_helper.from_array(value)
        return self.constant(name).tolist() if isinstance(value, Tensor) else value

    def _is_default(self, name: str) -> bool:
        known = self._schema.attributes.get(name)
        if known is None or not known.default_value.type:
            return False
        return bool(np.array_equal(self.arguments[name], self._value(known.default_value)))
