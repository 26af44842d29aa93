"""MediaPipe's detectors of faces, palms and people: one class, with a few keypoints a box."""

from collections.abc import Sequence

import numpy as np

from ...core.frame import Floats
from ...core.geometry import Affine, tensor_to_frame
from ...core.objects import Objects
from ...core.settings import Settings
from ...runtime.contract import Criteria, Seconds, Slot, Stream
from ..contract import Memory, Output, Task
from ..runnable import Runnable
from . import anchors


def as_mediapipe_samples(to_frame: Affine) -> Affine:
    """Shift a map to sample as MediaPipe does: at each tensor pixel's corner, not its centre.

    The difference shows on small objects.
    """
    x, y = to_frame(-0.5, -0.5)
    return to_frame._replace(x0=x + 0.5, y0=y + 0.5)


class Blaze:
    suppresses, remembers = True, False

    def __init__(self, stream: Stream, model: Runnable) -> None:
        self.name, self.labels = model.name, model.labels
        self.criteria = model.criteria
        self._size, self._letterbox = model.spec.size, model.letterbox
        self._count = model.most_objects
        numbered = tuple(map(str, range(model.spec.points)))
        self._keypoint_names = model.spec.point_names or numbered

        network = stream.network(model.network)
        self._warp = stream.warp(network.tensors["image"], model.normalisation)
        self._weighted_nms = stream.weighted_nms(
            network.tensors["boxes"], network.tensors["scores"]
        )
        self._graph = stream.capture(
            {"preprocess": self._warp, "inference": network, "postprocess": self._weighted_nms}
        )

    def submit(self, slots: Sequence[Slot], criteria: Criteria, memory: Memory) -> None:
        self._frame_size = slots[0].region.size
        self._to_frame = tensor_to_frame(self._size, self._frame_size, self._letterbox)
        self._warp.set_params(slots, [as_mediapipe_samples(self._to_frame)])
        self._weighted_nms.set_params(criteria := criteria.with_the_weak)
        self._kept = slice(0 if criteria.classes == frozenset() else self._count)
        self._graph.launch()

    def collect_points(self) -> tuple[Floats, Floats, int, Seconds]:
        """Wait, and return the points, the scores, the count of invalid values, and the times.

        The points are each box's two corners, unclipped, and its keypoints, as [n, 2 + k, 2].
        """
        seconds, to_frame = self._graph.wait(), self._to_frame
        rows, scores, invalid = self._weighted_nms.read()
        points = rows.reshape(len(rows), rows.shape[1] // 2, 2)
        points *= to_frame.xx, to_frame.yy
        points += to_frame.x0, to_frame.y0
        return points[self._kept], scores[self._kept], invalid, seconds

    def collect(self) -> Output:
        points, scores, invalid, seconds = self.collect_points()
        corners = points[:, :2].clip(0, np.array(self._frame_size, np.float32))
        shown = np.all(corners[:, 1] > corners[:, 0], axis=1)
        points, scores = points[shown, 2:], scores[shown]
        found = Objects(
            model=self.name,
            labels=self.labels,
            keypoint_names=self._keypoint_names,
            boxes=corners[shown].reshape(-1, 4),
            scores=scores,
            classes=np.zeros(len(scores), np.int32),
            keypoints=np.dstack([points, np.broadcast_to(scores[:, None], points.shape[:2])]),
        )
        return Output([found], [invalid], seconds)


TASK = Task(
    name="blaze",
    title="Faces",
    kind="blaze",
    card=("stage", "blaze"),
    network=anchors.Anchors,
    head=anchors.head,
    stage=Blaze,
    settings=Settings(score=0.5, overlap=0.3),
    importers=("tflite",),
    keeps_weak=False,
)
