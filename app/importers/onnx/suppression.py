"""Cutting off a file's own suppression, whose shapes depend on the picture, for ours to do."""

from collections.abc import Sequence
from typing import NamedTuple

from onnx import NodeProto, helper

from ...core.boxes import FROM_CENTRED
from ..contract import Output
from ..walk import Walk
from .file import OnnxFile

_STANDARD, _PLUGIN = "NonMaxSuppression", "EfficientNMS_TRT"
_SELECTIONS = _STANDARD, _PLUGIN, "NonZero"
_CENTRED = "center_point_box", "box_coding"  # the attributes of those two that say so


class Cut(NamedTuple):
    outputs: list[Output]
    overlap: float | None  # of the suppression, if the file states it
    has_corners: bool = False  # whether a YOLO's table has those, rather than centres and sides
    by_class: bool = True


def cut_off_suppression(file: OnnxFile, walk: Walk, picture: str) -> Cut | None:
    """What comes before the file's suppression, if it has one and that can be found.

    That is the one table from which a YOLO takes boxes and scores, or else those two.
    """
    nodes, varying, late = file.graph.node, {picture}, set[str]()
    selections, feeding = list[NodeProto](), set[str]()
    for node in nodes:
        is_selection = node.op_type in _SELECTIONS and not varying.isdisjoint(node.input)
        if node.op_type != "Shape" and not varying.isdisjoint(node.input):
            varying.update(node.output)
        if is_selection or not late.isdisjoint(node.input):
            feeding |= varying.intersection(node.input) - late
            late.update(node.output)
            selections += [node] if is_selection else []
    names = [value.name for value in file.graph.output]
    if late.isdisjoint(names):
        return None
    suppressions = [node for node in selections if node.op_type != "NonZero"]
    overlap = _overlap(suppressions[0], walk) if suppressions else None
    if table := _only_source(nodes, feeding, varying):
        others = [name for name in names if name in varying - late]
        outputs = [_output(walk, name) for name in (table, *others)]
        if not suppressions:
            return Cut(outputs, overlap)
        given, ends = _attributes(suppressions[0]), suppressions[0].input[:2]
        to_boxes, to_scores = (_operators_between(table, end, nodes, varying) for end in ends)
        # Corners come from centres by a difference, and boxes are set apart by their best class.
        has_corners = not (any(map(given.get, _CENTRED)) or to_boxes & {"Sub", "MatMul"})
        is_agnostic = "ReduceMax" in to_scores and "ArgMax" not in to_boxes
        return Cut(outputs, overlap, has_corners, not (is_agnostic or given.get("class_agnostic")))
    if len(suppressions) == 1 and late.isdisjoint(suppressions[0].input):
        by_class = not _attributes(suppressions[0]).get("class_agnostic")
        return Cut(_boxes_and_scores(suppressions[0], walk), overlap, by_class=by_class)
    return None


def _only_source(nodes: Sequence[NodeProto], tensors: set[str], varying: set[str]) -> str | None:
    """The last tensor that these are all made from, unless a convolution lies between."""
    for node in reversed(nodes):
        if tensors.isdisjoint(node.output):
            continue
        # One along the first axis only pads the batch.
        if len(tensors) == 1 and node.op_type == "Concat" and _attributes(node)["axis"] != 0:
            return tensors.pop()
        if node.op_type == "Conv":
            break
        tensors = (tensors - set(node.output)) | varying.intersection(node.input)
    return None


def _operators_between(
    start: str, end: str, nodes: Sequence[NodeProto], varying: set[str]
) -> set[str]:
    tensors, operators = {end}, set[str]()
    for node in reversed(nodes):
        if start not in node.output and not tensors.isdisjoint(node.output):
            operators.add(node.op_type)
            tensors |= varying.intersection(node.input)
    return operators


def _output(walk: Walk, name: str) -> Output:
    [value] = walk.evaluate(name)
    return Output(value.tensor, walk.graph.shape(value.tensor), name)


def _attributes(node: NodeProto) -> dict[str, float]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def _overlap(suppression: NodeProto, walk: Walk) -> float | None:
    given = _attributes(suppression).get("iou_threshold")
    if suppression.op_type == _STANDARD and (name := "".join(suppression.input[3:4])):
        given = walk.graph.constants[_output(walk, name).tensor].item()
    return None if given is None else round(min(max(given, 0.0), 1.0), 6)


def _boxes_and_scores(suppression: NodeProto, walk: Walk) -> list[Output]:
    """Its two inputs, as [1, n, 4] of corners and [1, n, classes]."""
    graph, given = walk.graph, _attributes(suppression)
    boxes, scores = (_output(walk, name).tensor for name in suppression.input[:2])
    with graph.layer("output"):
        if suppression.op_type == _STANDARD:
            scores = graph.transpose(scores, 0, 2, 1)
        if given.get("score_activation"):
            scores = graph.node("Sigmoid", scores)
        if any(map(given.get, _CENTRED)):
            boxes = graph.node("MatMul", boxes, graph.constant(FROM_CENTRED))
    return [
        Output(boxes, graph.shape(boxes), "boxes"),
        Output(scores, graph.shape(scores), "scores"),
    ]
