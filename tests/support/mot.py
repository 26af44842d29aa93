"""MOTChallenge's sequences, and their scores by motmetrics and TrackEval."""

import configparser
from functools import cache
from typing import NamedTuple

import numpy as np

from viewfinder import Objects
from viewfinder.analytics.tracking import Ids, Tracker
from viewfinder.core.boxes import overlaps
from viewfinder.graph.spec import ModelSpec

from .data import EXTRA

# The MOTA and IDF1 that the tracker must keep.
TUD = {"TUD-Campus": (59.6, 65.9), "TUD-Stadtmitte": (72.3, 79.2)}
MOT17 = "MOT17-02", "MOT17-04", "MOT17-09", "MOT17-10"
WEAKEST = 0.1  # the score down to which a detector hands its boxes to the tracker


class Clip(NamedTuple):
    """A sequence. Each frame is rows of left, top, right, bottom, score and id."""

    truths: list[np.ndarray]
    finds: list[np.ndarray]
    rate: float
    size: tuple[int, int]

    def thinned(self, step, start=0):
        return Clip(self.truths[start::step], self.finds[start::step], self.rate / step, self.size)


def _frames(table, numbers):
    rows = np.column_stack([table[:, 2:4], table[:, 2:4] + table[:, 4:6], table[:, [6, 1]]])
    return [np.float32(rows[table[:, 0] == number]) for number in numbers]


@cache
def tud(name):
    folder = EXTRA / "tracking" / name
    truth, found = (np.loadtxt(folder / file, delimiter=",") for file in ("gt.txt", "det.txt"))
    numbers = range(1, int(truth[:, 0].max()) + 1)
    return Clip(_frames(truth, numbers), _frames(found, numbers), 25, (640, 480))


@cache
def mot17(name):
    """The second half, since the detector was trained on the first. Only pedestrians are truths."""
    folder, parser = EXTRA / "mot17" / name, configparser.ConfigParser()
    parser.read(folder / "seqinfo.ini")
    keys = "seqLength", "frameRate", "imWidth", "imHeight"
    length, rate, width, height = (parser.getint("Sequence", key) for key in keys)
    truth, found = (np.loadtxt(folder / f"{file}.txt.gz", delimiter=",") for file in ("gt", "det"))
    truth = truth[(truth[:, 6] == 1) & (truth[:, 7] == 1)]
    numbers = range(length // 2 + 1, length + 1)
    return Clip(_frames(truth, numbers), _frames(found, numbers), rate, (width, height))


def objects(rows):
    """Of one class, from rows that start with a box and a score."""
    classes = np.zeros(len(rows), np.int32)
    return Objects(model="", labels=("",), boxes=rows[:, :4], scores=rows[:, 4], classes=classes)


def ours(step=1, rate=30, size=(1920, 1080)):
    """A tracker at its defaults, for every `step`th frame: from rows to the boxes with ids."""
    tracker, clock = Tracker(Ids(), size), iter(range(0, 1 << 30, step))

    def follow(rows):
        given = objects(rows[rows[:, 4] > WEAKEST])
        found = tracker.follow(given, next(clock) / rate, ModelSpec.score)
        return found.boxes[found.tracks > 0], found.tracks[found.tracks > 0]

    return follow


def tracked(clip):
    """Each frame's boxes and ids."""
    return [*map(ours(1, clip.rate, clip.size), clip.finds)]


def mota_and_idf1(truths, tracks):
    """In points. `tracks` are each frame's boxes and ids."""
    import motmetrics

    events = motmetrics.MOTAccumulator(auto_id=True)
    for truth, (boxes, ids) in zip(truths, tracks, strict=True):
        apart = 1 - overlaps(truth[:, :4], boxes)
        events.update(truth[:, 5].astype(int), ids, np.where(apart > 0.5, np.nan, apart))
    scores = motmetrics.metrics.create().compute(events, metrics=["mota", "idf1"])
    return 100 * scores.to_numpy()[0]


def hota(sequences):
    """In points, over all of these pairs of truths and tracks."""
    from trackeval.metrics import HOTA

    metric = HOTA()
    scores = {n: metric.eval_sequence(_for_trackeval(*pair)) for n, pair in enumerate(sequences)}
    return 100 * metric.combine_sequences(scores)["HOTA"].mean()


def _for_trackeval(truths, tracks):
    pairs = zip(truths, tracks, strict=True)
    data = {"similarity_scores": [overlaps(truth[:, :4], boxes) for truth, (boxes, _) in pairs]}
    sides = {"gt": [truth[:, 5] for truth in truths], "tracker": [ids for _, ids in tracks]}
    for side, frames in sides.items():
        known = np.unique(np.concatenate(frames))
        data[f"{side}_ids"] = [known.searchsorted(ids) for ids in frames]
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(known), sum(map(len, frames))
    return data
