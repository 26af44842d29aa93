"""The reference for gpu/select.cu."""

import numpy as np
from numpy.typing import NDArray

from ...frame import Floats
from ...geometry import Affine, Size
from ..contract import MAX_CANDIDATES, MAX_DETECTIONS, Criteria, Selected

Indices = NDArray[np.intp]


def overlaps(box: Floats, others: Floats, diou_exponent: float | None) -> Floats:
    """IoU, less Darknet's penalty for the distance between centres if an exponent is given."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(min=0).prod(axis=1)
    union = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1) - shared
    overlap: Floats = shared / union
    if diou_exponent is not None:
        hull = np.maximum(box[2:], others[:, 2:]) - np.minimum(box[:2], others[:, :2])
        apart = (box[:2] + box[2:] - others[:, :2] - others[:, 2:]) / 2
        overlap -= ((apart**2).sum(axis=1) / (hull**2).sum(axis=1)) ** diou_exponent
    return overlap


def _suppress(boxes: Floats, classes: Indices, criteria: Criteria) -> list[int]:
    """Which of these boxes, given best first, survive."""
    clipped = boxes.clip(0, 1)
    alive = np.asarray(np.all(clipped[:, 2:] > clipped[:, :2], axis=1))
    kept: list[int] = []
    for index in range(len(boxes)):
        if alive[index] and len(kept) < MAX_DETECTIONS:
            kept.append(index)
            rivals = np.flatnonzero(alive & (classes == classes[index]))
            overlap = overlaps(boxes[index], boxes[rivals], criteria.diou_exponent)
            alive[rivals[overlap > criteria.overlap]] = False
    return kept


class CpuSelect:
    def __init__(self, boxes: Floats, scores: Floats) -> None:
        self._boxes, self._scores = boxes[0], scores.reshape(-1)
        self._class_count = scores.shape[2]

    def aim(self, criteria: Criteria, to_frame: Affine, frame: Size) -> None:
        self._criteria = criteria
        self._frame = np.array(frame * 2, np.float32)
        # As in Darknet, overlap is measured in fractions of the frame. That matters to DIoU.
        to_unit = to_frame.then(Affine.scaling(1 / frame[0], 1 / frame[1]))
        self._scale = np.array((to_unit.xx, to_unit.yy) * 2, np.float32)
        self._shift = np.array((to_unit.x0, to_unit.y0) * 2, np.float32)

    def run(self) -> None:
        criteria = self._criteria
        passed = np.flatnonzero(~(self._scores <= criteria.score))  # NaN passes, to be counted
        finite = np.isfinite(self._boxes[passed // self._class_count]).all(axis=1)
        invalid = np.isnan(self._scores[passed]) | ~finite
        passed = passed[~invalid]
        if criteria.classes is not None:
            passed = passed[np.isin(passed % self._class_count, list(criteria.classes))]
        best = passed[np.argsort(-self._scores[passed], kind="stable")[:MAX_CANDIDATES]]
        rows, classes = np.divmod(best, self._class_count)
        with np.errstate(all="ignore"):
            boxes = self._boxes[rows] * self._scale + self._shift
            kept = _suppress(boxes, classes * criteria.by_class, criteria)
        self._selected = Selected(
            boxes=boxes[kept].clip(0, 1) * self._frame,
            scores=self._scores[best[kept]],
            classes=classes[kept].astype(np.int32),
            candidates=len(passed),
            invalid=int(invalid.sum()),
        )

    def read(self) -> Selected:
        return self._selected
