"""An ONNX file's inputs: one picture, and others that follow from its size."""

from collections.abc import Callable

import numpy as np
import onnx
from numpy.typing import ArrayLike

from ...core.errors import ViewfinderError
from ..contract import signature
from ..nhwc import NHWC, Value
from ..tracer import Tracer
from .file import OnnxFile, held_as, type_name

MAX_BATCH = 64
_PIXEL_TYPES = "float32", "float16", "double", "uint8"
_LUMA = 0.299, 0.587, 0.114  # as OpenCV and Pillow make grey
# Each is told of the network's own input, so that boxes come in its pixels.
_COMPANIONS: dict[str, Callable[[int, int], ArrayLike]] = {
    "pixel_mask": lambda width, height: np.ones((height, width)),  # Hugging Face
    "orig_target_sizes": lambda width, height: [width, height],  # RT-DETR, D-FINE and DEIM
    "im_shape": lambda width, height: [height, width],  # PaddleDetection
    "scale_factor": lambda width, height: [1, 1],
    "image_shape": lambda width, height: [height, width],  # Keras's YOLOs
}


def sides_of(value: onnx.ValueInfoProto) -> list[int | None]:
    return [d.dim_value if d.dim_value > 0 else None for d in value.type.tensor_type.shape.dim]


def _element(value: onnx.ValueInfoProto) -> str:
    return type_name(value.type.tensor_type.elem_type)


def stated(value: onnx.ValueInfoProto) -> str:
    return signature(value.name, _element(value), sides_of(value))


class Inputs:
    def __init__(self, file: OnnxFile) -> None:
        inputs = file.inputs()
        self._companions = [value for value in inputs if value.name in _COMPANIONS]
        pictures = [value for value in inputs if value.name not in _COMPANIONS]
        match [sides_of(value) if _element(value) in _PIXEL_TYPES else [] for value in pictures]:
            case [[batch, 3 as channels, height, width]] if (batch or 1) <= MAX_BATCH:
                self._is_nchw = True
            case [[batch, height, width, 3 | 1 as channels]] if (batch or 1) <= MAX_BATCH:
                self._is_nchw = False
            case [[batch, 1 | None as channels, height, width]] if (batch or 1) <= MAX_BATCH:
                self._is_nchw = True
            case _:
                raise ViewfinderError(
                    f"{file.path} takes {' and '.join(map(stated, inputs[:4])) or 'no input'}. "
                    f"Export it for up to {MAX_BATCH} pictures, as [n, 3, h, w] or [n, h, w, 3], "
                    "of floats or uint8."
                )
        self.picture, self.batch, self._is_grey = pictures[0], batch or 1, channels == 1
        self.fixed_size, self.takes_bytes = (width, height), _element(self.picture) == "uint8"

    def values(self, graph: Tracer, picture: str, order: str) -> dict[str, Value]:
        """Each input by its name, made from one NCHW picture whose channels are in that order."""
        height, width = graph.shape(picture)[2:]
        if self._is_grey:
            weights = np.reshape(_LUMA[::-1] if order == "bgr" else _LUMA, (1, 3, 1, 1))
            picture = graph.reduce("ReduceSum", graph.times(picture, weights), axis=1)
        if not self._is_nchw:
            picture = graph.transpose(picture, *NHWC)
        if self.batch > 1:  # its constants may rely on the number, so it is kept
            picture = graph.node("Tile", picture, graph.constant([self.batch, 1, 1, 1], np.int64))
        values = {self.picture.name: Value(picture)}
        for value in self._companions:
            one = np.asarray(_COMPANIONS[value.name](width, height))
            element = held_as(value.type.tensor_type.elem_type)
            values[value.name] = Value(graph.constant(np.stack([one] * self.batch), element))
        return values
