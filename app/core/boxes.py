"""Arithmetic on arrays of boxes, each left, top, right and bottom."""

import numpy as np

from .frame import Floats

# From a centre and half sides to left, top, right and bottom.
TO_CORNERS = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-1, 0, 1, 0], [0, -1, 0, 1]])
FROM_CENTRED = TO_CORNERS * [[1], [1], [0.5], [0.5]]  # likewise, from a centre and whole sides


def overlaps(boxes: Floats, others: Floats) -> Floats:
    """The IoU of each of `boxes` with each of `others`."""
    return iou(boxes.T.copy()[:, :, None], others.T.copy()[:, None])


def iou(ours: Floats, theirs: Floats) -> Floats:
    """The IoU of boxes whose edges are the first axis. The other axes broadcast."""
    # With the edges first and contiguous, each call does both axes, and in NumPy's fast loops.
    width, height = np.maximum(
        np.minimum(ours[2:], theirs[2:]) - np.maximum(ours[:2], theirs[:2]), 0
    )
    shared, our_sides, their_sides = width * height, ours[2:] - ours[:2], theirs[2:] - theirs[:2]
    union = our_sides[0] * our_sides[1] + their_sides[0] * their_sides[1] - shared
    return np.asarray(shared / np.maximum(union, 1e-6))
