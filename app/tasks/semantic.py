"""Semantic segmentation: an object, with a mask, for each class that is present."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..core.frame import Floats
from ..core.geometry import Affine, Size
from ..core.labels import is_background
from ..core.mask import Mask
from ..core.objects import Objects
from ..graph.spec import CLASS_MAP, ModelSpec
from ..importers import Request
from ..runtime.contract import LEVELS_PER_LOGIT, Criteria, Slot, Stream
from .cards import Input
from .contract import Memory, Output, Raw, Task, misfit
from .runnable import Runnable

_MOST_VALUES = 1 << 24  # of enlarged maps
_SURE = 127.5 / LEVELS_PER_LOGIT  # the margin of a pixel that leaves no doubt


class Regions(Input):
    def request(self) -> Request:
        return super().request()._replace(usual_range=(0, 1))


def head(raw: Raw) -> ModelSpec:
    graph, (maps, (_, channels, height, width)) = raw.graph, _maps(raw)
    makers = raw.ancestry.operators(maps, through=frozenset({"Resize"}))
    are_probabilities = makers <= {"Softmax", "Sigmoid"}
    # Makers enlarge the maps before they choose, which moves the borders where three classes meet.
    factor = min(raw.spec.size[0] // width, math.isqrt(_MOST_VALUES // (channels * height * width)))
    if factor > 1 and channels > 2:
        maps = graph.node("Resize", maps, "", graph.constant([1, 1, factor, factor]), mode="linear")
        height, width = factor * height, factor * width
    if channels == 1:  # the foreground's
        middle = 0.5 if are_probabilities else 0
        maps = graph.concat([graph.plus(graph.node("Neg", maps), 2 * middle), maps], axis=1)
    values, indices = graph.best(maps, axis=1, count=2)
    margin = graph.node("Sub", *graph.split(values, 1, 1, 1))
    if are_probabilities or channels == 1:
        margin = graph.times(margin, _SURE if are_probabilities else 0.5)
    graph.output(CLASS_MAP, [1, 1, height, width], graph.slice(indices, 1, 0, 1))
    graph.output("margin", [1, 1, height, width], graph.with_any_nan(margin, maps, axis=1))
    labels = raw.spec.labels or ("background\nforeground" if channels == 1 else "")
    return replace(raw.spec, kind="semantic", class_count=max(channels, 2), labels=labels, score=0)


def _maps(raw: Raw) -> tuple[str, tuple[int, ...]]:
    """A map for each class, in NCHW. If the file ends by choosing the best, that is cut off."""
    outputs = [one for one in raw.outputs if one.name in ("logits", "out")] or raw.outputs
    (tensor, shape, _), size = outputs[0], raw.spec.size
    is_nhwc = len(shape) == 4 and _distortion(shape[1:3], size) < _distortion(shape[2:], size)
    match raw.ancestry.origins(tensor, through=frozenset({"Cast"})):
        case [choice] if choice.op_type == "ArgMax":
            tensor, shape = choice.input[0], raw.ancestry.shape(choice.input[0])
            is_nhwc = any(one.name == "axis" and one.i in (3, -1) for one in choice.attribute)
    if is_nhwc and len(shape) == 4:
        tensor, shape = raw.graph.transpose(tensor, 0, 3, 1, 2), (shape[0], shape[3], *shape[1:3])
    if len(outputs) != 1 or len(shape) != 4 or shape[0] != 1 or min(shape[2:]) < 2:
        raise misfit(outputs, "a semantic segmenter gives [1, classes, h, w]")
    return tensor, shape


def _distortion(sides: Sequence[int], size: Size) -> float:
    """How far a map of this height and width is from the shape of the input."""
    return abs(math.log(sides[0] * size[0] / (sides[1] * size[1])))


class SemanticSegmenter:
    suppresses = remembers = False

    def __init__(self, stream: Stream, model: Runnable) -> None:
        self.name, self.labels, self.criteria = model.name, model.labels, model.criteria
        self._model = model
        network = stream.network(model.network)
        self._warp = stream.warp(network.tensors["image"], model.normalisation)
        self._download = stream.download({n: network.tensors[n] for n in (CLASS_MAP, "margin")})
        self._graph = stream.capture(
            {"preprocess": self._warp, "inference": network, "postprocess": self._download}
        )

    def submit(self, slots: Sequence[Slot], criteria: Criteria, memory: Memory) -> None:
        self._frame, self._asked = slots[0].region.size, criteria.with_the_weak
        self._to_frame, samples = self._model.maps(self._frame)
        self._warp.set_params(slots, [samples])
        self._graph.launch()

    def collect(self) -> Output:
        seconds, start = self._graph.wait(), time.perf_counter()
        classes, margin = (maps[0, 0] for maps in self._download.arrays.values())
        invalid = int(np.isnan(margin.sum()))
        found = (
            Objects(model=self.name, labels=self.labels)
            if invalid
            else self._objects(classes, margin)
        )
        seconds["postprocess"] += time.perf_counter() - start
        return Output([found], [invalid], seconds)

    def _objects(self, classes: Floats, margin: Floats) -> Objects:
        (rows, columns), (width, height) = classes.shape, self._model.spec.size
        to_frame = Affine.scaling(width / columns, height / rows).then(self._to_frame)
        seen, to_frame = _over_the_frame(to_frame, self._frame)
        # The border repeats the edges, so that a mask does not fade before the frame ends.
        classes = np.pad(classes[seen].astype(np.int32), 1, mode="edge")
        lead = np.minimum(margin[seen] * LEVELS_PER_LOGIT, 127).astype(np.uint8)
        lead = np.pad(lead, 1, mode="edge")
        areas = np.bincount(classes.ravel())
        sureness = 1 / (1 + np.exp(-np.arange(128) / LEVELS_PER_LOGIT))
        scores = np.bincount(classes.ravel(), sureness[lead.ravel()]) / np.maximum(areas, 1)
        ids = [
            c
            for c in np.argsort(-scores, kind="stable").tolist()
            if areas[c] and self._is_wanted(c, scores[c])
        ]
        ids = ids[: self._model.most_objects]
        boxes, masks = [], []
        for class_id in ids:
            is_in = classes == class_id
            (top, bottom), (left, right) = (_span(is_in.any(axis=axis)) for axis in (1, 0))
            boxes.append([*to_frame(left - 1, top - 1), *to_frame(right - 1, bottom - 1)])
            top, left = max(top - 1, 0), max(left - 1, 0)
            window = np.s_[top : bottom + 1, left : right + 1]
            grid = np.where(is_in[window], 128 + lead[window], 127 - lead[window])
            masks.append(Mask(grid, Affine(x0=left - 1, y0=top - 1).then(to_frame), self._frame))
        return Objects(
            model=self.name,
            labels=self.labels,
            boxes=np.reshape(boxes, (-1, 4)).clip(0, self._frame * 2).astype(np.float32),
            scores=scores[ids].astype(np.float32),
            classes=np.array(ids, np.int32),
            masks=tuple(masks),
            are_regions=True,
        )

    def _is_wanted(self, class_id: int, score: float) -> bool:
        """The background is no object, unless the setting `classes` names it."""
        wanted = self._asked.classes
        is_shown = (
            not is_background(self.labels[class_id]) if wanted is None else class_id in wanted
        )
        return (is_shown or class_id in self._asked.redacted) and score > self._asked.score


def _over_the_frame(to_frame: Affine, frame: Size) -> tuple[tuple[slice, slice], Affine]:
    """The cells that are not a letterbox's bars, and their map into the frame."""
    left, top = round(-to_frame.x0 / to_frame.xx), round(-to_frame.y0 / to_frame.yy)
    columns, rows = max(round(frame[0] / to_frame.xx), 1), max(round(frame[1] / to_frame.yy), 1)
    return np.s_[top : top + rows, left : left + columns], Affine(x0=left, y0=top).then(to_frame)


def _span(flags: NDArray[np.bool_]) -> tuple[int, int]:
    """The first index that is true, and one past the last."""
    return int(flags.argmax()), len(flags) - int(flags[::-1].argmax())


TASK = Task(
    name="semantic",
    title="Masks",
    kind="semantic",
    card=("task", "semantic"),
    network=Regions,
    head=head,
    stage=SemanticSegmenter,
)
