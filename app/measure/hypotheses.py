"""What a network of unknown meaning might be: each card that its outputs' shapes would fit."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import onnx

from ..graph.ancestry import Ancestry
from ..graph.builder import GraphBuilder
from ..graph.spec import ModelSpec
from ..importers import BGR_BYTES, IMAGENET, Pixels
from ..importers.contract import Imported
from ..importers.faults import Misfit
from ..tasks import TASKS
from ..tasks.contract import Raw

# The more usual come first, and win a tie.
PIXELS = (
    *(Pixels(), Pixels((-1, 1)), IMAGENET, Pixels((0, 255)), BGR_BYTES),
    *(Pixels(order="bgr"), Pixels((-1, 1), "bgr")),
)
_MEDIAPIPES_PIXELS = Pixels((-1, 1)), Pixels()
_MEDIAPIPES_ANCHORS: list[dict[str, object]] = [
    {"strides": [8, 16, 16, 16]},
    {"strides": [8, 16, 32, 32, 32]},
    {"strides": [16, 32, 32, 32]},
    {"strides": [4], "anchors": 1},
]


class Hypothesis(NamedTuple):
    stage: str  # of a card; empty for a detector
    network: dict[str, object]  # its [network], without the pixels
    head: onnx.ModelProto  # from the raw outputs to boxes and scores
    spec: ModelSpec
    pixels: tuple[Pixels, ...]  # that may go with it


def hypotheses(imported: Imported, is_tflite: bool, classes: int) -> Iterator[Hypothesis]:
    """`classes` is how many there are taken to be, where the outputs only number them."""
    cards = [("", network) for network in _detectors(classes)]
    cards += [("blaze", network) for network in _MEDIAPIPES_ANCHORS if is_tflite]
    ancestry = Ancestry(imported.model)
    for stage, network in cards:
        task, graph = TASKS[stage or "detect"], GraphBuilder("head")
        request = task.network.model_validate({**network, "range": [0, 1]}).request()
        for tensor, shape in {one.tensor: one.shape for one in imported.outputs}.items():
            graph.input(tensor, shape)
        assert task.head
        try:
            spec = task.head(
                Raw(graph, imported.outputs, imported.spec, request, imported.notes, ancestry)
            )
        except Misfit:
            continue
        graph.drop_unneeded()
        yield Hypothesis(stage, network, graph.model, spec, _MEDIAPIPES_PIXELS if stage else PIXELS)


def _detectors(classes: int) -> Iterator[dict[str, object]]:
    either_unit: list[dict[str, object]] = [{}, {"normalised": True}]
    for layout, transposed, unit in product(
        ("yolov8", "yolov5"), ({}, {"transposed": True}), either_unit
    ):
        yield {"layout": layout, **transposed, **unit}
    yield {"layout": "yolox"}
    for layout, unit in product(("end2end", "labels-boxes-scores"), either_unit):
        yield {"layout": layout, "classes": classes, **unit}
    for background, unit in product(("none", "first", "last"), either_unit):
        yield {"layout": "boxes", "background": background, **unit}
    for layout in "detr", "detr-sigmoid":
        yield {"layout": layout}
