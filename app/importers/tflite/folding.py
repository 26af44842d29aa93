"""Static shapes for a subgraph that computes its own as it runs."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..faults import Unsupported
from .constants import MAX_LISTED, TYPES, values_of
from .shapes import output_shapes
from .spans import sized_spans, strided_spans
from .subgraph import Operator, Subgraph, Tensor, within_limits


def _strided_slice(options: Any, values: Any, *bounds: Any) -> ArrayLike:
    spans, shape = strided_spans(values.shape, options, *(bound.tolist() for bound in bounds))
    return np.reshape(values[np.ix_(*spans)], shape)


# What TensorFlow does with shapes. Each takes the operator's options and then its inputs.
_ON_SHAPES: dict[str, Callable[..., ArrayLike]] = {
    **dict.fromkeys(("CAST", "RESHAPE", "SQUEEZE", "EXPAND_DIMS"), lambda _, values, *rest: values),
    "ADD": lambda _, a, b: a + b,
    "SUB": lambda _, a, b: a - b,
    "MUL": lambda _, a, b: a * b,
    "DIV": lambda _, a, b: a / b,
    "FLOOR_DIV": lambda _, a, b: a // b,
    "FLOOR_MOD": lambda _, a, b: a % b,
    "CONCATENATION": lambda options, *parts: np.concatenate(parts, options.Axis()),
    "GATHER": lambda options, values, indices: values.take(indices, options.Axis()),
    "PACK": lambda options, *parts: np.stack(parts, options.Axis()),
    "REDUCE_PROD": lambda _, values, axes: values.prod(tuple(axes.ravel())),
    "SLICE": lambda _, values, *bounds: values[np.ix_(*sized_spans(values.shape, *bounds))],
    "STRIDED_SLICE": _strided_slice,
    "UNPACK": lambda options, values: np.moveaxis(values, options.Axis(), 0),
}


def with_static_shapes(subgraph: Subgraph) -> Subgraph:
    """The subgraph with its true shapes, and constants for whatever depends on shapes alone."""
    settled, folded, operators = dict[int, Tensor](), set[int](), []
    for stated in subgraph.operators:
        inputs = tuple(tensor and settled.get(tensor.number, tensor) for tensor in stated.inputs)
        operator = _reshaped(stated._replace(inputs=inputs))
        if constants := _folded(operator, folded):
            folded.update(tensor.number for tensor in constants)
        else:
            operators.append(operator)
        settled |= {tensor.number: tensor for tensor in constants or operator.outputs}
    outputs = tuple(settled.get(tensor.number, tensor) for tensor in subgraph.outputs)
    return subgraph._replace(outputs=outputs, operators=tuple(operators))


def _reshaped(operator: Operator) -> Operator:
    if any(tensor.dynamic_axes for tensor in operator.outputs):
        with suppress(Unsupported):  # its translation will say so, along with all others
            outputs = (
                tensor._replace(shape=within_limits(tensor.name, shape))
                for tensor, shape in zip(operator.outputs, output_shapes(operator), strict=True)
            )
            return operator._replace(outputs=tuple(outputs))
    return operator


def _folded(operator: Operator, folded: set[int]) -> list[Tensor]:
    """An operator's outputs as constants, or nothing unless they follow from shapes."""
    inputs = list(filter(None, operator.inputs))
    is_short = all(math.prod(t.shape) <= MAX_LISTED for t in (*inputs, *operator.outputs))
    values: ArrayLike
    if operator.kind == "SHAPE":
        values = inputs[0].shape
    elif (
        operator.kind in _ON_SHAPES
        and is_short
        and all(tensor.data.size for tensor in inputs)
        and any(tensor.number in folded for tensor in inputs)
    ):
        try:
            values = _ON_SHAPES[operator.kind](operator.options, *map(values_of, inputs))
        except Unsupported:
            return []
    else:
        return []
    parts = np.reshape(values, (len(operator.outputs), -1))
    return [
        tensor._replace(data=part.astype(TYPES[tensor.type]).view(np.uint8))
        for tensor, part in zip(operator.outputs, parts, strict=True)
    ]
