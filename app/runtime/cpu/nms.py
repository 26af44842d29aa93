"""Greedy non-maximum suppression. The reference for gpu/nms.cu."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...core.frame import Floats
from ...core.geometry import Affine, Size
from ..contract import MAX_CANDIDATES, MAX_DETECTIONS, Criteria, Selected

Indices = NDArray[np.intp]


def overlaps(box: Floats, others: Floats, diou_exponent: float | None) -> Floats:
    """IoU, less Darknet's penalty for the distance between centres if an exponent is given."""
    (left, top, right, bottom), (lefts, tops, rights, bottoms) = box, others.T
    width = np.maximum(np.minimum(right, rights) - np.maximum(left, lefts), 0)
    shared = width * np.maximum(np.minimum(bottom, bottoms) - np.maximum(top, tops), 0)
    union = (right - left) * (bottom - top) + (rights - lefts) * (bottoms - tops) - shared
    overlap: Floats = shared / union
    if diou_exponent is not None:
        hull = np.maximum(box[2:], others[:, 2:]) - np.minimum(box[:2], others[:, :2])
        apart = (box[:2] + box[2:] - others[:, :2] - others[:, 2:]) / 2
        overlap -= ((apart**2).sum(axis=1) / (hull**2).sum(axis=1)) ** diou_exponent
    return overlap


def suppress(boxes: Floats, classes: Indices, criteria: Criteria, most: int) -> Indices:
    """The indices of the boxes that survive greedy NMS. The boxes are given best first."""
    if criteria.overlap >= 1:
        return np.arange(min(len(boxes), most))
    alive, kept = np.ones(len(boxes), bool), list[int]()
    for index in range(len(boxes)):
        if alive[index] and len(kept) < most:
            kept.append(index)
            alive[index] = False
            if len(rivals := np.flatnonzero(alive & (classes == classes[index]))):
                overlap = overlaps(boxes[index], boxes.take(rivals, 0), criteria.diou_exponent)
                alive[rivals[overlap > criteria.overlap]] = False
    return np.array(kept, np.intp)


def candidates(scores: Floats, quads: Floats, criteria: Criteria) -> tuple[Indices, int]:
    """Flat indices of the [n, c] scores that pass, best first, and the count of invalid ones.

    `quads` are the four numbers of each row's box, or of each score's. A candidate is invalid if
    its score is NaN or its box is not finite.
    """
    flat, class_count = scores.reshape(-1), scores.shape[-1]
    passed = np.flatnonzero(~(flat <= criteria.score))  # NaN passes, to be counted
    finite = np.isfinite(quads[passed if len(quads) == len(flat) else passed // class_count]).all(
        axis=1
    )
    invalid = np.isnan(flat[passed]) | ~finite
    passed = passed[~invalid]
    if criteria.classes is not None:
        passed = passed[np.isin(passed % class_count, list(criteria.classes))]
    return passed[np.argsort(-flat[passed], kind="stable")], int(invalid.sum())


class CpuNms:
    def __init__(self, boxes: Floats, scores: Floats) -> None:
        self._boxes, self._scores = boxes, scores
        self.kept_rows: list[Indices] = []  # of each slot

    def set_params(self, criteria: Criteria, places: Sequence[tuple[Affine, Size]]) -> None:
        self._criteria, self._places = criteria, places

    def run(self, count: int | None = None) -> None:
        done = [self._select(slot, *place) for slot, place in enumerate(self._places[:count])]
        self._selected, self.kept_rows = [own for own, _ in done], [rows for _, rows in done]

    def read(self) -> list[Selected]:
        return self._selected

    def _select(self, slot: int, to_frame: Affine, size: Size) -> tuple[Selected, Indices]:
        # As in Darknet, overlap is measured in fractions of the frame. That matters to DIoU.
        to_unit = to_frame.then(Affine.scaling(1 / size[0], 1 / size[1]))
        scale = np.array((to_unit.xx, to_unit.yy) * 2, np.float32)
        shift = np.array((to_unit.x0, to_unit.y0) * 2, np.float32)
        scores = self._scores[slot]
        passed, invalid = candidates(scores, self._boxes[slot], self._criteria)
        rows, classes = np.divmod(passed[:MAX_CANDIDATES], scores.shape[1])
        with np.errstate(all="ignore"):
            boxes = self._boxes[slot, rows] * scale + shift
            clipped = boxes.clip(0, 1)
            is_seen = np.all(clipped[:, 2:] > clipped[:, :2], axis=1)
            kinds = classes if self._criteria.by_class else np.zeros_like(classes)
            kept = self._suppress(slot, rows, boxes, kinds, np.flatnonzero(is_seen))
        selected = Selected(
            boxes=clipped[kept] * np.array(size * 2, np.float32),
            scores=scores[rows[kept], classes[kept]],
            classes=classes[kept].astype(np.int32),
            candidates=len(passed),
            invalid=invalid,
        )
        return selected, rows[kept]

    def _suppress(
        self, slot: int, rows: Indices, boxes: Floats, kinds: Indices, seen: Indices
    ) -> Indices:
        """Which of the candidates stay. Only those that are `seen` in the frame may."""
        return seen[suppress(boxes[seen], kinds[seen], self._criteria, MAX_DETECTIONS)]
