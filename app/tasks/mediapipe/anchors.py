"""The card and the head of MediaPipe's detectors, whose outputs count from a grid of anchors."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.boxes import FROM_CENTRED
from ...core.geometry import Size
from ...core.schema import must
from ...graph.spec import MAX_KEYPOINTS, ModelSpec
from ...importers import Request
from ...importers.contract import MAX_SIDE
from ...importers.faults import Misfit
from ..cards import Network, Range
from ..contract import Raw


class Options(NamedTuple):
    strides: tuple[int, ...]  # of each layer of anchors
    anchors: int = 2  # for each cell of each such layer
    keypoints: tuple[str, ...] = ()


_Count = Annotated[int, must(f"be from 1 to {MAX_SIDE}", lambda count: 0 < count <= MAX_SIDE)]


class Anchors(Network):
    range: Range
    strides: Annotated[list[_Count], must(f"list numbers from 1 to {MAX_SIDE}", len)]
    anchors: _Count = 2
    keypoints: list[str] = []

    def request(self) -> Request:
        options = Options(tuple(self.strides), self.anchors, tuple(self.keypoints))
        return Request(range=(self.range[0], self.range[1]), options=options)


def anchor_centres(size: Size, strides: Sequence[int], per_layer: int) -> NDArray[np.float64]:
    """The centres of a MediaPipe detector's anchors, in pixels.

    Consecutive layers of the same stride share a grid.
    """
    grids = []
    for stride, layers in groupby(strides):
        counts = [math.ceil(side / stride) for side in size]
        x, y = ((np.arange(n) + 0.5) * side / n for n, side in zip(counts, size, strict=True))
        cells = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
        grids.append(cells.repeat(per_layer * len(list(layers)), axis=0))
    return np.concatenate(grids)


def head(raw: Raw) -> ModelSpec:
    """Decode a MediaPipe detector's outputs.

    They hold a centre, sides and keypoints, in pixels from each anchor's centre.
    """
    graph, outputs, size, options = (
        raw.graph,
        raw.outputs,
        raw.spec.size,
        Options(*raw.request.options),
    )
    shapes = [list(output.shape) for output in outputs]
    if len(outputs) != 2 or {len(shape) for shape in shapes} != {3}:
        raise Misfit(f"its outputs are {shapes}, not boxes and scores for each anchor")
    logits, codes = sorted(outputs, key=lambda output: output.shape[2])
    (_, count, columns), keypoints = codes.shape, codes.shape[2] // 2 - 2
    if logits.shape != (1, count, 1) or columns % 2 or not 0 <= keypoints <= MAX_KEYPOINTS:
        raise Misfit(f"its outputs are {shapes}, not a box, keypoints and a score for each anchor")
    cells = sum(math.ceil(size[0] / s) * math.ceil(size[1] / s) for s in options.strides)
    if cells * options.anchors != count:
        raise Misfit(f"it has {count:,} anchors, and strides give {cells * options.anchors:,}")
    to_corners = np.eye(columns)
    to_corners[:4, :4] = FROM_CENTRED
    offsets = graph.node("MatMul", codes.tensor, graph.constant(to_corners))
    centres = np.tile(anchor_centres(size, options.strides, options.anchors), columns // 2)
    graph.output("boxes", codes.shape, graph.plus(offsets, centres[None]))
    graph.output("scores", logits.shape, graph.node("Sigmoid", logits.tensor))
    if options.keypoints and len(set(options.keypoints)) != keypoints:
        raise Misfit(f"it has {keypoints} keypoints, and the card must name each once")
    spec = replace(raw.spec, kind="blaze", class_count=1, letterbox=True)
    return replace(spec, points=keypoints, point_names=options.keypoints)
