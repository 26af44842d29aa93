"""Ids that last from frame to frame, for any model, from its boxes alone.

As in ByteTrack (Zhang et al., 2022), an object under the score threshold, as of somebody half
hidden, may carry on a track that was seen in the last frame, but never starts one. A track has the
id 0 until it has lasted for a time that is longer the lower its score. All times are in seconds
and not in frames, so that the rate may be low and uneven.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from ..core.frame import Floats
from ..core.geometry import Size
from ..core.objects import Objects
from . import motion
from .matching import Candidates, Detections, Indices, match
from .motion import Doubles

TRAIL = 30  # sightings
_LOST_SECONDS = 1.0
# Tracks must age under a clock that stands or goes back, and not fly off after a stall.
_SHORTEST_STEP, _LONGEST_STEP = 1 / 120, 3.0

# A table's rows: those of the Kalman filters' states, and then these.
_FILTER_ROWS = prod(motion.SHAPE)
_ID, _CLASS, _AGE, _UNSEEN, _MISSES, _ROWS = range(_FILTER_ROWS, _FILTER_ROWS + 6)


@dataclass
class Ids:
    """Shared by a run's trackers, so that no id means two things."""

    given: int = 0

    def take(self) -> int:
        self.given += 1
        return self.given


class _Tracks(NamedTuple):
    """Tracks, with all but their trails in one table, so that one call moves all their fields."""

    table: Doubles  # [_ROWS, tracks]
    trails: Floats  # [tracks, TRAIL, 2]

    @classmethod
    def started(cls, places: Doubles, ages: Doubles) -> "_Tracks":
        table = np.zeros((_ROWS, len(ages)))
        table[:_FILTER_ROWS] = motion.started(places).reshape(_FILTER_ROWS, -1)
        table[_AGE] = ages
        return cls(table, places[:2].T.astype(np.float32)[:, None].repeat(TRAIL, 1))

    @classmethod
    def joined(cls, parts: Sequence["_Tracks"]) -> "_Tracks":
        if len(parts) == 1:
            return parts[0]
        tables, trails = zip(*parts, strict=True)
        return cls(np.concatenate(tables, 1), np.concatenate(trails))

    @property
    def states(self) -> Doubles:
        """A view of the Kalman filters' rows."""
        return self.table[:_FILTER_ROWS].reshape(*motion.SHAPE, -1)

    def only(self, indices: Indices) -> "_Tracks":
        return _Tracks(self.table.take(indices, 1), self.trails.take(indices, 0))

    def view(self, span: slice) -> "_Tracks":
        return _Tracks(self.table[:, span], self.trails[span])


class Tracker:
    """One source's tracks of one model's objects."""

    def __init__(self, ids: Ids, frame: Size) -> None:
        self.ids, self.frame = ids, frame
        self.time: float | None = None  # of the last frame
        self.tracks = _Tracks.started(np.empty((4, 0)), np.empty(0))

    def follow(self, objects: Objects, time: float, threshold: float) -> Objects:
        """The objects above the threshold, and weaker ones that carry a track on, with ids."""
        return follow_all([Update(self, objects, time)], threshold)[0]

    def alive(self) -> set[int]:
        """The ids of the tracks that are shown, or lost but not yet ended."""
        return set(self.tracks.table[_ID].astype(int).tolist()) - {0}


class Update(NamedTuple):
    """A tracker's next frame."""

    tracker: Tracker
    objects: Objects
    time: float

    @property
    def elapsed(self) -> float:
        """The seconds since the last frame. The first counts as long, so all in it get ids."""
        if self.tracker.time is None:
            return _LONGEST_STEP
        return min(max(self.time - self.tracker.time, _SHORTEST_STEP), _LONGEST_STEP)


