"""Which parts of a source's frames to hide. Every choice here errs towards hiding."""

import numpy as np
from numpy.typing import NDArray

from ..core.frame import Floats, Frame
from ..core.geometry import Size
from ..core.objects import Objects
from ..runtime.contract import Criteria

_MARGIN = 0.2  # of a box's sides, added all round
_HOLD_SECONDS, _HOLD_FRAMES = 1.0, 3  # both must pass before a box that is not seen again goes
_GROWTH = 0.2  # of a held box's sides over its hold, all round, since its object may move on
_COVERED = 0.9  # the share of a held box that a new one must hide, to take its place


class Redactor:
    """One source's hidden boxes, which it holds through frames where the model misses."""

    def __init__(self) -> None:
        self._picture: tuple[str, Size] | None = None
        self._boxes = np.empty((0, 4), np.float32)
        self._ages = np.empty(0, np.float32)  # in parts of the hold
        self._time = 0.0

    def update(self, frame: Frame, seen: Floats) -> NDArray[np.int32]:
        """The boxes to hide of the next frame, in which these objects have been `seen`."""
        # A seek or an outage is one more step: the object may well be where it was.
        step = min(abs(frame.time - self._time) / _HOLD_SECONDS, 1 / _HOLD_FRAMES)
        is_held = (self._ages + step <= 1) & ~_is_covered(self._boxes, _grown(seen, _MARGIN))
        is_held &= self._picture == (frame.source, frame.size)
        self._boxes = np.concatenate([seen, self._boxes[is_held]])
        self._ages = np.concatenate([np.zeros(len(seen), np.float32), self._ages[is_held] + step])
        self._picture, self._time = (frame.source, frame.size), frame.time

        grown = _grown(self._boxes, _MARGIN + _GROWTH * self._ages[:, None])
        whole_pixels = np.hstack([np.floor(grown[:, :2]), np.ceil(grown[:, 2:])])
        return np.asarray(whole_pixels.clip(0, frame.size * 2), np.int32)


def _grown(boxes: Floats, share: Floats | float) -> Floats:
    margins = (boxes[:, 2:] - boxes[:, :2]) * share
    return np.hstack([boxes[:, :2] - margins, boxes[:, 2:] + margins])


def _is_covered(boxes: Floats, covers: Floats) -> NDArray[np.bool_]:
    starts = np.maximum(boxes[:, None, :2], covers[:, :2])
    ends = np.minimum(boxes[:, None, 2:], covers[:, 2:])
    shared = np.maximum(ends - starts, 0).prod(axis=2).max(axis=1, initial=0)
    return np.asarray(shared >= _COVERED * (boxes[:, 2:] - boxes[:, :2]).prod(axis=1))


def without_the_extra(objects: Objects, criteria: Criteria, count: int | None) -> Objects:
    """The objects that a stage would have given, had it not been asked for those to hide too."""
    plain = criteria._replace(redacted=frozenset()).with_the_weak
    is_wanted = objects.scores > plain.score
    if plain.classes is not None:
        is_wanted &= np.isin(objects.classes, [*plain.classes])
    return objects.only(np.flatnonzero(is_wanted)[:count])
