"""A builder for formats that leave shapes to be computed as the network runs.

It infers each tensor's type and shape as its node is added, and works out at once whatever
depends on shapes and constants alone. What is left is a static graph.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from ..graph.builder import FULL_PRECISION, OPSET, GraphBuilder
from ..graph.folding import fold_into_convolutions, fold_into_input
from ..graph.sensitive import sensitive_nodes
from ..graph.spec import ModelSpec
from .faults import Damaged, Unsupported

MAX_RANK = 8
MAX_VALUES = 1 << 27  # of one tensor
MAX_CONSTANT_BYTES = 1 << 29  # of all that are read or worked out, and of all that layers use
_MOST_SHAPE_VALUES = 1024  # no longer constant can decide a shape
# The time of each grows no faster than its inputs and outputs, in ONNX's reference runtime.
_FOLDED = frozenset(
    """Abs Add And Cast Ceil Clip Concat ConstantOfShape Cos CumSum DequantizeLinear Div Equal Exp
    Expand Flatten Floor Gather Greater GreaterOrEqual Less LessOrEqual Log Max Min Mod Mul Neg Not
    Or Pad Pow Range Reciprocal ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum Relu Reshape
    Round Sigmoid Sign Sin Slice Softmax Split Sqrt Squeeze Sub Tile Transpose Trilu Unsqueeze Where
    Xor""".split()  # noqa: SIM905
)
# The reference runtime loops over their results in Python.
_FOLDED_IF_SMALL = frozenset({"GatherElements", "GatherND", "Resize", "ScatterND"})
_MOST_SMALL_VALUES = 1 << 14


class Type(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    @classmethod
    def checked(cls, dtype: DTypeLike, shape: Sequence[int]) -> "Type":
        counted = (side or 1 for side in shape[:MAX_RANK])  # NumPy may loop over an empty array
        if len(shape) > MAX_RANK or min(shape, default=0) < 0 or math.prod(counted) > MAX_VALUES:
            raise Damaged(
                f"a tensor has the shape {list(shape[: MAX_RANK + 1])}, but may hold "
                f"{MAX_VALUES:,} values in up to {MAX_RANK} dimensions"
            )
        return cls(np.dtype(dtype), tuple(shape))

    @property
    def element(self) -> int:
        return helper.np_dtype_to_tensor_dtype(self.dtype)

    @property
    def bytes(self) -> int:
        return self.dtype.itemsize * math.prod(self.shape)


class Tracer(GraphBuilder):
    def __init__(self, name: str, opset: int = OPSET) -> None:
        super().__init__(name, opset)
        self.types: dict[str, Type] = {}
        self.constants: dict[str, NDArray[Any]] = {}
        self.makers: dict[str, onnx.NodeProto] = {}  # of each tensor that is computed
        self._held = self._used = 0  # bytes of constants

    def shape(self, tensor: str) -> tuple[int, ...]:
        return self.types[tensor].shape

    def input(self, name: str, shape: Sequence[int]) -> str:
        self.types[name] = Type.checked(np.float32, shape)
        return super().input(name, shape)

    def output(self, name: str, shape: Sequence[int], tensor: str = "") -> None:
        if self.types[tensor].dtype != np.float32:
            tensor = self.cast_to_float(tensor)
        super().output(name, shape, tensor)

    def reserve(self, kind: Type) -> None:
        """Count a constant against the memory limit.

        Call this before making it, since a few bytes of a file can ask for gigabytes.
        """
        self._held = _within_limit(self._held + kind.bytes)

    def constant(self, value: ArrayLike, dtype: DTypeLike = np.float32, name: str = "") -> str:
        name, array = name or self.name("constant"), np.asarray(value, dtype)
        self.constants[name], self.types[name] = array, Type.checked(array.dtype, array.shape)
        return name

    def node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        return self.nodes(operator, inputs, [output], **attributes)[0]

    def nodes(
        self, operator: str, inputs: Sequence[str], outputs: Sequence[str], **attributes: Any
    ) -> list[str]:
        """Add a node with several outputs, and return their names. Empty names are generated."""
        name = self.name(operator)
        outputs = [own or f"{name}:{place}".removesuffix(":0") for place, own in enumerate(outputs)]
        node = helper.make_node(operator, inputs, outputs, name, self._mark, **attributes)
        self.types.update(types := self._infer(node))
        given = [tensor for tensor in inputs if tensor]
        known = {tensor: self.constants[tensor] for tensor in given if tensor in self.constants}
        is_small = all(math.prod(kind.shape) <= _MOST_SMALL_VALUES for kind in types.values())
        is_folded = operator in _FOLDED or (operator in _FOLDED_IF_SMALL and is_small)
        if is_folded and known.keys() >= set(given):
            for kind in types.values():
                self.reserve(kind)
            for tensor, value in zip(outputs, _evaluate(node, known, self.opset), strict=True):
                self.constants[tensor] = np.asarray(value, types[tensor].dtype)
        else:
            self._append(node)
        return outputs

    def foreign(self, node: onnx.NodeProto, version: int, types: Sequence[Type]) -> list[str]:
        """Add a node of another domain, whose outputs' types ONNX cannot infer, and name them."""
        node.name = self.name(node.op_type)
        node.output[:] = [f"{node.name}:{place}" for place in range(len(types))]
        if all(known.domain != node.domain for known in self.model.opset_import):
            self.model.opset_import.add(domain=node.domain, version=version)
        self.types.update(zip(node.output, types, strict=True))
        self._append(node)
        return list(node.output)

    def _append(self, node: onnx.NodeProto) -> None:
        used = {name: self.constants[name].nbytes for name in node.input if name in self.constants}
        self._used = _within_limit(self._used + sum(used.values()))
        self._graph.node.append(node)
        self.makers.update(dict.fromkeys(node.output, node))

    def _infer(self, node: onnx.NodeProto) -> dict[str, Type]:
        given = {name: self.types[name] for name in node.input if name}
        types = {n: helper.make_tensor_type_proto(t.element, t.shape) for n, t in given.items()}
        values = {
            name: numpy_helper.from_array(self.constants[name])
            for name in given
            if name in self.constants and self.constants[name].size <= _MOST_SHAPE_VALUES
        }
        schema = onnx.defs.get_schema(node.op_type, self.opset)
        try:
            inferred = onnx.shape_inference.infer_node_outputs(schema, node, types, values)
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            shapes = " and ".join(str(list(kind.shape)) for kind in [*given.values()][:4])
            cause = str(error).partition("\n")[0].removeprefix("[ShapeInferenceError] ")[:200]
            raise Damaged(f"it cannot take {shapes} ({cause})") from None
        return {name: _as_type(inferred.get(name, onnx.TypeProto())) for name in node.output}

    def settle(self, spec: ModelSpec) -> ModelSpec:
        """Finish the graph, and return the spec, which changes if the input's scaling does."""
        graph = self._graph
        self.drop_unneeded()
        spec = fold_into_input(graph, self.constants, spec)
        fold_into_convolutions(graph, self.constants)
        self.drop_unneeded()
        for name in dict.fromkeys(name for node in graph.node for name in node.input):
            if name in self.constants:
                graph.initializer.append(numpy_helper.from_array(self.constants.pop(name), name))
                self.types.setdefault(name, Type(np.dtype(np.float32), ()))  # a folded kernel
        sensitive = sensitive_nodes(graph.node, self.types.__getitem__)
        for node in reversed(graph.node):
            if node.name in sensitive:
                node.doc_string = FULL_PRECISION
            for name in node.output:  # for `to_half`, which must leave these alone
                if (kind := self.types[name]).dtype != np.float32 or node.domain:
                    stated = helper.make_tensor_value_info(name, kind.element, kind.shape)
                    graph.value_info.append(stated)
        self.finish(spec.to_text())
        return spec


def _within_limit(size: int) -> int:
    if size > MAX_CONSTANT_BYTES:
        raise Damaged(
            f"its constants come to more than the limit of {MAX_CONSTANT_BYTES >> 20} MiB"
        )
    return size


def _as_type(inferred: onnx.TypeProto) -> Type:
    tensor = inferred.tensor_type
    if not tensor.HasField("shape") or not all(d.HasField("dim_value") for d in tensor.shape.dim):
        raise Unsupported("whose shape depends on the picture")
    dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    return Type.checked(dtype, [side.dim_value for side in tensor.shape.dim])


def _evaluate(node: onnx.NodeProto, inputs: dict[str, NDArray[Any]], opset: int) -> Any:
    if node.op_type == "DequantizeLinear":  # which the reference runtime has only from 19 on
        opset = max(opset, 19)
    try:
        return ReferenceEvaluator(node, opsets={"": opset}).run(None, inputs)
    except (AssertionError, RuntimeError) as error:
        raise Damaged("its constants do not fit each other") from error
