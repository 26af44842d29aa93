"""OpenPose's stage: the peaks and limbs come from the back end, and are grouped here."""

import math
import time
from collections.abc import Sequence

import numpy as np

from ...core.geometry import Affine, Size, tensor_to_frame
from ...core.objects import Objects
from ...graph.spec import LIMBS
from ...runtime.contract import Criteria, Slot, Stream
from ..contract import Memory, Output
from ..runnable import Runnable
from .grouping import SPARE_LIMBS, group

_SIDES = "right", "left"
NAMES = (
    *("nose", "neck"),
    *(f"{side}_{joint}" for side in _SIDES for joint in ("shoulder", "elbow", "wrist")),
    *(f"{side}_{joint}" for side in _SIDES for joint in ("hip", "knee", "ankle")),
    *(f"{side}_{part}" for part in ("eye", "ear") for side in _SIDES),
)
_BONES = tuple(limb for limb in LIMBS if limb not in SPARE_LIMBS)


def _cells_to_tensor(cells: Size, tensor: Size) -> Affine:
    """The map from the output's cells to the input's pixels.

    Where a side is no whole number of cells, TensorFlow's padding puts the excess first.
    """
    strides = [2 ** round(math.log2(side / n)) for side, n in zip(tensor, cells, strict=True)]
    x0, y0 = (min(side - n * s, 0) for side, n, s in zip(tensor, cells, strides, strict=True))
    return Affine.scaling(strides[0], strides[1], x0, y0)


class OpenPose:
    suppresses = remembers = False

    def __init__(self, stream: Stream, model: Runnable) -> None:
        self.name, self.labels = model.name, model.labels
        self.criteria = model.criteria
        self._size, self._letterbox = model.spec.size, model.letterbox
        self._count = model.most_objects

        network = stream.network(model.network)
        maps = network.tensors["maps"]
        self._to_tensor = _cells_to_tensor(maps.shape[:1:-1], self._size)
        self._warp = stream.warp(network.tensors["image"], model.normalisation)
        self._paf_grouping = stream.paf_grouping(maps)
        self._graph = stream.capture(
            {"preprocess": self._warp, "inference": network, "postprocess": self._paf_grouping}
        )

    def submit(self, slots: Sequence[Slot], criteria: Criteria, memory: Memory) -> None:
        self._frame, self._asked = slots[0].region.size, criteria.with_the_weak
        to_frame = tensor_to_frame(self._size, self._frame, self._letterbox)
        self._warp.set_params(slots, [to_frame])
        self._graph.launch()
        self._to_frame = self._to_tensor.then(to_frame)

    def collect(self) -> Output:
        seconds, start = self._graph.wait(), time.perf_counter()
        linked, criteria, to_frame = self._paf_grouping.read(), self._asked, self._to_frame
        points, scores = group(linked)
        passed = np.count_nonzero(scores > criteria.score) if criteria.classes != frozenset() else 0
        best = np.argsort(-scores, kind="stable")[:passed][: self._count]
        points = points[best]

        is_seen = points[..., 2:] > 0
        places = points[..., :2] * (to_frame.xx, to_frame.yy) + (to_frame.x0, to_frame.y0)
        places = places.clip(0, self._frame)
        points[..., :2] = places * is_seen
        np.minimum(points[..., 2], 1, out=points[..., 2])
        corners = places.min(1, where=is_seen, initial=np.inf), points[..., :2].max(1)
        found = Objects(
            model=self.name,
            labels=self.labels,
            keypoint_names=NAMES,
            bones=_BONES,
            visible_above=0.0,
            boxes=np.concatenate(corners, axis=1, dtype=np.float32),
            scores=scores[best],
            classes=np.zeros(len(best), np.int32),
            keypoints=points,
        )
        seconds["postprocess"] += time.perf_counter() - start
        return Output([found], [linked.invalid], seconds)
