"""Which detection carries which track on, for a batch of sources at once.

The likeness of two boxes is their buffered IoU, as in C-BIoU (Yang et al., 2023), but the buffer is
the track's own uncertainty. So it is narrow at 30 fps, and wide after a gap or for a new track.
"""

from functools import partial
from typing import NamedTuple

import lap
import numpy as np
from numpy.typing import NDArray

from ..core.frame import Floats
from . import motion
from .motion import Doubles

Indices = NDArray[np.intp]

_BUFFER = 1.5  # standard deviations of a track's centre, on each side of both boxes
_LEAST_FIT, _LEAST_WEAK_FIT = 0.4, 0.7
_SCORE_RELIEF = 0.3  # times its score, taken off the fit that a strong detection needs
_CLASS_CHANGE = 0.4  # taken off the fit: a car may flicker to a truck, but not pass its id on
_TENTATIVE_SHARE = 0.7  # of its gain, for a track with no id: it may be a duplicate of one that has


class Detections(NamedTuple):
    """The objects of all sources, end to end."""

    corners: Floats  # [4, objects]
    places: Doubles  # likewise
    scores: Floats
    classes: NDArray[np.int32]
    is_strong: NDArray[np.bool_]
    counts: list[int]  # of each source


class Candidates(NamedTuple):
    """The tracks of all sources, end to end."""

    states: Doubles
    classes: Doubles
    has_id: NDArray[np.bool_]
    was_shown: NDArray[np.bool_]  # in the last frame
    counts: list[int]  # of each source


def match(found: Detections, tracks: Candidates) -> tuple[Indices, Indices]:
    """The detections that have a track, and those tracks. Each pair is of one source."""
    expected = tracks.states[motion.PLACE]
    growth = 2 * _BUFFER * np.sqrt(tracks.states[motion.PLACE_VARIANCE, :2])
    reach = (motion.corners(expected) + np.concatenate([-growth, growth])).astype(np.float32)
    sources, finds, rows = _touching(found.corners, found.counts, reach, tracks.counts)

    fits = _fits(found.places.take(finds, 1), expected.take(rows, 1), growth.take(rows, 1))
    fits -= _CLASS_CHANGE * (found.classes[finds] != tracks.classes[rows])
    scores, is_strong = found.scores[finds], found.is_strong[finds]
    fits -= np.where(is_strong, _LEAST_FIT - _SCORE_RELIEF * scores, _LEAST_WEAK_FIT)
    [pairs] = ((fits > 0) & (is_strong | (tracks.has_id & tracks.was_shown)[rows])).nonzero()
    # A wide buffer makes anything fit, so an uncertain track gives way to a certain one.
    vagueness = 1 + 0.25 * (growth[0] + growth[1]) / np.sqrt(motion.areas(expected))
    gains = fits * scores * (np.where(tracks.has_id, 1, _TENTATIVE_SHARE) / vagueness)[rows]
    return _assign(sources[pairs], finds[pairs], rows[pairs], gains[pairs])


def _fits(ours: Doubles, theirs: Doubles, growth: Doubles) -> Doubles:
    """The IoU of pairs of places whose sides have grown, times the square of their heights' ratio.

    Buffers hide a difference in size, and height tells the near from the far.
    """
    shorter, longer = np.minimum(ours[2:], theirs[2:]), np.maximum(ours[2:], theirs[2:])
    overlap = np.minimum(shorter, 0.5 * (shorter + longer) - abs(ours[:2] - theirs[:2])) + growth
    our_sides, their_sides = ours[2:] + growth, np.maximum(theirs[2:], 0) + growth
    shared = overlap[0] * overlap[1]
    union = our_sides[0] * our_sides[1] + their_sides[0] * their_sides[1] - shared
    heights = np.maximum(shorter[1], 1) / np.maximum(longer[1], 1)
    fits: Doubles = shared / union * np.square(heights)
    return fits


def _touching(
    corners: Floats, counts: list[int], others: Floats, their_counts: list[int]
) -> tuple[Indices, Indices, Indices]:
    """The source and both indices of each pair of a source's boxes that intersect, which few do."""
    ours, theirs = _padded(corners, counts)[..., None], _padded(others, their_counts)[:, :, None]
    across, down = (ours[:2] < theirs[2:]) & (ours[2:] > theirs[:2])
    [pairs] = (across & down).ravel().nonzero()
    sources, our_rows, their_rows = np.unravel_index(pairs, across.shape)
    if len(counts) == 1:
        return sources, our_rows, their_rows
    our_starts, their_starts = np.cumsum([[0, *counts], [0, *their_counts]], 1)
    return sources, our_starts[sources] + our_rows, their_starts[sources] + their_rows


def _padded(corners: Floats, counts: list[int]) -> Floats:
    """The corners as [4, sources, most boxes], filled up with NaN."""
    if len(counts) == 1:
        return corners[:, None]
    padded = np.full((4, len(counts), max(counts)), np.nan, np.float32)
    padded[:, np.arange(max(counts)) < np.array(counts)[:, None]] = corners
    return padded


def _assign(
    sources: Indices, finds: Indices, rows: Indices, gains: Doubles
) -> tuple[Indices, Indices]:
    """The pairs with the largest sum of gains that share no detection and no track."""
    is_chosen = np.bincount(finds)[finds] + np.bincount(rows)[rows] == 2
    # The solver's time is cubic, so it gets only the pairs that have rivals.
    [rivals] = (~is_chosen).nonzero()
    if len(rivals):
        solve = _solve_one if sources[0] == sources[-1] else partial(_solve_each, sources[rivals])
        is_chosen[rivals] = solve(_ranks(finds[rivals]), _ranks(rows[rivals]), gains[rivals])
    return finds[is_chosen], rows[is_chosen]


def _ranks(indices: Indices) -> Indices:
    """The indices renumbered from 0, with no gaps."""
    return np.bincount(indices).nonzero()[0].searchsorted(indices)


def _solve_one(finds: Indices, rows: Indices, gains: Doubles) -> NDArray[np.bool_]:
    """Whether each pair is in the best assignment."""
    costs = np.zeros((max(finds[-1], rows.max()) + 1,) * 2)
    costs[finds, rows] = -gains
    is_chosen: NDArray[np.bool_] = lap.lapjv(costs, return_cost=False)[0][finds] == rows
    return is_chosen


def _solve_each(
    sources: Indices, finds: Indices, rows: Indices, gains: Doubles
) -> NDArray[np.bool_]:
    """`_solve_one` for each source. Each gets the very matrix it has alone, so ties fall alike."""
    problems = _ranks(sources)
    starts = problems.searchsorted(np.arange(problems[-1] + 1))
    finds, rows = (
        finds - finds[starts][problems],
        rows - np.minimum.reduceat(rows, starts)[problems],
    )
    sides = (np.maximum.reduceat(np.maximum(finds, rows), starts) + 1).tolist()
    costs = np.zeros((len(sides), max(sides), max(sides)))
    costs[problems, finds, rows] = -gains
    partners = np.empty(costs.shape[:2], np.intp)
    for problem, side in enumerate(sides):
        partners[problem, :side] = lap.lapjv(costs[problem, :side, :side], return_cost=False)[0]
    is_chosen: NDArray[np.bool_] = partners[problems, finds] == rows
    return is_chosen
