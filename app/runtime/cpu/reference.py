"""Running ONNX graphs directly, with no build, for checking and calibration."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime

from ...core.frame import Floats
from ..contract import Outputs
from .network import PROVIDERS, session_options


def input_shape(model: onnx.ModelProto) -> tuple[int, ...]:
    return tuple(side.dim_value for side in model.graph.input[0].type.tensor_type.shape.dim)


def session_of(model: onnx.ModelProto) -> Any:
    return onnxruntime.InferenceSession(model.SerializeToString(), session_options(), PROVIDERS)


def run_graph(model: onnx.ModelProto, inputs: Iterable[Floats]) -> Iterator[Outputs]:
    session = session_of(model)
    names = [output.name for output in session.get_outputs()]
    for batch in inputs:
        yield dict(zip(names, session.run(None, {model.graph.input[0].name: batch}), strict=True))


def batched(rows: Sequence[Floats], size: int) -> Iterator[Floats]:
    """Stack rows into batches of a graph's fixed size. The last is padded with repeats."""
    for start in range(0, len(rows), size):
        yield np.resize(np.stack(rows[start : start + size]), (size, *rows[0].shape))
