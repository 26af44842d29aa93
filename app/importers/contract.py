"""What every importer offers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ..graph.spec import ModelSpec
from . import Request
from .notes import Notes

if TYPE_CHECKING:  # it is slow to load, and a cached engine runs without it
    import onnx

MAX_SIDE = 4096  # of a network's input
ADD_ONE = "To add one, write a function and pass it with --plugin: see docs/plugins.md."

Locate = Callable[[str], Path]
"""Gives a model's file by its role, so a file that is not asked for need not be fetched."""


class LayerSummary(NamedTuple):
    name: str
    operator: str
    shape: tuple[int, ...] | None  # None if it follows an unsupported layer
    parameters: int
    refusal: str | None = None  # which form of its operator is unsupported; empty for all


class ModelSummary(NamedTuple):
    """The layers, inputs and outputs of a model's file, as its maker wrote them."""

    layers: list[LayerSummary]
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    pixels: str = ""  # the input's channel order and range, in words
    facts: Mapping[str, str] = {}  # more that is worth showing, by title


Shape = tuple[int, ...]


class Output(NamedTuple):
    """One of a network's own outputs, in FP32."""

    tensor: str  # in our graph
    shape: Shape  # NCHW for a picture of TensorFlow's
    name: str = ""  # in the maker's file


@dataclass(frozen=True)
class Imported:
    """A network in ONNX. If its spec's kind is "raw", a task has yet to decode its `outputs`."""

    model: "onnx.ModelProto"
    spec: ModelSpec
    summary: ModelSummary
    outputs: Sequence[Output] = ()
    notes: Notes = field(default_factory=Notes)
    heads: Mapping[str, "onnx.ModelProto"] = field(default_factory=dict)  # further graphs, by name


class Importer(Protocol):
    def outline(self, locate: Locate, request: Request) -> Imported:
        """The network's structure, for reading only: its weights may be left out."""

    def convert(self, locate: Locate, request: Request) -> Imported:
        """The whole network, in FP32."""


def signature(name: str, element: str, shape: Iterable[int | None]) -> str:
    """A tensor's name, type and shape as text, such as "images float32 [?, 3, 640, 640]"."""
    return f"{name} {element} [{', '.join(str(side or '?') for side in shape)}]"
