"""The box coder of TensorFlow's SSDs, as arithmetic in the graph."""

from collections.abc import Sequence

import numpy as np

from ..core.boxes import TO_CORNERS
from ..core.frame import Floats
from ..core.geometry import Size
from ..graph.builder import GraphBuilder
from .contract import Output


def decode_ssd(
    graph: GraphBuilder,
    codes: Output,
    scores: Output,
    anchors: Floats,
    scales: Sequence[float],
    classes: int,
    size: Size,
) -> None:
    """Decode an SSD's outputs with TensorFlow's box coder.

    The codes are y, x, height and width against anchors, in fractions of the input.
    """
    centres, sides = anchors[None, :, :2], anchors[None, :, 2:]
    shift = graph.times(graph.slice(codes.tensor, 2, 0, 2), sides / scales[:2])
    growth = graph.times(graph.slice(codes.tensor, 2, 2, 4), np.divide([[[1]]], scales[2:]))
    halves = graph.times(graph.node("Exp", growth), sides / 2)
    parts = graph.concat([graph.plus(shift, centres), halves], axis=2)
    to_pixels = graph.constant(TO_CORNERS[[1, 0, 3, 2]] * (size * 2))
    _, count, columns = scores.shape
    graph.output("boxes", [1, count, 4], graph.node("MatMul", parts, to_pixels))
    foreground = graph.slice(scores.tensor, 2, columns - classes, columns)
    graph.output("scores", [1, count, classes], foreground)
