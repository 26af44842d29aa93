"""MOTChallenge's sequences, and their scores by motmetrics."""

import numpy as np

from .matching import iou

SEQUENCES = "TUD-Campus", "TUD-Stadtmitte"
RATE = 25


def frames(path):
    """For each frame, rows of left, top, right, bottom, score and id."""
    table = np.loadtxt(path, delimiter=",")
    rows = np.column_stack([table[:, 2:4], table[:, 2:4] + table[:, 4:6], table[:, [6, 1]]])
    return [rows[table[:, 0] == number] for number in range(1, int(table[:, 0].max()) + 1)]


def mota_and_idf1(truths, tracks):
    """In points. `tracks` are each frame's boxes and ids."""
    import motmetrics

    events = motmetrics.MOTAccumulator(auto_id=True)
    for truth, (boxes, ids) in zip(truths, tracks, strict=True):
        apart = np.reshape([1 - iou(row, boxes) for row in truth], (len(truth), len(boxes)))
        events.update(truth[:, 5].astype(int), ids, np.where(apart > 0.5, np.nan, apart))
    scores = motmetrics.metrics.create().compute(events, metrics=["mota", "idf1"])
    return 100 * scores.to_numpy()[0]
