"""What is remembered of one source, which is kept apart from the shared engines."""

from collections import defaultdict

from ..frame import Frame
from ..geometry import Size
from ..objects import Objects
from ..runtime.contract import Criteria
from ..stages.contract import Memory
from ..stages.tracking import Ids, Tracker


class History:
    def __init__(self, earlier: "History | None" = None) -> None:
        """It gives no id that an `earlier` one has."""
        self._shot: tuple[str, int, Size] | None = None
        self._memories: dict[str, Memory] = defaultdict(dict)
        self._ids: Ids = earlier._ids if earlier else Ids()

    def at(self, frame: Frame) -> dict[str, Memory]:
        """Each stage's memory, by its name."""
        if (frame.source, frame.shot, frame.size) != self._shot:
            self._shot = frame.source, frame.shot, frame.size
            self._memories.clear()
        return self._memories

    def followed(self, objects: Objects, frame: Frame, criteria: Criteria) -> Objects:
        memory = self._memories[objects.model]
        if not criteria.track:
            memory.pop("tracker", None)
            return objects
        tracker: Tracker = memory.get("tracker") or Tracker(self._ids, frame.size)
        memory["tracker"] = tracker
        return tracker.follow(objects, frame.time, criteria.score)
