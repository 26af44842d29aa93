"""A small builder of plain, static ONNX graphs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import TensorProto, helper, numpy_helper

OPSET = 17  # the newest that TensorRT 8.5 reads
IR_VERSION = 8
HEAD = "decode"  # the name of the layer that a task adds
FULL_PRECISION = "fp32"  # as a node's doc_string: no pass may lower its precision


def layer_of(node: onnx.NodeProto) -> str:
    """The name, in the maker's file, of the layer that a node belongs to."""
    return str(node.name.rpartition("/")[0])


class GraphBuilder:
    """Builds an ONNX graph, naming nodes and tensors after the source layer that they stand for."""

    def __init__(self, name: str, opset: int = OPSET) -> None:
        self.model = onnx.ModelProto(ir_version=IR_VERSION, producer_name="viewfinder")
        self.model.opset_import.add(version=opset)
        self._graph = self.model.graph
        self._graph.name = name
        self._layer, self._mark = "", ""
        self._names, self._uses = set[str](), dict[str, int]()

    @classmethod
    def reopened(cls, model: onnx.ModelProto) -> "GraphBuilder":
        """A builder that adds to a finished graph, in place, and gives it other outputs."""
        builder = cls(model.graph.name)
        builder.model, builder._graph = model, model.graph
        for named in *model.graph.node, *model.graph.initializer:
            builder._names.add(named.name)
        model.graph.ClearField("output")
        model.ClearField("metadata_props")
        return builder

    @property
    def opset(self) -> int:
        return int(self.model.opset_import[0].version)

    @contextmanager
    def layer(self, name: str, full_precision: bool = False) -> Iterator[None]:
        outer = self._layer, self._mark
        self._layer, self._mark = name, FULL_PRECISION if full_precision else ""
        try:
            yield
        finally:
            self._layer, self._mark = outer

    def name(self, part: str) -> str:
        """A fresh name inside the current layer."""
        name = stem = f"{self._layer}/{part}"
        while name in self._names:
            self._uses[stem] = uses = self._uses.get(stem, 1) + 1
            name = f"{stem}_{uses}"
        self._names.add(name)
        return name

    def input(self, name: str, shape: Sequence[int]) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return name

    def output(self, name: str, shape: Sequence[int], tensor: str = "") -> None:
        """Declare an output, which is a copy of `tensor` if it does not exist by that name."""
        if tensor:
            self.node("Identity", tensor, output=name)
        self._graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))

    def expect(self, tensor: str, shape: Sequence[int]) -> None:
        """State a shape, for ONNX's shape inference to hold the graph to."""
        self._graph.value_info.append(
            helper.make_tensor_value_info(tensor, TensorProto.FLOAT, shape)
        )

    def finish(self, spec: str) -> None:
        self.drop_unneeded()
        self.model.metadata_props.add(key="viewfinder", value=spec)

    def drop_unneeded(self) -> None:
        graph = self._graph
        needed = {value.name for value in graph.output}
        for index in reversed(range(len(graph.node))):
            if needed.intersection(graph.node[index].output):
                needed.update(filter(None, graph.node[index].input))
            else:
                del graph.node[index]
        for named in graph.initializer, graph.value_info:
            for index in reversed(range(len(named))):
                if named[index].name not in needed:
                    del named[index]

    def node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        name = self.name(operator)
        node = helper.make_node(operator, inputs, [output or name], name, self._mark, **attributes)
        self._graph.node.append(node)
        return output or name

    def constant(self, value: ArrayLike, dtype: DTypeLike = np.float32, name: str = "") -> str:
        name = name or self.name("constant")
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def reshape(self, tensor: str, shape: Sequence[int]) -> str:
        return self.node("Reshape", tensor, self.constant(shape, np.int64))

    def slice(self, tensor: str, axis: int, start: int, stop: int) -> str:
        bounds = (self.constant([bound], np.int64) for bound in (start, stop, axis))
        return self.node("Slice", tensor, *bounds)

    def times(self, tensor: str, factor: ArrayLike) -> str:
        return self.node("Mul", tensor, self.constant(factor))

    def plus(self, tensor: str, term: ArrayLike) -> str:
        return self.node("Add", tensor, self.constant(term))

    def transpose(self, tensor: str, *axes: int) -> str:
        return self.node("Transpose", tensor, perm=axes)

    def split(self, tensor: str, axis: int, *lengths: int) -> list[str]:
        """The tensor's first parts, of these lengths."""
        spans = pairwise(accumulate(lengths, initial=0))
        return [self.slice(tensor, axis, *span) for span in spans]

    def best(self, tensor: str, axis: int, count: int) -> tuple[str, str]:
        """The `count` largest values along an axis, and their indices as floats."""
        name, k = self.name("TopK"), self.constant([count], np.int64)
        self._graph.node.append(
            helper.make_node("TopK", [tensor, k], [name, f"{name}:1"], name, self._mark, axis=axis)
        )
        return name, self.cast_to_float(f"{name}:1")

    def cast_to_float(self, tensor: str) -> str:
        return self.node("Cast", tensor, to=TensorProto.FLOAT)

    def clip(self, tensor: str, low: float, high: float) -> str:
        return self.node("Clip", tensor, self.constant(low), self.constant(high))

    def is_near(self, tensor: str, middle: ArrayLike, reach: ArrayLike) -> str:
        """1 where a whole number is no further than `reach` from `middle`, else 0.

        A comparison would do, but TensorRT 8.5 has found no kernel for one among FP32 layers.
        """
        distance = self.node("Abs", self.plus(tensor, np.negative(middle)))
        return self.clip(self.plus(self.node("Neg", distance), np.add(reach, 1)), 0, 1)

    def with_any_nan(self, tensor: str, source: str, axis: int) -> str:
        """A tensor that was chosen along an axis of `source`, and is NaN if any of that is.

        A maximum may pass over NaN, and the picture would then seem empty. A sum never does.
        Its factor is too small to change a value, but is not 0, which a compiler would fold away.
        """
        return self.node("Add", tensor, self.times(self.reduce("ReduceSum", source, axis), 1e-30))

    def reduce(self, operator: str, tensor: str, axis: int) -> str:
        if operator == "ReduceSum" or self.opset >= 18:  # whose axes are an input
            return self.node(operator, tensor, self.constant([axis], np.int64))
        return self.node(operator, tensor, axes=[axis])

    def repeat_pixels(self, tensor: str, factor: int) -> str:
        return self.node(
            "Resize",
            *(tensor, "", self.constant([1, 1, factor, factor])),
            mode="nearest",
            nearest_mode="floor",
            coordinate_transformation_mode="asymmetric",
        )

    def concat(self, tensors: Sequence[str], axis: int) -> str:
        return tensors[0] if len(tensors) == 1 else self.node("Concat", *tensors, axis=axis)
