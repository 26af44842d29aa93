"""Ids that last from frame to frame, for any model, after ByteTrack (Zhang et al., 2022).

Objects above the score threshold are matched to tracks first. Weaker ones, as of somebody half
hidden, may then carry on a track that was seen in the last frame, but never start one. A track
gets its id when it is seen a second time, or at once in the first frame; until then it has 0.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import lap
import numpy as np
from numpy.typing import NDArray

from ..core.boxes import iou
from ..core.frame import Floats
from ..core.geometry import Size
from ..core.objects import Objects
from . import motion

Indices = NDArray[np.intp]

TRAIL = 30  # sightings
_LOST_SECONDS = 1.0
_LEAST_OVERLAP, _LEAST_WEAK_OVERLAP = 0.2, 0.5
_CLASS_CHANGE = 0.4  # taken off the overlap: a car may flicker to a truck, but not pass its id on
# Far below any gain of the first matching, so that one assignment does the work of three in a row.
_LATER = 1e-6


@dataclass
class Ids:
    """Shared by a run's trackers, so that no id means two things."""

    given: int = 0

    def take(self) -> int:
        self.given += 1
        return self.given


class _Tracks(NamedTuple):
    """Parallel arrays, whose last axis counts the tracks."""

    states: Floats  # of the Kalman filters
    trails: Floats  # [2, TRAIL, tracks]
    ids: NDArray[np.int32]
    classes: NDArray[np.int32]
    seen: NDArray[np.float64]  # when, last
    is_shown: NDArray[np.bool_]  # in the last frame; the others are lost

    @classmethod
    def started(cls, boxes: Floats) -> "_Tracks":
        states, unset = motion.started(boxes), np.zeros(len(boxes), np.int32)
        trails = states[motion.PLACE, :2, None].repeat(TRAIL, axis=1)
        return cls(states, trails, unset, unset, np.zeros(len(boxes)), unset == 0)

    @classmethod
    def joined(cls, parts: Sequence["_Tracks"]) -> "_Tracks":
        if len(parts) == 1:
            return parts[0]
        fields: Iterable[Any] = zip(*parts, strict=True)
        return cls(*[np.concatenate(arrays, -1) for arrays in fields])

    def only(self, rows: Indices) -> "_Tracks":
        return self._each(lambda array: array.take(rows, -1))

    def view(self, rows: slice) -> "_Tracks":
        return self._each(lambda array: array[..., rows])

    def _each(self, change: Callable[[Any], Any]) -> "_Tracks":
        return _Tracks(*map(change, self))


class Tracker:
    """One source's tracks of one model's objects."""

    def __init__(self, ids: Ids, frame: Size) -> None:
        self.ids, self.frame = ids, frame
        self.time: float | None = None  # of the last frame
        self.tracks = _Tracks.started(np.empty((0, 4), np.float32))

    def follow(self, objects: Objects, time: float, threshold: float) -> Objects:
        """The objects above the threshold, and weaker ones that carry a track on, with ids."""
        return follow_all([Update(self, objects, time)], threshold)[0]

    def alive(self) -> set[int]:
        """The ids of the tracks that are shown, or lost but not yet ended."""
        return set(self.tracks.ids.tolist()) - {0}


class Update(NamedTuple):
    """A tracker's next frame."""

    tracker: Tracker
    objects: Objects
    time: float

    @property
    def elapsed(self) -> float:
        """The seconds over which its tracks have moved on."""
        return min(max(self.time - (self.tracker.time or 0), 0), _LOST_SECONDS)


class _Detections(NamedTuple):
    """The objects of all updates, end to end."""

    boxes: Floats
    classes: NDArray[np.int32]
    is_strong: NDArray[np.bool_]
    owners: Indices  # which update each is of

    @classmethod
    def joined(cls, parts: Sequence[Objects], threshold: float) -> "_Detections":
        return cls(
            np.concatenate([objects.boxes for objects in parts]),
            np.concatenate([objects.classes for objects in parts]),
            np.concatenate([objects.scores for objects in parts]) > threshold,
            np.arange(len(parts)).repeat([*map(len, parts)]),
        )


