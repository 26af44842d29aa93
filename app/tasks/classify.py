"""Classification: the best few classes of a frame, or in a cascade of each object."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np

from ..core.frame import Floats
from ..core.objects import Classification, Objects
from ..core.schema import must, one_of
from ..graph.spec import ModelSpec
from ..importers import Request
from ..runtime.contract import Criteria, Slot, Stream
from .cards import Input
from .contract import Memory, Output, Raw, Task, misfit
from .placing import BatchGraphs
from .runnable import Runnable

_BEST_FEW = 5
ACTIVATIONS = "softmax", "sigmoid", "none"


class Options(NamedTuple):
    crop: float | None = None  # as in `ModelSpec`; None leaves it to the file
    activation: str = ""  # that turns the output into probabilities; empty for what the graph lacks


_CROP = must(
    "be from 0.1 to 1, such as 0.875, or 0 for the whole frame", lambda n: n == 0 or 0.1 <= n <= 1
)


class Classes(Input):
    crop: Annotated[float, _CROP] | None = None
    activation: Annotated[str, one_of(ACTIVATIONS)] = ""

    def request(self) -> Request:
        options = Options(self.crop, self.activation)
        return super().request()._replace(options=options, usual_range=(0, 1))


def head(raw: Raw) -> ModelSpec:
    graph, options, notes = raw.graph, Options(*raw.request.options), raw.notes
    outputs = [one for one in raw.outputs if one.name == "logits"] or raw.outputs
    classes = math.prod(outputs[0].shape)
    if len(outputs) != 1 or classes not in outputs[0].shape:
        raise misfit(outputs, "a classifier gives [1, classes]")
    if raw.ancestry.operators(outputs[0].tensor) in ({"Softmax"}, {"Sigmoid"}):
        usual = "none"
    else:
        usual = "sigmoid" if classes == 1 or notes.is_multi_label else "softmax"
    scores = graph.reshape(outputs[0].tensor, [1, classes])
    if (activation := options.activation or usual) != "none":
        scores = graph.node(activation.title(), scores)
    graph.output("scores", [1, classes], scores)
    spec = replace(raw.spec, kind="classes", class_count=classes, score=0, count=_BEST_FEW)
    if options.crop is not None:
        return replace(spec, crop=options.crop)
    return replace(spec, crop=min(notes.crop, 1), crops_stretched=notes.crops_stretched)


class Classifier:
    suppresses = remembers = False

    def __init__(self, stream: Stream, model: Runnable) -> None:
        self.name, self.labels, self.criteria = model.name, model.labels, model.criteria
        self._model, self._none = model, Objects(model=model.name, labels=model.labels)
        self._count = min(model.most_objects or _BEST_FEW, len(self.labels))
        network = stream.network(model.network, model.max_batch)
        self._warp = stream.warp(network.tensors["image"], model.normalisation)
        self._download = stream.download({"scores": network.tensors["scores"]})
        self._graphs = BatchGraphs(
            stream,
            model.max_batch,
            {"preprocess": [self._warp], "inference": [network], "postprocess": [self._download]},
        )

    def submit(self, slots: Sequence[Slot], criteria: Criteria, memory: Memory) -> None:
        self._warp.set_params(slots, self._model.samplings([slot.region for slot in slots]))
        self._slots, self._asked = len(slots), criteria
        self._graph = self._graphs.launch(len(slots))

    def collect(self) -> Output:
        seconds, scores = self._graph.wait(), self._download.arrays["scores"][: self._slots]
        invalid = np.isnan(scores.sum(axis=1)).astype(int).tolist()
        return Output([self._none] * len(scores), invalid, seconds, self._best(scores.copy()))

    def _best(self, scores: Floats) -> list[tuple[Classification, ...]]:
        """Each row's best classes. Modifies the scores."""
        name, labels, rows = self.name, self.labels, np.arange(len(scores))
        if (wanted := self._asked.classes) is not None:
            scores[:, [index not in wanted for index in range(len(labels))]] = -np.inf
        ranks = []
        for _ in range(self._count):  # for a few, this is quicker than a partition
            best = scores.argmax(axis=1)
            ranks.append(zip(best.tolist(), scores[rows, best].tolist(), strict=True))
            scores[rows, best] = -np.inf
        least = self._asked.score
        return [
            tuple([Classification(name, labels[c], c, score) for c, score in row if score > least])
            for row in zip(*ranks, strict=True)
        ]


TASK = Task(
    name="classify",
    title="Classes",
    kind="classes",
    card=("task", "classify"),
    network=Classes,
    head=head,
    stage=Classifier,
    batches=True,
)
