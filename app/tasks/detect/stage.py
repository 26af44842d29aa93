"""One-stage detectors such as YOLO, SSD and DETR: warp, network and NMS, as one graph."""

from collections.abc import Sequence
from typing import Any

from ...core.objects import Objects
from ...runtime.contract import BatchedStep, Criteria, Nms, Selected, Slot, Stream, Tensor
from ..contract import Memory, Output
from ..placing import BatchGraphs, in_frame
from ..runnable import Runnable

_LEAST_REDACTED = 300  # objects, where a maker reports only the best ten


class Detector:
    """A task that gives more than boxes overrides `_postprocess` and `_read`."""

    suppresses, remembers = True, False

    def __init__(self, stream: Stream, model: Runnable) -> None:
        self.name, self.labels, self.criteria = model.name, model.labels, model.criteria
        self._model = model
        network = stream.network(model.network, model.max_batch)
        self._warp = stream.warp(network.tensors["image"], model.normalisation)
        self._nms, after = self._postprocess(stream, network.tensors)
        steps: dict[str, Sequence[BatchedStep]] = {
            "preprocess": [self._warp],
            "inference": [network],
            "postprocess": [self._nms, *after],
        }
        self._graphs = BatchGraphs(stream, model.max_batch, steps)

    def _postprocess(
        self, stream: Stream, tensors: dict[str, Tensor]
    ) -> tuple[Nms, Sequence[BatchedStep]]:
        """The suppression, and the steps that follow it."""
        return stream.nms(tensors["boxes"], tensors["scores"]), ()

    def submit(self, slots: Sequence[Slot], criteria: Criteria, memory: Memory) -> None:
        count = self._model.most_objects
        self._best = slice(max(count, _LEAST_REDACTED) if count and criteria.redacted else count)
        # Not the slots themselves, which would hold their frames.
        self._regions = [slot.region for slot in slots]
        self._frames = [slot.image.frame.size for slot in slots]
        self._to_frames, samples, places = [], [], []
        for region in self._regions:
            to_region, sampling = self._model.maps(region.size)
            self._to_frames.append(in_frame(to_region, region))
            samples.append(in_frame(sampling, region))
            places.append((to_region, region.size))
        self._warp.set_params(slots, samples)
        self._nms.set_params(criteria.with_the_weak, places)
        self._graph = self._graphs.launch(len(slots))

    def collect(self) -> Output:
        seconds, selected = self._graph.wait(), self._nms.read()
        for own, (left, top, _, _) in zip(selected, self._regions, strict=True):
            if left or top:
                own.boxes[:] += left, top, left, top
        found = [self._read(slot, own) for slot, own in enumerate(selected)]
        invalid = [own.invalid + more for own, (_, more) in zip(selected, found, strict=True)]
        return Output([objects for objects, _ in found], invalid, seconds)

    def _read(self, slot: int, selected: Selected) -> tuple[Objects, int]:
        """A slot's objects, and how many values after the suppression were not numbers."""
        return self._objects(selected), 0

    def _objects(self, selected: Selected, **more: Any) -> Objects:
        fields: dict[str, Any] = {
            "boxes": selected.boxes[self._best],
            "scores": selected.scores[self._best],
            "classes": selected.classes[self._best],
        }
        return Objects(model=self.name, labels=self.labels, **fields | more)