def follow_all(updates: Sequence[Update], threshold: float) -> list[Objects]:
    """`Tracker.follow` for several trackers at once. None may come twice.

    Tracking's time goes into the number of NumPy calls and not into their sizes: most let go of
    Python's lock, and must win it back from every capture thread. So a batch makes them once.
    """
    found = _Detections.joined([update.objects for update in updates], threshold)
    tracks = _Tracks.joined([update.tracker.tracks for update in updates])
    owners = np.arange(len(updates)).repeat([len(one.tracker.tracks.ids) for one in updates])
    times = np.array([update.time for update in updates])

    tracks.states[motion.SPEED, 2:] *= tracks.is_shown  # or a lost box would shrink away
    motion.advance(tracks.states, np.array([one.elapsed for one in updates], np.float32)[owners])
    is_recent = abs(times[owners] - tracks.seen) <= _LOST_SECONDS
    track_of = _match(found, tracks, owners, is_recent)

    [matched] = (track_of >= 0).nonzero()
    states = tracks.states.take(rows := track_of[matched], -1)
    motion.correct(states, found.boxes.take(matched, 0))
    tracks.states[..., rows] = states
    is_lost = is_recent & (tracks.ids > 0)  # one that was seen just once is dropped
    is_lost[rows] = False

    is_first = np.array([update.tracker.time is None for update in updates])
    is_confirmed = (track_of >= 0) | is_first[found.owners]
    [new] = (found.is_strong & (track_of < 0)).nonzero()
    if len(new):
        track_of[new] = len(owners) + np.arange(len(new))
        tracks = _Tracks.joined([tracks, _Tracks.started(found.boxes[new])])

    [shown], [lost] = (track_of >= 0).nonzero(), is_lost.nonzero()
    tracks.is_shown[lost] = False
    kept = tracks.only(np.concatenate([track_of[shown], lost]))
    sighted = kept.view(slice(len(shown)))
    _note_sightings(sighted, found.classes[shown], times[found.owners[shown]])
    for row in (is_confirmed[shown] & (sighted.ids == 0)).nonzero()[0]:
        sighted.ids[row] = updates[found.owners[shown[row]]].tracker.ids.take()

    _hand_back(updates, kept, np.concatenate([found.owners[shown], owners[lost]]))
    return _tracked_objects(updates, sighted, shown, found.owners[shown])


def _match(
    found: _Detections, tracks: _Tracks, owners: Indices, is_recent: NDArray[np.bool_]
) -> Indices:
    """For each detection its track, which is one of its own source's, or -1."""
    expected = motion.expected_boxes(tracks.states)
    finds, rows = _touching(found.boxes, found.owners, expected, owners)
    fits = iou(found.boxes.T.take(finds, 1), expected.T.take(rows, 1))
    fits -= _CLASS_CHANGE * (found.classes[finds] != tracks.classes[rows])
    is_known, was_shown = tracks.ids[rows] > 0, tracks.is_shown[rows]
    priority = np.where(is_known, 1, _LATER) * (was_shown | is_recent[rows])
    gains = np.where(
        found.is_strong[finds],
        (fits - _LEAST_OVERLAP) * priority,
        (fits - _LEAST_WEAK_OVERLAP) * _LATER * (is_known & was_shown),
    )
    [pays] = (gains > 0).nonzero()
    chosen = pays[_assign(finds[pays], rows[pays], gains[pays], owners[rows[pays]])]
    track_of = np.full(len(found.boxes), -1)
    track_of[finds[chosen]] = rows[chosen]
    return track_of


def _touching(
    boxes: Floats, owners: Indices, others: Floats, their_owners: Indices
) -> tuple[Indices, Indices]:
    """The pairs of a box and another of the same owner that intersect, which few do."""
    if not (len(boxes) and len(others)):
        return owners[:0], owners[:0]
    count = max(owners[-1], their_owners[-1]) + 1
    ours, our_starts = _padded(boxes, owners, count)
    theirs, their_starts = _padded(others, their_owners, count)
    ours, theirs = ours[..., None], theirs[:, :, None]
    across, down = (ours[:2] < theirs[2:]) & (ours[2:] > theirs[:2])
    owner, our_row, their_row = np.unravel_index(np.flatnonzero(across & down), across.shape)
    return our_starts[owner] + our_row, their_starts[owner] + their_row


