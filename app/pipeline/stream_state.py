"""What is remembered of one source from frame to frame, apart from the shared engines."""

from collections import defaultdict

import numpy as np

from ..analytics.counting import PlaceCounter
from ..analytics.redaction import Redactor
from ..analytics.tracking import Ids, Tracker
from ..core.frame import Frame
from ..core.geometry import Size
from ..tasks.contract import Memory

_GRID = 24  # samples a side
_CUT_LEVELS = 25  # their mean change. A needless search costs only one run of a detector


class StreamState:
    """A source's tracks, its counts and its stages' memories. Its tracks are numbered by `ids`."""

    def __init__(self, ids: Ids | None = None) -> None:
        self.memories: dict[str, Memory] = defaultdict(dict)  # by stage
        self.redactor, self.counter, self.ids = Redactor(), PlaceCounter(), ids or Ids()
        self._trackers: dict[str, Tracker] = {}
        self._shot: tuple[str, int, Size] | None = None
        self._sample = np.empty(0, np.int16)

    def for_other_models(self) -> "StreamState":
        """The state to go on with after a switch. What was hidden stays so, and counts go on."""
        state = StreamState(self.ids)
        state.redactor, state.counter = self.redactor, self.counter
        return state

    def move_to(self, frame: Frame) -> None:
        """Forget everything if this frame does not follow the last, as after a seek."""
        if (shot := (frame.source, frame.shot, frame.size)) != self._shot:
            self._shot = shot
            self.memories.clear()
            self._trackers.clear()

    def look_for_a_cut(self, frame: Frame) -> None:
        """Make the stages search afresh if a picture is unlike the last. Tracks go on."""
        rows = frame.bands(max(frame.stored_size[1] // _GRID, 1), 1)[:, 0]
        sample = rows[:, :: rows.shape[1] // _GRID + 1].astype(np.int16)
        last, self._sample = self._sample, sample
        if last.shape == sample.shape and np.abs(sample - last).mean() > _CUT_LEVELS:
            self.memories.clear()

    def tracker(self, model: str, frame: Frame) -> Tracker:
        if model not in self._trackers:
            self._trackers[model] = Tracker(self.ids, frame.size)
        return self._trackers[model]

    def alive(self) -> set[int]:
        """The ids of the tracks that have not ended."""
        return set().union(*(tracker.alive() for tracker in self._trackers.values()))

    def stop_tracking(self, model: str) -> None:
        self._trackers.pop(model, None)
