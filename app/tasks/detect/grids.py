"""Layouts whose boxes are offsets from the cells of grids: YOLOX and YuNet."""

import numpy as np
from numpy.typing import NDArray

from ...core.geometry import Size
from ..contract import Raw
from .rows import Rows, WrongShapes, named, with_objectness

_YUNET_STRIDES = 8, 16, 32
_YUNET_PARTS = {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}
YUNET_OUTPUTS = tuple(f"{part}_{stride}" for part in _YUNET_PARTS for stride in _YUNET_STRIDES)
YUNET_KEYPOINTS = "right_eye", "left_eye", "nose", "mouth_right", "mouth_left"


def _count(size: Size, strides: tuple[int, ...]) -> int:
    return sum((size[0] // stride) * (size[1] // stride) for stride in strides)


def yolox_strides(size: Size, cells: int) -> tuple[int, ...]:
    """The strides that give so many cells, or none."""
    return next((s for s in ((8, 16, 32), (8, 16, 32, 64)) if _count(size, s) == cells), ())


def _cells(size: Size, strides: tuple[int, ...]) -> tuple[NDArray[np.int_], NDArray[np.int_]]:
    """Each cell's column and row as [1, cells, 2], and its stride as [1, cells, 1]."""
    grids = [np.mgrid[: size[1] // s, : size[0] // s][::-1].reshape(2, -1).T for s in strides]
    return np.concatenate(grids)[None], np.repeat(strides, [*map(len, grids)])[None, :, None]


def _boxes(raw: Raw, codes: str, strides: tuple[int, ...]) -> str:
    graph, (cells, steps) = raw.graph, _cells(raw.spec.size, strides)
    offsets, logarithms = graph.split(codes, 2, 2, 2)
    in_cells = graph.concat([graph.plus(offsets, cells), graph.node("Exp", logarithms)], axis=2)
    return graph.times(in_cells, steps)


def yolox(raw: Raw, table: str, length: int, columns: int) -> Rows:
    graph, classes = raw.graph, columns - 5
    if classes < 1 or not (strides := yolox_strides(raw.spec.size, length)):
        raise WrongShapes
    codes, objectness, class_scores = graph.split(table, 2, 4, 1, classes)
    scores = with_objectness(graph, class_scores, objectness, classes)
    return Rows(_boxes(raw, codes, strides), scores, length, classes, is_centred=True)


def yunet(raw: Raw, extras: int) -> Rows:
    graph, size, outputs = raw.graph, raw.spec.size, named(raw, *YUNET_OUTPUTS)
    wanted = [(1, _count(size, (s,)), n) for n in _YUNET_PARTS.values() for s in _YUNET_STRIDES]
    if [output.shape for output in outputs] != wanted:
        raise WrongShapes
    tensors = [output.tensor for output in outputs]
    face, objectness, codes, points = (graph.concat(tensors[at : at + 3], 1) for at in (0, 3, 6, 9))
    scores = graph.node("Sqrt", graph.node("Mul", face, objectness))
    cells, steps = _cells(size, _YUNET_STRIDES)
    points = graph.times(graph.plus(points, np.tile(cells, len(YUNET_KEYPOINTS))), steps)
    boxes = _boxes(raw, codes, _YUNET_STRIDES)
    return Rows(boxes, scores, steps.size, 1, is_centred=True, extras=points)
