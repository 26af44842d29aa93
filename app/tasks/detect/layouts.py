"""The ways in which networks lay out their boxes, and how their makers run each."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ...importers import BGR_BYTES, Pixels
from ...importers.contract import Output
from ...importers.faults import Misfit
from ..contract import Raw
from . import grids
from .options import Options
from .rows import Rows, WrongShapes, best_class, named, numbered, spread, with_objectness

_USUAL_NAMES = ("pred_boxes", "logits"), ("dets", "labels"), ("boxes", "scores")


class Layout(NamedTuple):
    read: Callable[[Raw, int], Rows]  # is told how many extra numbers a row has
    shapes: str  # for messages
    rules: Mapping[str, Any]  # fields of `ModelSpec`
    pixels: Pixels | None = None  # if its maker's are not the usual ones
    needs_range: bool = False  # whether its makers differ, so that a card must say
    is_numbered: bool = False  # whether a row has a class's number, which tells no count


def tables_of(outputs: Sequence[Output]) -> list[Output]:
    """The outputs with a row a box, unlike prototypes and the 5D maps of older YOLOv5 files."""
    return [output for output in outputs if len(output.shape) == 3]


def _table(raw: Raw) -> tuple[str, int, int]:
    """The one table of a YOLO, and its last two sides."""
    match tables_of(raw.outputs):
        case [(tensor, (1, rows, columns), _)] if Options(*raw.request.options).transposed:
            return raw.graph.transpose(tensor, 0, 2, 1), columns, rows
        case [(tensor, (1, rows, columns), _)]:
            return tensor, rows, columns
    raise WrongShapes


def _yolov5(raw: Raw, extras: int) -> Rows:
    graph, (table, length, columns) = raw.graph, _table(raw)
    if (classes := columns - 5 - extras) < 1:
        raise WrongShapes
    boxes, objectness, class_scores, rest = graph.split(table, 2, 4, 1, classes, extras)
    scores = with_objectness(graph, class_scores, objectness, classes)
    return Rows(boxes, scores, length, classes, is_centred=True, extras=rest)


def _yolov8(raw: Raw, extras: int) -> Rows:
    graph, (table, rows, length) = raw.graph, _table(raw)
    if (classes := rows - 4 - extras) < 1:
        raise WrongShapes
    boxes, class_scores, rest = graph.split(table, 1, 4, classes, extras)
    columns = boxes, *best_class(graph, class_scores, axis=1), rest
    boxes, score, number, rest = (graph.transpose(column, 0, 2, 1) for column in columns)
    scores = spread(graph, score, number, classes)
    return Rows(boxes, scores, length, classes, is_centred=True, extras=rest)


def _end2end(raw: Raw, extras: int) -> Rows:
    table, length, columns = _table(raw)
    if columns != 6 + extras:
        raise WrongShapes
    boxes, score, number, rest = raw.graph.split(table, 2, 4, 1, 1, extras)
    return numbered(raw, boxes, score, number, length)._replace(extras=rest)


def _ultralytics_rtdetr(raw: Raw, extras: int) -> Rows:
    graph, (table, length, columns) = raw.graph, _table(raw)
    # With two classes both forms have six columns, but only a class's number has been cast.
    is_numbered = "Cast" in raw.ancestry.operators(tables_of(raw.outputs)[0].tensor)
    if is_numbered or (columns == 6 and len(raw.notes.labels) not in (0, 2)):
        return _end2end(raw, extras)._replace(is_centred=True, is_normalised=True)
    if (classes := columns - 4) < 1:  # older releases give a score for each class
        raise WrongShapes
    boxes, class_scores = graph.split(table, 2, 4, classes)
    scores = spread(graph, *best_class(graph, class_scores, axis=2), classes)
    return Rows(boxes, scores, length, classes, is_centred=True, is_normalised=True)


def _labels_boxes_scores(raw: Raw, extras: int) -> Rows:
    labels, boxes, scores = named(raw, "labels", "boxes", "scores")
    if not (len(labels.shape) == 2 and (*labels.shape, 4) == (*scores.shape, 4) == boxes.shape):
        raise WrongShapes
    score, number = (raw.graph.reshape(one.tensor, [*one.shape, 1]) for one in (scores, labels))
    return numbered(raw, boxes.tensor, score, number, labels.shape[1])


def _pair(raw: Raw) -> tuple[Output, Output]:
    """Boxes and scores, as [1, n, 4] and [1, n, columns]."""
    outputs = [_without_class_axis(raw, output) for output in raw.outputs]
    if not raw.request.tensors:  # which would be in the right order
        by_name = {output.name: output for output in outputs}
        if names := next((pair for pair in _USUAL_NAMES if by_name.keys() >= set(pair)), None):
            outputs = [by_name[name] for name in names]
        elif len(outputs) == 2 and all(map(_has_four_columns, outputs)):
            raise Misfit("either output could be the boxes, so tensors must name them, boxes first")
    match sorted(outputs, key=_has_four_columns, reverse=True):
        case [Output(shape=(1, n, 4)) as boxes, Output(shape=(1, rows, _)) as scores] if rows == n:
            return boxes, scores
    raise WrongShapes


def _has_four_columns(output: Output) -> bool:
    return output.shape[2:] == (4,)


def _without_class_axis(raw: Raw, output: Output) -> Output:
    """Boxes may have one for TensorRT's NMS plugin."""
    if output.shape[2:] != (1, 4):
        return output
    shape = (*output.shape[:2], 4)
    return Output(raw.graph.reshape(output.tensor, shape), shape, output.name)


