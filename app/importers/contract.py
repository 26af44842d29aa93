"""What every importer offers."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import onnx

from ..graph.description import Description
from . import Request

MAX_SIDE = 4096  # of a network's input

Locate = Callable[[str], Path]
"""Gives a model's file by its role, so a file that is not asked for need not be fetched."""


class LayerSummary(NamedTuple):
    name: str
    shape: tuple[int, ...]
    parameters: int


@dataclass(frozen=True)
class Imported:
    model: onnx.ModelProto
    description: Description
    layers: list[LayerSummary]


class Importer(Protocol):
    def outline(self, locate: Locate, request: Request) -> Imported:
        """The network's structure, for reading only: its weights may be left out."""

    def convert(self, locate: Locate, request: Request) -> Imported:
        """The whole network, in FP32."""
