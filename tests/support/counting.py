"""Counting on given tracks, and MOT17's counts from ours and from the true ones."""

import numpy as np

from viewfinder import Objects
from viewfinder.analytics.counting import PlaceCounter
from viewfinder.analytics.tracking import Ids, Tracker
from viewfinder.core.frame import Frame
from viewfinder.core.places import line
from viewfinder.graph.spec import ModelSpec

from . import mot

LINES = (
    *(line(f"x {x}", [x, 0, x, 1]) for x in (0.2, 0.35, 0.5, 0.65, 0.8)),
    *(line(f"y {y}", [0, y, 1, y]) for y in (0.4, 0.6, 0.8)),
)


def frame(number, rate, size, **fields):
    return Frame((), "gray", size, number=number, time=number / rate, **fields)


def with_ids(boxes, ids):
    boxes = np.float32(boxes).reshape(-1, 4)
    trails = ((boxes[:, :2] + boxes[:, 2:]) / 2)[:, None]
    scores, classes = np.ones(len(boxes), np.float32), np.zeros(len(boxes), np.int32)
    fields = {"scores": scores, "classes": classes, "tracks": np.int32(ids), "trails": trails}
    return Objects(model="", labels=("person",), boxes=boxes, **fields)


def totals(counter):
    """Each line's ins and outs."""
    return np.array([(count.in_count, count.out_count) for count in counter.counts.values()])


def true_counts(clip, lines=LINES):
    counter, ids = PlaceCounter(), {int(n) for rows in clip.truths for n in rows[:, 5]}
    for number, rows in enumerate(clip.truths):
        found = with_ids(rows[:, :4], rows[:, 5])
        counter.update(lines, frame(number, clip.rate, clip.size), [found], lambda: ids)
    return totals(counter)


def our_counts(clip, lines=LINES):
    counter, tracker = PlaceCounter(), Tracker(Ids(), clip.size)
    for number, rows in enumerate(clip.finds):
        given = mot.objects(rows[rows[:, 4] > mot.WEAKEST])
        found = tracker.follow(given, number / clip.rate, ModelSpec.score)
        counter.update(lines, frame(number, clip.rate, clip.size), [found], tracker.alive)
    return totals(counter)
