"""Tracks that are one object: a vehicle found as both car and truck, or a person by two models."""

from collections.abc import Sequence
from typing import NamedTuple

_SAME = 0.8  # the least IoU of twins. A rider and their bicycle overlap by less
_SAME_BY_TWO_MODELS = 0.5  # with one label: each model draws its box in its own way
_PARTED = 0.5  # of that IoU, below which twins have turned out to be two objects
_RECENT_SECONDS = 0.25  # for which a track that is missed may still get a twin


class Seen(NamedTuple):
    """Where a track was last."""

    model: str
    label: str
    box: Sequence[float]
    time: float


class Twins:
    """A new track that lies on an older one is counted as that one, until they part.

    Only a new one is, since objects that pass each other overlap as much.
    """

    def __init__(self) -> None:
        self._last: dict[int, Seen] = {}
        self._leaders: dict[int, int] = {}  # the older track, by its twin

    @property
    def tracks(self) -> set[int]:
        """Those that have been seen, and not yet forgotten."""
        return set(self._last)

    def update(self, present: dict[int, Seen]) -> dict[int, int]:
        """The tracks of a frame that are to be counted, each by the id that it counts under."""
        for track in present.keys() & self._leaders.keys():
            older = present.get(self._leaders[track])
            if older and _likeness(present[track], older) < _PARTED:
                del self._leaders[track]
        new = sorted(present.keys() - self._last.keys())
        self._last.update((track, seen) for track, seen in present.items() if track in self._last)
        for track in new:
            self._find_leader(track, present[track])
            self._last[track] = present[track]
        counted: dict[int, int] = {}
        for track in present:
            leader = self._leaders.get(track, track)
            counted.setdefault(leader, leader if leader in present else track)
        return counted

    def forget_ended(self, alive: set[int]) -> set[int]:
        """The ids that counting may forget. A leader lasts while any of its twins does."""
        self._leaders = {twin: one for twin, one in self._leaders.items() if twin in alive}
        ended = self._last.keys() - alive - set(self._leaders.values())
        for track in ended:
            del self._last[track]
        return ended

    def _find_leader(self, track: int, seen: Seen) -> None:
        candidates, taken = [], set()
        for other, last in self._last.items():
            leader, age = self._leaders.get(other, other), seen.time - last.time
            if (last.model, last.label) != (seen.model, seen.label):
                if age <= _RECENT_SECONDS:
                    candidates.append((_likeness(seen, last), leader))
            elif not age:  # two of one kind are two objects, or their model had suppressed one
                taken.add(leader)
        likeness, leader = max((one for one in candidates if one[1] not in taken), default=(0, 0))
        if likeness >= 1:
            self._leaders[track] = leader


def _likeness(ours: Seen, theirs: Seen) -> float:
    """Their IoU, over the least that twins have."""
    (left, top, right, bottom), (x0, y0, x1, y1) = ours.box, theirs.box
    width, height = min(right, x1) - max(left, x0), min(bottom, y1) - max(top, y0)
    if width <= 0 or height <= 0:
        return 0
    union = (right - left) * (bottom - top) + (x1 - x0) * (y1 - y0) - width * height
    is_one_label = ours.label.casefold() == theirs.label.casefold()
    return width * height / union / (_SAME_BY_TWO_MODELS if is_one_label else _SAME)
