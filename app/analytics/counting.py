"""One source's events and counts, from its tracks and its lines and zones.

It is plain Python on purpose: a NumPy call would let go of Python's lock for a few dozen points.
"""

from collections.abc import Callable, Iterable, Iterator

from ..core.events import Count, Event, counting, utc_text
from ..core.frame import Frame
from ..core.geometry import Size
from ..core.objects import Objects
from ..core.places import Place, Places
from ..core.shapes import Point
from .crossings import Line, Passage, Sighting, Zone
from .twins import TrackBox, Twins

_BAND = 0.3  # of a box's sides, over its score
_VAGUEST = 0.25  # the score below which the band grows no more
_INSET = 0.01  # pixels, so that a zone along the frame's edge holds a box that is cut off there


class PlaceCounter:
    def __init__(self) -> None:
        self.counts: dict[str, Count] = {}  # replaced and never changed, since results hold it
        self._places: Places = ()
        self._watchers: dict[str, Line | Zone] = {}
        self._twins = Twins()
        self._frame: Frame | None = None  # the last, without its pixels

    @property
    def has_visitors(self) -> bool:
        return any(count.occupancy for count in self.counts.values())

    def update(
        self, places: Places, frame: Frame, found: Iterable[Objects], alive: Callable[[], set[int]]
    ) -> tuple[Event, ...]:
        """The next frame's events. `alive` gives the ids of the tracks that have not ended."""
        last, events = self._frame, list[Event]()
        if last and (last.source, last.shot, last.size) != (frame.source, frame.shot, frame.size):
            events += self.end_visits(
                "outage" if frame.is_live and not frame.is_replayed else "cut"
            )
        self._frame = frame.without_pixels()
        if places != self._places or (last and last.size != frame.size):
            events += self._change_to(places, frame.size)
        tracked = {one.track: (one, seen) for own in found for one, seen in _sightings(own, frame)}
        counted = self._twins.update({track: seen for track, (_, seen) in tracked.items()})
        sightings = [
            tracked[track][0] if track == leader else tracked[track][0]._replace(track=leader)
            for leader, track in counted.items()
        ]
        for name, watcher in self._watchers.items():
            passages = [watcher.see(seen, frame.time) for seen in sightings]
            events += self._record(name, filter(None, passages))
        if len(self._twins.tracks) > len(tracked):
            events += self._forget(self._twins.forget_ended(alive()), "lost")
        return tuple(events)

    def end_visits(self, reason: str) -> list[Event]:
        """End every visit, as of the last frame."""
        return self._forget(self._twins.forget_ended(set()), reason)

    def _forget(self, tracks: set[int], reason: str) -> list[Event]:
        watchers = self._watchers.items()
        return [e for name, own in watchers for e in self._record(name, own.forget(tracks, reason))]

    def _change_to(self, places: Places, size: Size) -> list[Event]:
        """A place that has only been moved, or only renamed, keeps its counts and its visits."""
        left, watchers, counts = {place.name: place for place in self._places}, {}, {}
        names = {place.name for place in places}
        for place in places:
            points = tuple((x * size[0], y * size[1]) for x, y in place.points)
            if old := next((one for one in left.values() if _follows(one, place, names)), None):
                watchers[place.name], before = self._watchers[old.name], self.counts[old.name]
                watchers[place.name].move(points)
                counts[place.name] = Count(
                    place, before.in_count, before.out_count, before.by_label
                )
                del left[old.name]
            else:
                watchers[place.name] = Line(points) if place.is_line else Zone(points)
                counts[place.name] = Count(place)
        ends = [self._record(n, self._watchers[n].forget(self._twins.tracks, "cut")) for n in left]
        self._places, self._watchers, self.counts = places, watchers, counts
        return [event for events in ends for event in events]

    def _record(self, name: str, passages: Iterable[Passage]) -> list[Event]:
        frame, events = self._frame, []
        for passage in passages:
            assert frame
            event = Event(
                name=name,
                source=frame.source,
                frame=frame.number,
                time=round(frame.time, 6),
                clock=None if frame.clock is None else utc_text(frame.clock),
                **passage._asdict(),
            )
            self.counts = {**self.counts, name: counting(self.counts[name], event)}
            self._twins.note_counted(passage.track)
            events.append(event)
        return events


def _follows(old: Place, new: Place, new_names: set[str]) -> bool:
    is_renamed = old.points == new.points and old.name not in new_names
    return is_renamed or (old.name, old.kind) == (new.name, new.kind)


def _sightings(objects: Objects, frame: Frame) -> Iterator[tuple[Sighting, TrackBox]]:
    if objects.tracks is None or objects.trails is None:
        return
    size = frame.size

    def within_frame(x: float, y: float) -> Point:
        return min(max(x, _INSET), size[0] - _INSET), min(max(y, _INSET), size[1] - _INSET)

    columns = objects.tracks, objects.classes, objects.scores, objects.boxes, objects.trails[:, 0]
    for track, class_id, score, box, centre in zip(*(one.tolist() for one in columns), strict=True):
        if track:
            left, top, right, bottom = box
            point = within_frame((left + right) / 2, bottom)
            earlier = within_frame(centre[0], centre[1] + (bottom - top) / 2)
            share = _BAND / max(score, _VAGUEST)  # a weak box is mostly of something half hidden
            band = share * (right - left), share * (bottom - top)
            seen = TrackBox(objects.model, objects.labels[class_id], box, frame.time)
            yield Sighting(track, seen.label, point, earlier, band), seen
