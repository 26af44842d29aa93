"""A TFLite subgraph as plain values, and the limits on its tensors."""

import math
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
import tflite
from numpy.typing import NDArray

from ..faults import Damaged

MAX_RANK = 6
MAX_VALUES = 1 << 26  # of one tensor

Shape = tuple[int, ...]


class Tensor(NamedTuple):
    number: int
    name: str
    shape: Shape
    type: str  # as in the schema, such as FLOAT16
    data: NDArray[np.uint8]  # empty unless it is a constant
    scales: NDArray[np.float32]  # empty unless it is quantised
    zeros: NDArray[np.int64]
    quantised_axis: int
    sparsity: Any
    dynamic_axes: tuple[int, ...] = ()  # for which the file's shape is only a placeholder


class Dilation(NamedTuple):
    """What a convolution has taken over from the operators around it."""

    factors: tuple[int, int]  # down and across
    pads: tuple[int, ...]  # top, left, bottom and right


class Operator(NamedTuple):
    kind: str
    inputs: tuple[Tensor | None, ...]  # None for one that is left out
    outputs: tuple[Tensor, ...]
    options: Any  # the schema's table, or a custom operator's bytes
    dilation: Dilation | None = None


class Subgraph(NamedTuple):
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    operators: tuple[Operator, ...]


def within_limits(name: str, shape: Shape) -> Shape:
    if len(shape) > MAX_RANK or min(shape, default=1) < 1 or math.prod(shape) > MAX_VALUES:
        raise Damaged(
            f"{name!r} has the shape {list(shape)}, but a tensor may hold 1 to {MAX_VALUES:,} "
            f"values in up to {MAX_RANK} dimensions"
        )
    return shape


def vector(table: Any, field: str) -> NDArray[Any]:
    """A table's vector as an array, empty if it is absent, where the generated readers give 0."""
    values = getattr(table, f"{field}AsNumpy")() if table is not None else 0
    return values if isinstance(values, np.ndarray) else np.empty(0, np.uint8)


def union(member: flatbuffers.Table, kind: str) -> Any:
    table = getattr(tflite, kind)()
    table.Init(member.Bytes, member.Pos)
    return table
