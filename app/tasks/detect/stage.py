"""One-stage detectors such as YOLO and SSD: warp, network and NMS, as one graph a batch size."""

from collections.abc import Sequence

from ...core.geometry import Affine
from ...core.objects import Objects
from ...engines.built import BuiltModel
from ...runtime.contract import Criteria, FirstSlots, Selected, Slot, Stream, batch_sizes
from ..contract import Memory, Output


class Detector:
    suppresses, remembers = True, False

    def __init__(self, stream: Stream, built: BuiltModel) -> None:
        self.name, self.labels, self.criteria = built.model.name, built.labels, built.criteria
        self._maps, self._best = built.maps, slice(built.most_objects)

        network = stream.network(built.network, built.max_batch)
        self._warp = stream.warp(network.tensors["image"], built.normalisation)
        self._nms = stream.nms(network.tensors["boxes"], network.tensors["scores"])
        self._graphs = {
            size: stream.capture(
                {
                    "preprocess": FirstSlots(self._warp, size),
                    "inference": FirstSlots(network, size),
                    "postprocess": FirstSlots(self._nms, size),
                }
            )
            for size in batch_sizes(built.max_batch)
        }

    def submit(self, slots: Sequence[Slot], criteria: Criteria, memory: Memory) -> None:
        self._regions, samples, places = [slot.region for slot in slots], [], []
        for region in self._regions:
            to_region, sampling = self._maps(region.size)
            if region.left or region.top:
                sampling = sampling.then(Affine(x0=region.left, y0=region.top))
            samples.append(sampling)
            places.append((to_region, region.size))
        self._warp.set_params(slots, samples)
        self._nms.set_params(criteria.with_the_weak, places)
        self._graph = next(graph for size, graph in self._graphs.items() if size >= len(slots))
        self._graph.launch()

    def collect(self) -> Output:
        seconds, selected = self._graph.wait(), self._nms.read()
        for own, (left, top, _, _) in zip(selected, self._regions, strict=True):
            if left or top:
                own.boxes[:] += left, top, left, top
        return Output([*map(self._objects, selected)], [own.invalid for own in selected], seconds)

    def _objects(self, selected: Selected) -> Objects:
        return Objects(
            model=self.name,
            labels=self.labels,
            boxes=selected.boxes[self._best],
            scores=selected.scores[self._best],
            classes=selected.classes[self._best],
        )
