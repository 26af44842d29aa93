"""Keeping labels clear of each other, and from burying the picture."""

import math
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from ..core.frame import Floats
from ..core.geometry import Size

_MOST_COVERED = 0.1  # of the picture
_LEAST_SHOWN = 2  # however small the picture is
_FURTHEST = 1.5  # heights that a label may move down, and still seem to be its object's


def keep_clear(
    left: Floats, top: Floats, width: Floats, height: int, depths: Floats, picture: Size
) -> NDArray[np.bool_]:
    """Which labels to show. Each gives way to those before it, by moving down or by going.

    Modifies `top` in place. `depths` are the boxes' heights: none loses over half to its label.
    """
    is_abreast = left[:, None] < left + width
    is_near = is_abreast & is_abreast.T & (abs(top[:, None] - top) < (1 + _FURTHEST) * height)
    later, earlier = np.divmod(np.flatnonzero(is_near), len(top))
    is_pair = earlier < later
    rivals = defaultdict[int, list[int]](list)
    for label, rival in zip(later[is_pair].tolist(), earlier[is_pair].tolist(), strict=True):
        rivals[label].append(rival)

    tops: list[float] = top.tolist()
    slack = np.minimum(depths / 2, _FURTHEST * height)
    lowest: list[float] = np.minimum(top + slack, picture[1] - height).tolist()
    for label, own in rivals.items():
        place = tops[label]
        for taken in sorted([tops[rival] for rival in own]):
            if abs(place - taken) < height:
                place = taken + height
        tops[label] = place if place <= lowest[label] else math.inf
    top[:] = tops

    is_placed = top < math.inf
    is_within_share = (width * is_placed).cumsum() * height <= _MOST_COVERED * math.prod(picture)
    is_within_share[:_LEAST_SHOWN] = True
    return np.asarray(is_placed & is_within_share)
