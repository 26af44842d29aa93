"""Translating as much of a file's graph as the wanted tensors need, in the order they need it."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ..core.registry import plugin_layers
from . import custom
from .contract import LayerSummary, ModelSummary
from .faults import FETCH_AGAIN, Damaged, Misfit, Unsupported, UnsupportedOperators, blaming
from .nhwc import NHWC, Value, laid_out
from .tracer import Tracer

MAX_NODES = 200_000  # in a file, where TensorFlow's suppression takes some 100 for each class
MAX_LAYERS = 20_000  # of those, that are translated
MAX_OPERANDS = 256
_ANOTHER_SIZE = "Try a size whose sides are multiples of 32, or else fetch the file again."


class Node(NamedTuple):
    name: str
    kind: str
    inputs: Sequence[str]  # empty for one that is left out
    source: Any  # the file's own record


def check_count(nodes: int, wanted: str) -> None:
    if not nodes:  # another kind of protocol buffer may parse, as one with nothing in it
        raise Damaged(f"it has no layers, so it is no {wanted}")
    if nodes > MAX_NODES:
        raise Damaged(f"it has more than the limit of {MAX_NODES:,} nodes")


class Layer:
    """What an operator's function works with. Inputs are addressed by their index."""

    def __init__(self, graph: Tracer, node: Node, inputs: Sequence[Value]) -> None:
        self.graph, self.node, self.inputs = graph, node, inputs

    def is_constant(self, place: int) -> bool:
        return self.inputs[place].tensor in self.graph.constants

    def constant(self, place: int) -> NDArray[Any]:
        if not self.is_constant(place):
            raise Unsupported(f"with {self.node.inputs[place]!r} not a constant")
        return self.graph.constants[self.inputs[place].tensor]

    def shape(self, place: int = 0) -> tuple[int, ...]:
        return stated_shape(self.graph, self.inputs[place])


def stated_shape(graph: Tracer, value: Value) -> tuple[int, ...]:
    """A value's shape as the file has it, whatever its layout in our graph."""
    shape = graph.shape(value.tensor)
    return tuple(shape[axis] for axis in NHWC) if value.is_nchw else shape


class Dialect(NamedTuple):
    """What a `Walk` must know of a file format: its operators, and how to translate them."""

    knows: Callable[[str], bool]  # whether an operator of this kind is worth a try
    translate: Callable[[Layer], Mapping[str, Value]]  # gives the outputs, by the file's names
    importer: str
    attribute: Callable[[Layer, str, Any], Any]  # by its name, with a default; for plugins
    output: Callable[[Node], str]  # the name of a node's first output


class Walk:
    def __init__(
        self,
        path: Path,
        graph: Tracer,
        dialect: Dialect,
        maker_of: Callable[[str], Node | None],
        summary: ModelSummary,
        is_sized: bool,  # by the file, so that a clash of shapes cannot be the user's doing
    ) -> None:
        self.path, self.graph, self.summary = path, graph, summary
        self.values = {"": Value("")}  # by the file's names
        self._dialect, self._maker_of = dialect, maker_of
        self._remedy = FETCH_AGAIN if is_sized else _ANOTHER_SIZE
        self._done: set[str] = set()  # nodes, some of which may have failed

    def known(self, names: Sequence[str]) -> Sequence[str]:
        """Return the tensor names that a card gives, after checking that the file has them."""
        if lost := [name for name in names if self._maker_of(name) is None]:
            raise Misfit(f"it has no layer {lost[0]!r}, as `viewfinder inspect` shows")
        return names

    def evaluate(self, *tensors: str) -> list[Value]:
        """Translate the nodes that these tensors need, and return the tensors' values.

        All unsupported operators on the way are reported at once.
        """
        for node in self._needed(tensors):
            if len(self._done) > MAX_LAYERS:
                raise Damaged(f"it has more than the limit of {MAX_LAYERS:,} layers")
            with blaming(f"{self.path}, layer {node.name!r} ({node.kind})", self._remedy):
                self._translate(node)
        if any(layer.refusal is not None for layer in self.summary.layers):
            raise UnsupportedOperators(self.path, self.summary)
        if lost := [layer.name for layer in self.summary.layers if layer.shape is None]:
            raise Damaged(f"{lost[0]!r} reads what is not made before it, as in a cycle")
        return [self.values[tensor] for tensor in tensors]

    def _needed(self, tensors: Iterable[str]) -> Iterator[Node]:
        """Yield the untranslated nodes that these tensors need, each after its inputs.

        It keeps a stack of its own, since a network can be deeper than Python's recursion limit.
        """
        stack: list[tuple[Node | None, Iterator[str]]] = [(None, iter(tensors))]
        begun = set[str]()
        while stack:
            reader, inputs = stack[-1]
            if (tensor := next(inputs, None)) is None:
                stack.pop()
                if reader:
                    self._done.add(reader.name)
                    yield reader
            elif tensor not in self.values:
                if (node := self._maker_of(tensor)) is None:
                    raise Damaged(f"it has no tensor named {tensor!r}")
                if node.name not in begun and node.name not in self._done:
                    begun.add(node.name)
                    stack.append((node, iter(node.inputs)))

    def _translate(self, node: Node) -> None:
        shape, parameters, refusal = None, 0, None
        try:
            is_custom = node.kind in plugin_layers(self._dialect.importer)
            if not (is_custom or self._dialect.knows(node.kind)):
                raise Unsupported
            if len(node.inputs) > MAX_OPERANDS:
                raise Damaged(f"it has more than the limit of {MAX_OPERANDS} inputs")
            if all(tensor in self.values for tensor in node.inputs):
                layer = Layer(self.graph, node, [self.values[tensor] for tensor in node.inputs])
                translate = self._custom if is_custom else self._dialect.translate
                with self.graph.layer(node.name):
                    self.values.update(outputs := translate(layer))
                first = next(iter(outputs.values()))
                if first.tensor in self.graph.constants:
                    return
                shape, parameters = stated_shape(self.graph, first)[1:], _weights_of(layer)
        except Unsupported as form:
            refusal = str(form)
        self.summary.layers.append(LayerSummary(node.name, node.kind, shape, parameters, refusal))

    def _custom(self, layer: Layer) -> dict[str, Value]:
        graph, dialect, operands = self.graph, self._dialect, list[custom.Operand]()
        for place, value in enumerate(layer.inputs):
            if layer.is_constant(place):
                operands.append(layer.constant(place))
            elif value.tensor:
                shape = layer.shape(place)
                operands.append((laid_out(graph, value, shape, nchw=False), shape))
        given = custom.Layer(operands, partial(dialect.attribute, layer))
        tensor, _ = custom.add_custom(graph, dialect.importer, layer.node.kind, given)
        return {dialect.output(layer.node): Value(tensor)}


def _weights_of(layer: Layer) -> int:
    constants = (layer.constant(p) for p in range(len(layer.inputs)) if layer.is_constant(p))
    return sum(math.prod(values.shape) for values in constants if values.dtype.kind == "f")
