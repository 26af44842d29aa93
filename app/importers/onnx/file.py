"""An ONNX file's nodes and constants. Nothing in it is trusted, least of all the paths."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnx.inliner
from numpy.typing import NDArray
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from ...core.errors import ViewfinderError
from ..faults import MAX_BYTES, Damaged, Unsupported, blaming, read_model
from ..tracer import Tracer, Type
from ..walk import MAX_NODES, Node, check_count

OLDEST_OPSET, NEWEST_OPSET = 7, onnx.defs.onnx_opset_version()
_STANDARD = "", "ai.onnx"
# The graph is FP32 whatever the file's precision, which is chosen anew for each engine.
_HELD_AS: dict[int, type] = {
    TensorProto.FLOAT: np.float32,
    TensorProto.FLOAT16: np.float32,
    TensorProto.DOUBLE: np.float32,
    TensorProto.INT8: np.int8,
    TensorProto.UINT8: np.uint8,
    TensorProto.INT16: np.int16,
    TensorProto.UINT16: np.uint16,
    TensorProto.INT32: np.int32,
    TensorProto.INT64: np.int64,
    TensorProto.BOOL: np.bool_,
}


class Source(NamedTuple):
    """What a node of the file has besides its inputs."""

    file: "OnnxFile"
    outputs: Sequence[str]
    attributes: Sequence[AttributeProto] = ()
    weights: TensorProto | None = None  # if it stands for an initializer


def type_name(element: int) -> str:
    name = str(TensorProto.DataType.Name(element)).lower()
    return "float32" if name == "float" else name


def held_as(element: int) -> type:
    if element not in _HELD_AS:
        raise Unsupported(f"of {type_name(element)}")
    return _HELD_AS[element]


class OnnxFile:
    def __init__(self, path: Path) -> None:
        content = read_model(path, "ONNX file")
        with blaming(str(path)):
            # Not `onnx.load`, which follows the file's paths and trusts its sizes.
            model = onnx.ModelProto.FromString(content)
            if model.functions:
                check_count(_inlined_count(model), "ONNX file")
                model = onnx.inliner.inline_local_functions(model)
            self.path, self.graph = path, model.graph
            self.versions = {known.domain: known.version for known in model.opset_import}
            self.metadata = {entry.key: entry.value for entry in model.metadata_props}
            count = len(self.graph.node) + len(self.graph.initializer)
            check_count(count, "ONNX file")
            self.opset: int = max(o.version for o in model.opset_import if o.domain in _STANDARD)
        if not OLDEST_OPSET <= self.opset <= NEWEST_OPSET:
            raise ViewfinderError(
                f"{path} has opset {self.opset}, and {OLDEST_OPSET} to {NEWEST_OPSET} are known. "
                "Export it with opset 17."
            )

    def inputs(self) -> list[onnx.ValueInfoProto]:
        weights = {tensor.name for tensor in self.graph.initializer}  # which old files list too
        return [value for value in self.graph.input if value.name not in weights]

    def makers(self) -> Mapping[str, Node]:
        """The node that makes each tensor."""
        makers, names = dict[str, Node](), set[str]()
        for kind, name, inputs, source in self._records():
            while name in names:  # names are optional, and need not differ
                name = f"{name}#{len(names)}"
            names.add(name)
            makers.update(dict.fromkeys(source.outputs, Node(name, kind, inputs, source)))
        return makers

    def _records(self) -> Iterator[tuple[str, str, Sequence[str], Source]]:
        for graph in _with_branches(self.graph):
            for node in graph.node:
                kind = node.op_type if node.domain in _STANDARD else f"{node.domain}.{node.op_type}"
                source = Source(self, node.output, node.attribute)
                yield kind, node.name or node.output[0], node.input, source
            for tensor in graph.initializer:
                yield "Constant", tensor.name, (), Source(self, [tensor.name], weights=tensor)

    def companions(self) -> list[Path]:
        """The external data files that hold the model's weights."""
        graphs = [*_with_branches(self.graph)]
        weights = (tensor for graph in graphs for tensor in graph.initializer)
        inline = (a.t for graph in graphs for node in graph.node for a in node.attribute)
        tensors = (t for t in (*weights, *inline) if t.data_location)
        with blaming(str(self.path)):
            return list(map(self._confined, sorted({_place(t)["location"] for t in tensors})))

    def _confined(self, location: str) -> Path:
        folder = self.path.parent.resolve()
        try:
            path = (folder / location).resolve()
        except (OSError, RuntimeError):  # a loop of links
            path = folder
        if not path.is_relative_to(folder):
            raise ViewfinderError(
                f"{self.path} has its weights in {location!r}, which leads out of its folder and "
                "is not read. Export it as one file, or with a real copy of its weights beside it."
            )
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise ViewfinderError(
                f"{self.path} has its weights in {location!r}, which is missing or over the limit "
                f"of {MAX_BYTES >> 20} MiB. Put the file that was exported with it beside it."
            )
        return path

    def values_of(self, tensor: TensorProto, graph: Tracer) -> NDArray[Any]:
        graph.reserve(kind := Type.checked(held_as(tensor.data_type), list(tensor.dims)))
        if not tensor.data_location:
            return numpy_helper.to_array(tensor).astype(kind.dtype, copy=False)
        place, count = _place(tensor), math.prod(kind.shape)
        path, offset = self._confined(place["location"]), int(place.get("offset", 0))
        stored = helper.tensor_dtype_to_np_dtype(tensor.data_type).newbyteorder("<")
        if not 0 <= offset <= path.stat().st_size - count * stored.itemsize:
            raise Damaged(f"{path.name} is too short for its weights")
        values = np.fromfile(path, stored, count, offset=offset)
        return values.reshape(kind.shape).astype(kind.dtype, copy=False)


def _with_branches(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """A graph, and all that are nested in it."""
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.type == AttributeProto.GRAPH:
            yield from _with_branches(attribute.g)


def _inlined_count(model: onnx.ModelProto) -> int:
    """How many nodes it has with its functions spelt out. A few may stand for billions."""
    bodies = {(one.domain, one.name): onnx.GraphProto(node=one.node) for one in model.functions}

    def of_graph(graph: onnx.GraphProto) -> int:
        nodes = (node for nested in _with_branches(graph) for node in nested.node)
        return sum(of_operator(node.domain, node.op_type) for node in nodes)

    @cache
    def of_operator(domain: str, name: str) -> int:
        return 1 + (of_graph(bodies[domain, name]) if (domain, name) in bodies else 0)

    try:
        return of_graph(model.graph)
    except RecursionError:
        return MAX_NODES + 1


def _place(tensor: TensorProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in tensor.external_data}