def _padded(boxes: Floats, owners: Indices, count: int) -> tuple[Floats, Indices]:
    """The boxes as [4, owners, most boxes], filled up with NaN, and where each owner's start."""
    starts = owners.searchsorted(np.arange(count))
    if count == 1:
        return boxes.T.copy()[:, None], starts
    rows = np.arange(len(owners)) - starts[owners]
    padded = np.full((4, count, rows.max() + 1), np.nan, np.float32)
    padded[:, owners, rows] = boxes.T
    return padded, starts


def _assign(finds: Indices, rows: Indices, gains: NDArray[Any], owners: Indices) -> Indices:
    """Which pairs have the largest sum of gains, and share no detection and no track."""
    if np.bincount(finds).max(initial=0) <= 1 and np.bincount(rows).max(initial=0) <= 1:
        return np.arange(len(gains))
    [sources] = np.bincount(owners).nonzero()
    problems, starts = sources.searchsorted(owners), owners.searchsorted(sources)

    def renumbered(indices: Indices) -> Indices:
        """From 0 in each source's problem, and with no gaps, since the solver's time is cubic."""
        ranks: Indices = (np.bincount(indices) > 0).cumsum()[indices]
        return ranks - np.minimum.reduceat(ranks, starts)[problems]

    finds, rows = renumbered(finds), renumbered(rows)
    side = max(finds.max(), rows.max()) + 1
    costs = np.zeros((len(starts), side, side))
    costs[problems, finds, rows] = -gains
    partners = np.array([lap.lapjv(own, return_cost=False)[0] for own in costs])
    return np.flatnonzero(partners[problems, finds] == rows)


def _note_sightings(tracks: _Tracks, classes: NDArray[np.int32], times: NDArray[Any]) -> None:
    tracks.classes[:], tracks.seen[:], tracks.is_shown[:] = classes, times, True
    tracks.trails[:, :-1] = tracks.trails[:, 1:]
    tracks.trails[:, -1] = tracks.states[motion.PLACE, :2]


def _spans(owners: Indices, count: int) -> list[slice]:
    """Where each of so many owners' rows lie, in a list that is sorted by owner."""
    starts = owners.searchsorted(np.arange(count + 1)).tolist()
    return [slice(start, end) for start, end in pairwise(starts)]


def _hand_back(updates: Sequence[Update], tracks: _Tracks, owners: Indices) -> None:
    if len(updates) > 1:
        order = owners.argsort(kind="stable")
        tracks, owners = tracks.only(order), owners[order]
    for (tracker, _, time), span in zip(updates, _spans(owners, len(updates)), strict=True):
        tracker.tracks, tracker.time = tracks.view(span), time


def _tracked_objects(
    updates: Sequence[Update], tracks: _Tracks, detections: Indices, owners: Indices
) -> list[Objects]:
    """Each update's share of those detections, with the ids, trails and boxes of their tracks."""
    far_corners = np.array([update.tracker.frame * 2 for update in updates], np.float32)
    corners = np.maximum(motion.expected_boxes(tracks.states), 0, order="C")
    boxes, trails = np.minimum(corners, far_corners[owners]), tracks.trails.T.copy()
    results, first, ids = [], 0, tracks.ids.copy()
    for (_, given, _), span in zip(updates, _spans(owners, len(updates)), strict=True):
        objects, first = given.only(detections[span] - first), first + len(given)
        # A box that holds one of these must stay around it.
        is_plain = objects.masks is None and objects.keypoints is None and objects.corners is None
        own_boxes = boxes[span] if is_plain else objects.boxes
        results.append(replace(objects, boxes=own_boxes, tracks=ids[span], trails=trails[span]))
    return results
