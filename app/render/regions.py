"""A semantic segmenter's classes, which have no box, and carry their labels on their masks."""

import numpy as np
from numpy.typing import NDArray

from ..core.mask import Mask

_SAMPLES = 32  # along each side of a grid


def point_inside(mask: Mask) -> tuple[float, float]:
    """A point of the frame deep inside the mask. The centre of its box may be on another class."""
    down, across = (max(side // _SAMPLES, 1) for side in mask.grid.shape)
    inside = mask.grid[::down, ::across] > 127
    if not inside.any():  # it is thin enough to pass between the samples
        y, x = divmod(int(mask.grid.argmax()), mask.grid.shape[1])
        return mask.to_frame(x + 0.5, y + 0.5)
    depth = 0
    while (eroded := _eroded(inside)).any():
        inside, depth = eroded, depth + 1
    rows, columns = np.nonzero(inside)
    nearest = np.hypot(rows - rows.mean(), columns - columns.mean()).argmin()
    x, y = int(columns[nearest]) + depth, int(rows[nearest]) + depth
    return mask.to_frame(x * across + 0.5, y * down + 0.5)


def _eroded(inside: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The cells whose eight neighbours are inside too, in a grid without the outermost cells."""
    inside = inside[:-2] & inside[1:-1] & inside[2:]
    return inside[:, :-2] & inside[:, 1:-1] & inside[:, 2:]