def _foreground(raw: Raw, scores: str, columns: int, usual: str) -> tuple[str, int]:
    """The scores without the background's, and how many classes that leaves."""
    options = Options(*raw.request.options)
    place = options.background or usual
    if place == "none" or options.labelled == columns + 1:  # only the labels have one
        return scores, columns
    if columns < 2:
        raise Misfit("it has one score a box, so none is the background's")
    first = int(place == "first")
    return raw.graph.slice(scores, 2, first, first + columns - 1), columns - 1


def _boxes(raw: Raw, extras: int) -> Rows:
    boxes, scores = _pair(raw)
    if raw.ancestry.operators(boxes.tensor) == {"Conv"}:  # which knows nothing of where it is
        raise Misfit(
            "its boxes are offsets from anchors that the file does not hold, so it must be "
            "exported with its box decoding"
        )
    # Scores that add up to 1 must have a background, or every anchor would be an object.
    usual = "first" if raw.ancestry.operators(scores.tensor) == {"Softmax"} else "none"
    kept, classes = _foreground(raw, scores.tensor, scores.shape[2], usual)
    return Rows(boxes.tensor, kept, boxes.shape[1], classes, is_centred=False)


def _detr(raw: Raw, extras: int) -> Rows:
    graph, (boxes, logits) = raw.graph, _pair(raw)
    chances = graph.node("Softmax", logits.tensor, axis=2)
    chances, classes = _foreground(raw, chances, logits.shape[2], "last")
    scores = spread(graph, *best_class(graph, chances, axis=2), classes)
    return Rows(boxes.tensor, scores, boxes.shape[1], classes, is_centred=True, is_normalised=True)


def _detr_sigmoid(raw: Raw, extras: int) -> Rows:
    boxes, logits = _pair(raw)
    chances = raw.graph.node("Sigmoid", logits.tensor)
    scores, classes = _foreground(raw, chances, logits.shape[2], "none")
    return Rows(boxes.tensor, scores, boxes.shape[1], classes, is_centred=True, is_normalised=True)


_ULTRALYTICS = {"letterbox": True, "rounded": True, "padding": 114.0, "count": 300}
_TOP_LEFT = {"letterbox": True, "centred": False}
_DETR = {"overlap": 1.0, "score": 0.5, "count": 300}
_TWO = "[1, n, 4] and [1, n, classes]"

LAYOUTS = {
    "yolov5": Layout(_yolov5, "[1, n, 5 + classes]", {**_ULTRALYTICS, "overlap": 0.45}),
    "yolov8": Layout(_yolov8, "[1, 4 + classes, n]", {**_ULTRALYTICS, "overlap": 0.7}),
    "end2end": Layout(_end2end, "[1, n, 6]", {**_ULTRALYTICS, "overlap": 1.0}, is_numbered=True),
    "ultralytics-rtdetr": Layout(
        _ultralytics_rtdetr, "[1, n, 6]", {**_DETR, "score": 0.25}, is_numbered=True
    ),
    "yolox": Layout(
        lambda raw, extras: grids.yolox(raw, *_table(raw)),
        "[1, n, 5 + classes], with a row for each cell of strides 8, 16 and 32",
        {**_TOP_LEFT, "padding": 114.0, "score": 0.3, "by_class": False},
        BGR_BYTES,
    ),
    "yunet": Layout(
        grids.yunet,
        "cls, obj, bbox and kps for each of strides 8, 16 and 32",
        {**_TOP_LEFT, "score": 0.6, "overlap": 0.3, "labels": "face"},
        BGR_BYTES,
    ),
    "boxes": Layout(_boxes, _TWO, {}, needs_range=True),
    "detr": Layout(_detr, "[1, n, 4] and [1, n, classes + 1]", _DETR, needs_range=True),
    "detr-sigmoid": Layout(_detr_sigmoid, _TWO, _DETR, needs_range=True),
    "labels-boxes-scores": Layout(
        _labels_boxes_scores,
        "[1, n], [1, n, 4] and [1, n]",
        {**_DETR, "resize": "pillow-bilinear"},
        is_numbered=True,
    ),
}
