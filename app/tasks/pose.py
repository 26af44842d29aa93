"""Boxes with keypoints, as from YOLO's pose models and YuNet."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.objects import Objects
from ..graph.spec import ModelSpec
from ..importers.faults import Misfit
from ..runtime.contract import BatchedStep, Nms, Selected, Stream, Tensor
from .contract import Raw, Task
from .detect.card import Keypoints, with_labels
from .detect.grids import YUNET_KEYPOINTS
from .detect.head import add_outputs, corners_of, pixels_per_unit, read_rows
from .detect.options import Options
from .detect.stage import Detector

_PAIRED = "eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"
COCO_KEYPOINTS = "nose", *(f"{side}_{part}" for part in _PAIRED for side in ("left", "right"))
_LEFT_BONES = (1, 3), (3, 5), (5, 7), (7, 9), (5, 11), (11, 13), (13, 15)
_COCO_BONES = (
    *((0, 1), (0, 2), (1, 2), (5, 6), (11, 12)),
    *((start + side, end + side) for start, end in _LEFT_BONES for side in (0, 1)),
)


def head(raw: Raw) -> ModelSpec:
    graph, (names, numbers) = raw.graph, _keypoints(raw)
    rows, spec = read_rows(raw, len(names) * numbers)
    add_outputs(raw, rows, corners_of(raw, rows))
    points, shape = rows.extras, [1, rows.length, 3 * len(names)]
    if numbers == 2:
        points = graph.reshape(points, [1, rows.length, len(names), 2])
        pads = graph.constant([0] * 7 + [1], np.int64)
        points = graph.reshape(graph.node("Pad", points, pads, graph.constant(1)), shape)
    if (unit := pixels_per_unit(raw, rows)) != (1, 1):
        points = graph.times(points, [[(*unit, 1) * len(names)]])
    graph.output("extras", shape, points)
    return replace(spec, kind="keypoints", points=len(names), point_names=names)


def _keypoints(raw: Raw) -> tuple[tuple[str, ...], int]:
    """Their names, and how many numbers each has."""
    options, notes = Options(*raw.request.options), raw.notes
    count, numbers = notes.keypoint_shape or (len(options.keypoints), 3 - options.xy_only)
    if options.layout == "yunet":
        count, numbers, notes = 5, 2, notes._replace(keypoint_names=YUNET_KEYPOINTS)
    if count < 1 or numbers not in (2, 3):
        raise Misfit("nothing says how many keypoints it has, so [network] must name them")
    if options.keypoints and len(set(options.keypoints)) != count:
        raise Misfit(f"it has {count:,} keypoints, and the card must name each once")
    is_coco = count == len(COCO_KEYPOINTS) and len(notes.labels) <= 1
    stated = () if all(map(str.isdigit, notes.keypoint_names)) else notes.keypoint_names
    choices = options.keypoints, stated, COCO_KEYPOINTS if is_coco else ()
    names = next((names for names in choices if len(set(names)) == len(names) == count), ())
    return names or tuple(map(str, range(min(count, 1 << 16)))), numbers


class KeypointDetector(Detector):
    def _postprocess(
        self, stream: Stream, tensors: dict[str, Tensor]
    ) -> tuple[Nms, Sequence[BatchedStep]]:
        nms, spec = stream.nms(tensors["boxes"], tensors["scores"]), self._model.spec
        self._names = spec.point_names or tuple(map(str, range(spec.points)))
        self._bones = _COCO_BONES if self._names == COCO_KEYPOINTS else ()
        self._extras = stream.gather_rows(nms, tensors["extras"])
        return nms, [self._extras]

    def _read(self, slot: int, selected: Selected) -> tuple[Objects, int]:
        count, to_frame = len(selected.scores[self._best]), self._to_frames[slot]
        points = self._extras.read(slot, count).reshape(count, len(self._names), 3)
        invalid = int(not np.isfinite(points.sum()))
        points *= np.array([to_frame.xx, to_frame.yy, 1], np.float32)
        points += np.array([to_frame.x0, to_frame.y0, 0], np.float32)
        points = np.minimum(np.maximum(points, 0), np.array([*self._frames[slot], 1], np.float32))
        named = {"keypoint_names": self._names, "bones": self._bones}
        return self._objects(selected, keypoints=points, **named), invalid


TASK = Task(
    name="pose",
    title="Keypoints",
    kind="keypoints",
    card=("task", "pose"),
    network=Keypoints,
    complete=with_labels,
    head=head,
    stage=KeypointDetector,
    batches=True,
    tiles=True,
)
