"""Which tracked objects cross one line, and which visit one zone. Positions are in pixels."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import dist, hypot
from typing import NamedTuple

from ..core.places import contains, distance, edges, turn
from ..core.shapes import Point

_OUTSIDE_SECONDS = 1.0  # after which an object that is only just outside a zone has left it


class Sighting(NamedTuple):
    track: int
    label: str
    point: Point  # the middle of its box's bottom edge
    earlier: Point  # the same when it was first seen, which may be before it had an id
    band: Point  # how far it may waver across and down, without having moved


class Passage(NamedTuple):
    """An event, without its place and frame."""

    event: str
    track: int
    label: str
    direction: str | None = None
    seconds: float | None = None
    reason: str | None = None


@dataclass
class _Walker:
    point: Point
    is_right: bool  # of the line and its extension
    counted_right: bool  # the side that the counts have it on
    has_been_clear: bool  # of the line, since it was last counted


class Line:
    """Counts a crossing once the object has been clear of the line, on either side."""

    def __init__(self, points: tuple[Point, ...]) -> None:
        self._start, self._end = points
        self._length, self._walkers = dist(*points), dict[int, _Walker]()

    def move(self, points: tuple[Point, ...]) -> None:
        self._start, self._end = points
        self._length = dist(*points)
        for walker in self._walkers.values():  # who has not crossed, even if the line has
            walker.is_right = walker.counted_right = self._offset(walker.point) > 0

    def see(self, seen: Sighting, time: float) -> Passage | None:
        if not (offset := self._offset(seen.point)):
            return None
        if not (walker := self._walkers.get(seen.track)):
            first = self._offset(seen.earlier) or offset
            walker = _Walker(seen.earlier, first > 0, first > 0, abs(first) > self._band(seen))
            self._walkers[seen.track] = walker
        is_right, is_clear = offset > 0, abs(offset) > self._band(seen)
        if is_right != walker.is_right and not self._lies_across(walker.point, seen.point):
            walker.counted_right = is_right  # it has gone around an end
        walker.point, walker.is_right = seen.point, is_right
        walker.has_been_clear |= is_clear
        if is_right == walker.counted_right or not walker.has_been_clear:
            return None
        walker.counted_right, walker.has_been_clear = is_right, is_clear
        return Passage("crossed", seen.track, seen.label, "in" if is_right else "out")

    def forget(self, tracks: set[int], reason: str) -> Iterator[Passage]:
        for track in tracks:
            self._walkers.pop(track, None)
        yield from ()

    def _offset(self, point: Point) -> float:
        return turn(self._start, self._end, point) / self._length

    def _band(self, seen: Sighting) -> float:
        """The object's, at right angles to the line."""
        across, down = self._end[0] - self._start[0], self._end[1] - self._start[1]
        return hypot(seen.band[0] * down, seen.band[1] * across) / self._length

    def _lies_across(self, before: Point, after: Point) -> bool:
        return turn(before, after, self._start) * turn(before, after, self._end) <= 0


@dataclass
class _Visit:
    label: str  # as it entered, so that each class's entries and exits balance
    since: float
    until: float  # when it was last seen inside, or first seen outside
    is_inside: bool = True


class Zone:
    """Begins a visit at once, and ends it when the object is well outside, or has been for long."""

    def __init__(self, corners: tuple[Point, ...]) -> None:
        self._corners, self._visits = corners, dict[int, _Visit]()

    def move(self, corners: tuple[Point, ...]) -> None:
        self._corners = corners

    def see(self, seen: Sighting, time: float) -> Passage | None:
        is_inside, visit = contains(self._corners, seen.point), self._visits.get(seen.track)
        if visit is None:
            if not is_inside:
                return None
            self._visits[seen.track] = _Visit(seen.label, time, time)
            return Passage("entered", seen.track, seen.label)
        if is_inside or visit.is_inside:
            visit.until, visit.is_inside = time, is_inside
        if is_inside or (time - visit.until < _OUTSIDE_SECONDS and self._is_near(seen)):
            return None
        return self._leave(seen.track, "exit")

    def forget(self, tracks: set[int], reason: str) -> Iterator[Passage]:
        for track in sorted(tracks.intersection(self._visits)):
            yield self._leave(track, reason if self._visits[track].is_inside else "exit")

    def _is_near(self, seen: Sighting) -> bool:
        return any(distance(*edge, seen.point) <= max(seen.band) for edge in edges(self._corners))

    def _leave(self, track: int, reason: str) -> Passage:
        visit = self._visits.pop(track)
        seconds = round(max(visit.until - visit.since, 0), 3)
        return Passage("left", track, visit.label, seconds=seconds, reason=reason)
