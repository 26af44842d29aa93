"""A constant's bytes as numbers, whether they are stored as floats, quantised or sparse."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..faults import Damaged, Unsupported
from .subgraph import Tensor, union, vector

TYPES = {
    "FLOAT32": "<f4",
    "FLOAT16": "<f2",
    "INT64": "<i8",
    "INT32": "<i4",
    "INT16": "<i2",
    "INT8": "i1",
    "UINT8": "u1",
    "BOOL": "?",
}
MAX_LISTED = 64  # values of a constant that gives axes, sides or bounds
_INDEX_VECTORS = {1: "Int32Vector", 2: "Uint16Vector", 3: "Uint8Vector"}
_DENSE = 0


def values_of(tensor: Tensor) -> NDArray[Any]:
    """A constant tensor's values: FP32, except for plain integers such as shapes."""
    values = tensor.data.view(TYPES[tensor.type])
    if tensor.sparsity is not None:
        values = _densified(values, tensor)
    if values.size != math.prod(tensor.shape):
        raise Damaged(f"{tensor.name!r} has {values.size:,} values for {list(tensor.shape)}")
    values = values.reshape(tensor.shape)
    if is_quantised(tensor):
        # TFLite marks a bias with its kernel's axis, which a bias does not have.
        along = [1] * values.ndim
        if len(tensor.scales) > 1:
            along[tensor.quantised_axis if values.ndim > 1 else 0] = len(tensor.scales)
        zeros = tensor.zeros if len(tensor.zeros) else np.zeros(len(tensor.scales))
        values = values.astype(np.float32) - zeros.astype(np.float32).reshape(along)
        values = (values * tensor.scales.reshape(along)).reshape(tensor.shape)
    elif values.dtype.kind != "f":
        return values
    if not np.isfinite(values).all():
        raise Damaged(f"{tensor.name!r} holds NaN or infinite weights")
    return np.asarray(values, np.float32)


def integers(tensor: Tensor | None) -> list[int]:
    """A short constant that gives axes, sides or bounds."""
    if tensor is None:
        raise Damaged("an input is missing")
    if not tensor.data.size:
        raise Unsupported(f"with {tensor.name!r} not a constant")
    if not is_integer(tensor) or math.prod(tensor.shape) > MAX_LISTED:
        raise Damaged(f"{tensor.name!r} is no short list of integers")
    return list(values_of(tensor).ravel().tolist())


def is_integer(tensor: Tensor) -> bool:
    """Whether it holds indices, counts or truth values, rather than pixels or quantised reals."""
    return tensor.type in ("INT32", "INT64", "BOOL") and not is_quantised(tensor)


def is_quantised(tensor: Tensor) -> bool:
    return len(tensor.scales) > 0 and "INT" in tensor.type


def quantised_range(tensor: Tensor) -> tuple[float, float]:
    """What a quantised activation can hold. Converters drop a ReLU6 that this range implies."""
    if not is_quantised(tensor):
        return -math.inf, math.inf
    limits, scale, zero = np.iinfo(TYPES[tensor.type]), tensor.scales[0], int(tensor.zeros[0])
    return float(scale * (limits.min - zero)), float(scale * (limits.max - zero))


def _densified(values: NDArray[Any], tensor: Tensor) -> NDArray[Any]:
    """Expand a sparse tensor's values to a dense, flat array.

    Each axis, and then each axis within a block, is stored in full or as compressed rows.
    """
    sparsity, rank = tensor.sparsity, len(tensor.shape)
    order, blocked = (vector(sparsity, f)[:16].tolist() for f in ("TraversalOrder", "BlockMap"))
    invalid = Damaged(f"{tensor.name!r} has no valid sparse layout")
    if sorted(order) != list(range(rank + len(blocked))):
        raise invalid
    levels = [sparsity.DimMetadata(level) for level in range(len(order))]
    sides = list(tensor.shape)
    strides = [math.prod(sides[axis + 1 :]) for axis in range(rank)]
    for inner, axis in enumerate(blocked, start=rank):
        block = levels[order.index(inner)].DenseSize()
        if block < 1 or not 0 <= axis < rank or sides[axis] % block:
            raise invalid
        sides, strides = [*sides, block], [*strides, strides[axis]]
        sides[axis], strides[axis] = sides[axis] // block, strides[axis] * block

    places = np.zeros(1, np.int64)
    for axis, level in zip(order, levels, strict=True):
        if level.Format() == _DENSE:
            if level.DenseSize() != sides[axis]:
                raise invalid
            places = (places[:, None] + np.arange(sides[axis]) * strides[axis]).ravel()
        else:
            counts, indices = np.diff(_indices(level, "Segments")), _indices(level, "Indices")
            if counts.sum() != len(indices) or len(indices) > len(places) * sides[axis]:
                raise invalid
            places = places.repeat(counts) + indices * strides[axis]
    dense = np.zeros(math.prod(tensor.shape), values.dtype)
    dense[places] = values
    return dense


def _indices(level: Any, field: str) -> NDArray[np.int64]:
    kind = _INDEX_VECTORS[getattr(level, f"Array{field}Type")()]
    return vector(union(getattr(level, f"Array{field}")(), kind), "Values").astype(np.int64)
