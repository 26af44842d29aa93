"""Tracking beside two ByteTracks, all at their defaults. It needs `trackers` and supervision 0.26.

Exits 1 if a score is over a point below a peer's, or if 50 objects take over 0.5 ms.
"""

import sys
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
import supervision
import trackers

from tests.support import mot
from tests.support.data import EXTRA
from viewfinder import Objects
from viewfinder.analytics.tracking import Ids, Tracker, Update, follow_all
from viewfinder.graph.spec import ModelSpec

from .common import race

THRESHOLD, MOST_MS, BATCH = ModelSpec.score, 0.5, 16
Follow = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def ours(step: int) -> Follow:
    tracker, clock = Tracker(Ids(), (1920, 1080)), iter(range(0, 1 << 30, step))

    def follow(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        arrays = {"boxes": rows[:, :4], "scores": rows[:, 4], "classes": np.zeros(len(rows), "i4")}
        objects = Objects(model="", labels=("",), **arrays)
        found = tracker.follow(objects, next(clock) / mot.RATE, THRESHOLD)
        return found.boxes[found.tracks > 0], found.tracks[found.tracks > 0]

    return follow


def peer(update: Callable[[supervision.Detections], supervision.Detections]) -> Follow:
    def follow(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = update(supervision.Detections(rows[:, :4], confidence=rows[:, 4]))
        return found.xyxy[found.tracker_id >= 0], found.tracker_id[found.tracker_id >= 0]

    return follow


def contenders(step: int = 1) -> dict[str, Follow]:
    rate = mot.RATE / step
    return {
        "Viewfinder": ours(step),
        "trackers": peer(trackers.ByteTrackTracker(frame_rate=rate).update),
        "supervision": peer(supervision.ByteTrack(frame_rate=rate).update_with_detections),
    }


def is_accurate(sequence: str, step: int) -> bool:
    """With frames dropped, the mean over where the dropping starts, which sways IDF1 a lot."""
    truths, finds = (mot.frames(EXTRA / "tracking" / sequence / f) for f in ("gt.txt", "det.txt"))
    trials = defaultdict(list)
    for start in range(step):
        for name, follow in contenders(step).items():
            tracks = [follow(np.float32(rows)) for rows in finds[start::step]]
            trials[name].append(mot.mota_and_idf1(truths[start::step], tracks))
    scores = {name: np.mean(own, axis=0) for name, own in trials.items()}
    print(sequence, "with two frames in three dropped" * (step > 1))
    for name, (mota, idf1) in scores.items():
        print(f"  {name:12} MOTA {mota:.1f}  IDF1 {idf1:.1f}")
    return bool(np.all(scores["Viewfinder"] >= np.max(list(scores.values()), axis=0) - 1))


def follow_batch(video: np.ndarray, trackers: list[Tracker], number: int) -> None:
    rows, classes = video[number], np.zeros(video.shape[1], "i4")
    objects = Objects(model="", labels=("",), boxes=rows[:, :4], scores=rows[:, 4], classes=classes)
    follow_all([Update(tracker, objects, number / mot.RATE) for tracker in trackers], THRESHOLD)


def is_fast() -> bool:
    """Fifty that circle among each other, a tenth of them weak at any time."""
    random, turns = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 200, endpoint=False)
    angles = turns[:, None, None] + random.uniform(0, 7, (50, 1)) + [0, np.pi / 2]
    corners = (
        random.uniform(100, 1000, (50, 2)) + 80 * np.sin(angles) + random.normal(0, 1, (200, 50, 2))
    )
    scores = np.where(random.random((200, 50, 1)) < 0.1, 0.2, 0.9)
    video = np.float32(np.dstack([corners, corners + np.array([50, 120]), scores]))
    calls = {name: lambda call, f=follow: f(video[call]) for name, follow in contenders().items()}
    calls[f"{BATCH} at once"] = partial(
        follow_batch, video, [Tracker(Ids(), (1920, 1080)) for _ in range(BATCH)]
    )
    print("50 objects")
    for name, took in (times := race(calls, rounds=5, calls=len(video))).items():
        median, slowest = np.percentile(took, [50, 99])
        print(f"  {name:12} {median:.3f} ms median  {slowest:.3f} ms p99")
    return np.median(times["Viewfinder"]) < MOST_MS


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    met = [is_accurate(sequence, 1) for sequence in mot.SEQUENCES]
    for sequence in mot.SEQUENCES:
        is_accurate(sequence, 3)
    sys.exit(int(not (is_fast() and all(met))))