def follow_all(updates: Sequence[Update], threshold: float) -> list[Objects]:
    """`Tracker.follow` for several trackers at once. None may come twice.

    Tracking's time goes into the number of NumPy calls and not into their sizes: most let go of
    Python's lock, and must win it back from every capture thread. So a batch makes them once.
    """
    found = _detections([update.objects for update in updates], threshold)
    tracks = _Tracks.joined([update.tracker.tracks for update in updates])
    counts = [len(update.tracker.tracks.trails) for update in updates]
    sources, elapsed = np.arange(len(updates)), np.array([update.elapsed for update in updates])
    owners, finders = sources.repeat(counts), sources.repeat(found.counts)

    table, states, seconds = tracks.table, tracks.states, elapsed[owners]
    motion.advance(states, seconds)
    has_id, was_shown = table[_ID] > 0, table[_MISSES] == 0
    table[_AGE : _UNSEEN + 1] += seconds
    table[_MISSES] += 1
    matched, rows = match(found, Candidates(states, table[_CLASS], has_id, was_shown, counts))

    # Every track outlives one miss, however long the frames are apart.
    is_lost = was_shown | (has_id & (table[_UNSEEN] <= _LOST_SECONDS))
    is_lost[rows] = False
    track_of = np.full(len(finders), -1)
    track_of[matched] = rows
    [new] = (found.is_strong & (track_of < 0)).nonzero()
    if len(new):
        # A newcomer may have been there ever since the last frame.
        newcomers = _Tracks.started(found.places.take(new, 1), elapsed[finders[new]])
        tracks = _Tracks.joined([tracks, newcomers])
        track_of[new] = np.arange(len(owners), len(tracks.trails))

    [shown], [lost] = (track_of >= 0).nonzero(), is_lost.nonzero()
    kept, finders = tracks.only(np.concatenate([track_of[shown], lost])), finders[shown]
    sighted = kept.view(slice(len(shown)))
    for row in _note_sightings(sighted, found, shown).tolist():
        sighted.table[_ID, row] = updates[finders[row]].tracker.ids.take()

    if len(updates) == 1:
        updates[0].tracker.tracks, updates[0].tracker.time = kept, updates[0].time
    else:
        _hand_back(updates, kept, np.concatenate([finders, owners[lost]]))
    return _tracked_objects(updates, sighted, found, shown, finders)


def _detections(parts: Sequence[Objects], threshold: float) -> Detections:
    arrays = [(objects.boxes, objects.scores, objects.classes) for objects in parts]
    boxes, scores, classes = (
        arrays[0] if len(parts) == 1 else map(np.concatenate, zip(*arrays, strict=True))
    )
    corners, counts = boxes.T.copy(), [*map(len, parts)]
    return Detections(corners, motion.centred(corners), scores, classes, scores > threshold, counts)


def _note_sightings(tracks: _Tracks, found: Detections, shown: Indices) -> Indices:
    """Correct the tracks by those detections, and say which of them have now earned an id."""
    (table, trails), states = tracks, tracks.states
    motion.correct(states, found.places.take(shown, 1))
    table[_CLASS], table[_UNSEEN : _MISSES + 1] = found.classes[shown], 0
    trails[:, :-1] = trails[:, 1:]
    trails[:, -1] = states[motion.PLACE, :2].T
    # False detections are mostly brief and score low: 0.9 waits for 0.1 s, and 0.3 for 0.7 s.
    return np.nonzero((table[_ID] == 0) & (table[_AGE] >= 1 - found.scores[shown]))[0]


def _spans(owners: Indices, count: int) -> list[slice]:
    """Where each of so many owners' rows lie, once they are sorted by owner."""
    ends = accumulate(np.bincount(owners, minlength=count).tolist(), initial=0)
    return [slice(start, end) for start, end in pairwise(ends)]


def _hand_back(updates: Sequence[Update], tracks: _Tracks, owners: Indices) -> None:
    tracks = tracks.only(owners.argsort(kind="stable"))
    for (tracker, _, time), span in zip(updates, _spans(owners, len(updates)), strict=True):
        tracker.tracks, tracker.time = tracks.view(span), time


def _tracked_objects(
    updates: Sequence[Update], tracks: _Tracks, found: Detections, shown: Indices, owners: Indices
) -> list[Objects]:
    """Each update's share of those detections, with the ids, trails and boxes of their tracks."""
    # A smoothed box leaves the frame no further than the detection does.
    detected = found.corners.take(shown, 1)
    frames = np.array([update.tracker.frame for update in updates]).T.take(owners, 1)
    smooth = motion.corners(tracks.states[motion.PLACE]).reshape(2, 2, -1)
    smooth = np.maximum(smooth, np.minimum(detected[:2], 0))
    smooth = np.minimum(smooth, np.maximum(detected[2:], frames))
    boxes = smooth.reshape(4, -1).T.astype(np.float32, order="C")
    ids, trails = tracks.table[_ID].astype(np.int64), tracks.trails.copy()
    results, first = [], 0
    for (_, given, _), span in zip(updates, _spans(owners, len(updates)), strict=True):
        objects, first = given.only(shown[span] - first), first + len(given)
        # A box that holds one of these must stay around it.
        is_plain = objects.masks is None and objects.keypoints is None and objects.corners is None
        own_boxes = boxes[span] if is_plain else objects.boxes
        results.append(replace(objects, boxes=own_boxes, tracks=ids[span], trails=trails[span]))
    return results
