"""How far two detectors agree."""

import numpy as np


def rows(result):
    """Left, top, right, bottom, score and class of each object."""
    return np.reshape([[*found.box, found.score, found.class_id] for found in result], (-1, 6))


def iou(box, boxes):
    sides = np.minimum(box[2:4], boxes[:, 2:4]) - np.maximum(box[:2], boxes[:, :2])
    shared = sides.clip(0).prod(1)
    areas = np.prod(box[2:4] - box[:2]) + (boxes[:, 2:4] - boxes[:, :2]).prod(1)
    return shared / (areas - shared)


def matched(frames, others, threshold=0.25):
    """Of the boxes 0.05 clear of the threshold: the share with a twin at IoU 0.9, and how many."""
    hits = [
        (iou(row, other[other[:, 5] == row[5]]) >= 0.9).any()
        for found, other in zip(frames, others, strict=True)
        for row in found[found[:, 4] >= threshold + 0.05]
    ]
    return float(np.mean(hits)), len(hits)


def assert_agree(ours, theirs, at_least, least_share=0.95):
    for one, other in (ours, theirs), (theirs, ours):
        share, count = matched(one, other)
        print(f"{share:.2%} of {count} boxes have a twin")
        assert count >= at_least
        assert share >= least_share


def relative_error(ours, theirs):
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
