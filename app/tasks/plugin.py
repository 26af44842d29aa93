"""A plugin's stage: our warp and network, and its own reading of the outputs on the host."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.objects import Objects
from ..core.registry import plugin_stages, refuse_failed_stages
from ..graph.spec import ModelSpec
from ..runtime.contract import INPUTS, MAX_DETECTIONS, Criteria, Slot, Stream
from .contract import Memory, Output, Raw, Task
from .detect.card import Boxes, with_labels
from .detect.head import head as detector_head
from .detect.options import Options
from .runnable import Runnable


class PluginStage:
    suppresses, remembers = True, False

    def __init__(self, stream: Stream, model: Runnable) -> None:
        self.name, self.labels = model.name, model.labels
        self.criteria = model.criteria
        if model.plugin_stage not in plugin_stages():
            refuse_failed_stages()
        self._model, self._plugin = model, plugin_stages()[model.plugin_stage]
        self._decode, names, bones = self._plugin.stages[model.plugin_stage]
        self._empty = Objects(
            model=self.name, labels=self.labels, keypoint_names=names, bones=bones
        )

        network = stream.network(model.network)
        self._warp = stream.warp(network.tensors["image"], model.normalisation)
        # An engine has an order of its own. Ours is boxes and scores, or output_0 and so on.
        outputs = sorted(network.tensors.keys() - INPUTS, key=lambda name: (len(name), name))
        self._download = stream.download({name: network.tensors[name] for name in outputs})
        self._graph = stream.capture(
            {"preprocess": self._warp, "inference": network, "download": self._download}
        )

    def submit(self, slots: Sequence[Slot], criteria: Criteria, memory: Memory) -> None:
        self._size, self._criteria = slots[0].region.size, criteria.with_the_weak
        self._to_frame, samples = self._model.maps(self._size)
        self._warp.set_params(slots, [samples])
        self._graph.launch()

    def collect(self) -> Output:
        seconds, start, found = self._graph.wait(), time.perf_counter(), self._empty
        self._invalid = 0
        if not self._plugin.has_failed:
            with self._plugin.guarded():
                found = self._selected(self._decode(list(self._download.arrays.values())))
        seconds["postprocess"] = time.perf_counter() - start
        return Output([found], [self._invalid], seconds)

    def _selected(self, arrays: Mapping[str, Any]) -> Objects:
        import cv2  # slow to load, and a GPU needs it for nothing else

        every, criteria = self._in_frame(arrays), self._criteria
        if not len(every):
            return every
        is_number = np.isfinite(every.scores + every.boxes.sum(axis=1))
        is_wanted = criteria.classes is None or np.isin(every.classes, list(criteria.classes))
        self._invalid = int((~is_number).sum())
        rows = np.flatnonzero(is_number & is_wanted & (every.scores > criteria.score))
        boxes, scores, classes = every.boxes[rows], every.scores[rows], every.classes[rows]
        rectangles: Any = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
        kept = cv2.dnn.NMSBoxesBatched(rectangles, scores, classes, 0, criteria.overlap)  # type: ignore[arg-type]
        best = rows[list(kept)[: self._model.most_objects or MAX_DETECTIONS]]
        return replace(
            every,
            boxes=np.clip(every.boxes[best], 0, np.array(self._size * 2, np.float32)),
            scores=every.scores[best],
            classes=every.classes[best],
            keypoints=None if every.keypoints is None else every.keypoints[best],
        )

    def _in_frame(self, arrays: Mapping[str, Any]) -> Objects:
        """The plugin's arrays in the frame's pixels, as `Objects`, which checks their shapes."""
        scores, keypoints = np.array(arrays["scores"], np.float32), None
        classes = np.array(arrays.get("classes", np.zeros(len(scores))), np.int32)
        if not len(scores):
            return self._empty
        if not np.all((classes >= 0) & (classes < len(self.labels))):
            raise ValueError(f"classes must be below {len(self.labels)}, the number of labels")
        to = self._to_frame
        scale, shift = np.float32([to.xx, to.yy]), np.float32([to.x0, to.y0])  # type: ignore[arg-type]
        boxes = np.array(arrays["boxes"], np.float32).reshape(-1, 2) * scale + shift
        if self._empty.keypoint_names:
            keypoints = np.array(arrays["keypoints"], np.float32)
            keypoints[..., :2] = keypoints[..., :2] * scale + shift
        arrays = {"scores": scores, "classes": classes, "keypoints": keypoints}
        return replace(self._empty, boxes=boxes.reshape(-1, 4), **arrays)


def head(raw: Raw) -> ModelSpec:
    """Boxes and scores if the layout is known, and else the file's own outputs."""
    if Options(*raw.request.options).layout:
        return detector_head(raw)
    for index, output in enumerate(raw.outputs):
        raw.graph.output(f"output_{index}", output.shape)
    return raw.spec


TASK = Task(
    name="plugin",
    title="Boxes",
    kind="raw",
    network=Boxes,
    complete=with_labels,
    head=head,
    stage=PluginStage,
    importers=("onnx", "tensorflow", "tflite", "darknet"),
)
