"""A network's candidate boxes in one form, and the arithmetic that the layouts share."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...importers import MAX_CLASSES
from ...importers.contract import Output
from ...importers.faults import Misfit
from ..contract import Raw
from .options import Options

if TYPE_CHECKING:
    from ...graph.builder import GraphBuilder


class Rows(NamedTuple):
    """Tensors with a row for each candidate."""

    boxes: str  # [1, length, 4]
    scores: str  # [1, length, classes]
    length: int
    classes: int
    is_centred: bool  # whether a box is a centre and sides, rather than corners
    is_normalised: bool = False  # whether it is in fractions of the input, whatever a card says
    extras: str = ""  # [1, length, any]: mask weights, keypoints or an angle
    has_catch_all: bool = False  # whether the last class stands for all that have no label


class WrongShapes(Exception):
    """The outputs are not those of the layout."""


def named(raw: Raw, *names: str) -> list[Output]:
    """The outputs of these names, or else all of them, if they are as many."""
    outputs = {output.name: output for output in raw.outputs}
    if outputs.keys() >= set(names):
        return [outputs[name] for name in names]
    if len(raw.outputs) != len(names):
        raise WrongShapes
    return list(raw.outputs)


def best_class(graph: "GraphBuilder", class_scores: str, axis: int) -> tuple[str, str]:
    """The score and index of each box's best class. A box stands for that class alone."""
    number = graph.node("ArgMax", class_scores, axis=axis)
    best = graph.with_any_nan(graph.reduce("ReduceMax", class_scores, axis), class_scores, axis)
    return best, graph.cast_to_float(number)


def spread(graph: "GraphBuilder", score: str, number: str, classes: int) -> str:
    """Expand each box's score and class to scores for all classes, of which the rest are 0."""
    return graph.node("Mul", graph.is_near(number, [[np.arange(classes)]], reach=0), score)


def with_objectness(graph: "GraphBuilder", class_scores: str, objectness: str, classes: int) -> str:
    """Scores for all classes: each box's best times its objectness, and 0 for the rest."""
    score, number = best_class(graph, class_scores, axis=2)
    return spread(graph, graph.node("Mul", score, objectness), number, classes)


def numbered(raw: Raw, boxes: str, score: str, number: str, count: int) -> Rows:
    """Rows of corners that each have a score and a class number, both as [1, count, 1]."""
    graph, options = raw.graph, Options(*raw.request.options)
    own = 0 if raw.request.tensors else len(raw.notes.labels) or _classes_in_graph(raw)
    if not (classes := own or options.classes):
        raise Misfit(f"{options.layout} needs labels, or how many classes there are in [network]")
    if not own:  # a row of a higher class would be lost
        number = graph.node("Min", number, graph.constant(classes))
    scores = spread(graph, score, number, classes if own else classes + 1)
    return Rows(boxes, scores, count, classes, is_centred=False, has_catch_all=not own)


def _classes_in_graph(raw: Raw) -> int:
    """The count of a network that takes the best of all boxes and classes, or else 0.

    It gets a class as an index among all those scores, modulo the count.
    """
    ancestry = raw.ancestry
    modulo, top = ancestry.last("Mod"), ancestry.last("TopK")
    if modulo and (divisor := ancestry.constant(modulo.input[1])) is not None:
        return int(divisor.item()) if divisor.size == 1 and 0 < divisor.item() <= MAX_CLASSES else 0
    if top and len(ancestry.shape(top.input[0])) == 2:  # the modulo is spelt out
        match ancestry.origins(top.input[0]):
            case [maker] if maker.op_type == "Sigmoid":
                shape = ancestry.shape(maker.output[0])
                return shape[2] if len(shape) == 3 else 0
    return 0
