"""Counts at lines beside supervision's on MOT17, and those of a street video at two rates.

It needs `supervision==0.26.1`. Exits 1 if, at every frame, ours are over 10% from the true tracks'
or further off than supervision's, or if the video's at 2 fps are over 20% from those at 10.
"""

import argparse
import sys
import warnings

import numpy as np
import supervision

from tests.support import data, mot
from tests.support.counting import LINES, our_counts, true_counts
from viewfinder import Pipeline

STREET_LINES = {
    **{f"x {x}": (x, 0, x, 1) for x in (0.3, 0.5, 0.7)},
    **{f"y {y}": (0, y, 1, y) for y in (0.45, 0.6)},
}


def supervisions(clip: mot.Clip, is_true: bool) -> np.ndarray:
    """Its line counter at our anchor, on the true tracks or on its own ByteTrack's."""
    ends = [[supervision.Point(*np.multiply(p, clip.size)) for p in one.points] for one in LINES]
    anchors = [supervision.Position.BOTTOM_CENTER]
    zones = [supervision.LineZone(start, end, triggering_anchors=anchors) for start, end in ends]
    tracker = supervision.ByteTrack(frame_rate=clip.rate)
    for rows in clip.truths if is_true else clip.finds:
        classes, ids = np.zeros(len(rows), int), rows[:, 5].astype(int)
        found = supervision.Detections(rows[:, :4], None, rows[:, 4], classes, ids)
        found = found if is_true else tracker.update_with_detections(found)
        for zone in zones:
            zone.trigger(found)
    return np.array([(zone.out_count, zone.in_count) for zone in zones])  # its `in` is our `out`


def holds_on_mot17() -> bool:
    clips = [*map(mot.mot17, mot.MOT17)]
    true = np.array([*map(true_counts, clips)])
    their_true = np.array([supervisions(clip, is_true=True) for clip in clips])
    print(f"True crossings: {true.sum()}, and {their_true.sum()} by supervision's counter")
    for step in 1, 6, 15:
        thinned = [clip.thinned(step) for clip in clips]
        ours = np.array([*map(our_counts, thinned)])
        theirs = np.array([supervisions(clip, is_true=False) for clip in thinned])
        # Supervision is held to whichever truth is nearer to it.
        ours_off, theirs_off = _off(ours, true), min(_off(theirs, true), _off(theirs, their_true))
        print(f"One frame in {step}, crossings and the sum of each count's error:")
        print(f"  Viewfinder  {ours.sum()}, {ours_off:.1%}")
        print(f"  supervision {theirs.sum()}, {theirs_off:.1%}")
        if step == 1:
            is_met = ours_off <= theirs_off and abs(ours.sum() / true.sum() - 1) <= 0.1
    return bool(is_met)


def _off(counts: np.ndarray, true: np.ndarray) -> float:
    return float(np.abs(counts - true).sum() / true.sum())


def holds_at_a_low_rate(video: str) -> bool:
    model = data.yolov4_tiny()
    with Pipeline(model, labels="coco.txt", classes="person", lines=STREET_LINES) as pipeline:
        fast, slow = ({r.number: r.counts for r in pipeline.run(video, stride=n)} for n in (1, 5))
    totals = [
        {name: count.in_count + count.out_count for name, count in counts[max(counts)].items()}
        for counts in (fast, slow)
    ]
    for name in STREET_LINES:
        print(f"The line {name}: {totals[0][name]} crossings; with stride 5, {totals[1][name]}")
    return all(abs(totals[1][name] / count - 1) <= 0.2 for name, count in totals[0].items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", nargs="?", help="vtest.avi, of Debian's opencv-doc")
    video = parser.parse_args().video
    warnings.simplefilter("ignore")
    sys.exit(int(not all([holds_on_mot17(), not video or holds_at_a_low_rate(video)])))
