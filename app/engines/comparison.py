"""How far two runs of a model agree: their tensors, and their objects."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.boxes import overlaps
from ..core.files import counted
from ..core.objects import Objects
from ..graph.probes import UNORDERED
from ..graph.spec import CLASS_MAP
from ..runtime.contract import Outputs

_SAME_OBJECT = 0.5  # of IoU
_SATURATED = 0.9999  # of a score. Among several such classes, the last bit picks a box's best
_NEAR_THRESHOLD = 0.05  # objects scoring this near the threshold are not missed or extra


def relative_errors(
    runs: Iterable[tuple[Outputs, Outputs]], least_norm: float = 1e-15, skips_nan: bool = False
) -> dict[str, float]:
    """The error of each output that a reference and a candidate share, over the reference's norm.

    That of a class map is the share of its pixels that differ. A box whose score is saturated
    may be of any class.
    A NaN makes it infinite. `skips_nan` leaves out the values that are NaN in the reference.
    """
    sums = dict[str, np.ndarray[tuple[int], np.dtype[np.float64]]]()
    for reference, candidate in runs:
        for marked, right in reference.items():
            name = marked.removeprefix(UNORDERED)
            if (other := candidate.get(marked, candidate.get(name))) is None:
                continue
            if name != marked:
                right, other = np.sort(right, axis=None), np.sort(other, axis=None)
            elif name == "scores" and right.ndim == 3:  # of each box and class
                is_saturated = right.max(-1, keepdims=True) > _SATURATED
                right, other = (np.where(is_saturated, np.sort(s), s) for s in (right, other))
            if name == CLASS_MAP:  # whose numbers are only names
                right, other = np.ones_like(right), (other == right).astype(right.dtype)
            counts = ~np.isinf(right)  # the side of a box with no confidence may be infinite
            if skips_nan:
                counts &= ~np.isnan(right)
            right, other = right[counts].astype(float), other[counts]
            sums[name] = sums.get(name, 0) + np.square([other - right, right]).sum(axis=1)
    ratios = {name: wrong / max(whole, least_norm**2) for name, (wrong, whole) in sums.items()}
    errors = {name: r if name == CLASS_MAP else math.sqrt(r) for name, r in ratios.items()}
    return {name: math.inf if math.isnan(error) else error for name, error in errors.items()}


@dataclass(frozen=True)
class Agreement:
    frames: int
    objects: int  # of the reference
    missed: int
    extra: int
    overlap: float | None  # the mean IoU of those that both found
    score_change: float | None  # and the mean distance of their scores

    def __str__(self) -> str:
        if not self.objects and not self.extra:
            return f"neither finds anything in {counted(self.frames, 'frame')}"
        counts = f"{counted(self.objects, 'object')} in {counted(self.frames, 'frame')}: "
        counts += f"{self.missed} missed, {self.extra} extra"
        if self.overlap is None:
            return counts
        return f"{counts}; mean IoU {self.overlap:.3f}, scores {self.score_change:.3f} apart"


def agreement(
    references: Sequence[Objects], candidates: Sequence[Objects], threshold: float
) -> Agreement:
    missed, extra, pairs = 0, 0, list[tuple[float, float]]()
    for right, other in zip(references, candidates, strict=True):
        fit = overlaps(right.boxes, other.boxes) * (right.classes[:, None] == other.classes)
        is_missed, is_extra = (o.scores > threshold + _NEAR_THRESHOLD for o in (right, other))
        while fit.max(initial=0) >= _SAME_OBJECT:
            row, column = divmod(int(fit.argmax()), len(other))
            pairs.append((fit[row, column], abs(right.scores[row] - other.scores[column])))
            fit[row] = fit[:, column] = is_missed[row] = is_extra[column] = 0
        missed, extra = missed + int(is_missed.sum()), extra + int(is_extra.sum())
    overlap, change = np.mean(pairs, axis=0).tolist() if pairs else (None, None)
    return Agreement(len(references), len(pairs) + missed, missed, extra, overlap, change)
