"""Tracks that are one object: a vehicle found as both car and truck, or a person by two models."""

from collections.abc import Sequence
from typing import NamedTuple

_SAME = 0.8  # the least IoU of twins. A rider and their bicycle overlap by less
_SAME_BY_TWO_MODELS = 0.5  # with one label: each model draws its box in its own way
_PARTED = 0.5  # of that IoU, below which twins have turned out to be two objects
_PARTING_SECONDS = 0.2  # for which they must stay so, since one bad box proves nothing
_RECENT_SECONDS = 1.0  # for which a track that is missed may still get a twin
_NEW_SECONDS = 0.5  # for which a track may become a twin, unless it has been counted by then


class TrackBox(NamedTuple):
    """A track's box in one frame, with the model and label that gave it."""

    model: str
    label: str
    box: Sequence[float]
    time: float


class Twins:
    """A new track that lies on an older one, its leader, is counted as that one until they part.

    Only a new one is, since objects that pass each other overlap as much.
    """

    def __init__(self) -> None:
        self._last: dict[int, TrackBox] = {}
        self._leaders: dict[int, int] = {}  # by twin
        self._new_since: dict[int, float] = {}
        self._apart_since: dict[int, float] = {}

    @property
    def tracks(self) -> set[int]:
        """Those that have been seen, and not yet forgotten."""
        return set(self._last)

    def update(self, present: dict[int, TrackBox]) -> dict[int, int]:
        """The tracks of a frame that are to be counted, each by the id that it counts under."""
        self._new_since |= {t: present[t].time for t in present.keys() - self._last.keys()}
        self._last |= present
        representatives = self._representatives(present)
        for twin in sorted(present.keys() & self._leaders.keys()):
            self._part_if_apart(twin, present[representatives[self._leaders[twin]]])
        for track in sorted(present.keys() & self._new_since.keys()):
            if present[track].time - self._new_since[track] > _NEW_SECONDS:
                del self._new_since[track]
            elif leader := self._leader_for(track):
                self._leaders[track] = leader
                del self._new_since[track]
                self._new_since.pop(leader, None)
        return self._representatives(present)

    def note_counted(self, track: int) -> None:
        """Keep a track that has had an event from becoming a twin: no event can be taken back."""
        self._new_since.pop(track, None)

    def forget_ended(self, alive: set[int]) -> set[int]:
        """The ids that counting may forget. A leader lasts while any of its twins does."""
        self._leaders = {twin: one for twin, one in self._leaders.items() if twin in alive}
        ended = self._last.keys() - alive - set(self._leaders.values())
        for track in ended:
            del self._last[track]
            self._new_since.pop(track, None)
            self._apart_since.pop(track, None)
        return ended

    def _representatives(self, present: dict[int, TrackBox]) -> dict[int, int]:
        """For each leader, the track that is counted for it: itself, or else its oldest twin."""
        chosen: dict[int, int] = {}
        for track in sorted(present):
            chosen.setdefault(self._leaders.get(track, track), track)
        return chosen

    def _part_if_apart(self, twin: int, representative: TrackBox) -> None:
        """Let a twin go that has stayed apart. It is then new, and may be another's twin."""
        seen = self._last[twin]
        if seen is representative or _likeness(seen, representative) >= _PARTED:
            self._apart_since.pop(twin, None)
        elif seen.time - self._apart_since.setdefault(twin, seen.time) >= _PARTING_SECONDS:
            del self._leaders[twin], self._apart_since[twin]
            self._new_since[twin] = seen.time

    def _leader_for(self, track: int) -> int | None:
        seen, candidates, taken = self._last[track], [], set()
        for other, last in self._last.items():
            leader, age = self._leaders.get(other, other), seen.time - last.time
            if (last.model, last.label) != (seen.model, seen.label):
                if leader < track and age <= _RECENT_SECONDS:
                    candidates.append((_likeness(seen, last), leader))
            elif not age:  # two of one kind are two objects, or their model had suppressed one
                taken.add(leader)
        likeness, leader = max((one for one in candidates if one[1] not in taken), default=(0, 0))
        return leader if likeness >= 1 else None


def _likeness(ours: TrackBox, theirs: TrackBox) -> float:
    """Their IoU divided by the least IoU of twins, so 1 or more means twins."""
    (left, top, right, bottom), (x0, y0, x1, y1) = ours.box, theirs.box
    width, height = min(right, x1) - max(left, x0), min(bottom, y1) - max(top, y0)
    if width <= 0 or height <= 0:
        return 0
    union = (right - left) * (bottom - top) + (x1 - x0) * (y1 - y0) - width * height
    is_one_label = ours.label.casefold() == theirs.label.casefold()
    return width * height / union / (_SAME_BY_TWO_MODELS if is_one_label else _SAME)
