"""How one maker's Mask R-CNN differs from another's, apart from its networks."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.frame import Floats
from ..core.geometry import Rect, Size

STRIDES = 4, 8, 16, 32, 64  # of the pyramid's levels. The last gives proposals, but no crops.


def level_sizes(size: Size) -> list[Size]:
    return [(-(-size[0] // stride), -(-size[1] // stride)) for stride in STRIDES]


class Fitting(NamedTuple):
    """How a frame is resized and padded into the network's input."""

    limit: Size
    short_side: int  # if not 0, a frame is enlarged only until its short side is this
    centred: bool  # and with its sides rounded; else at the top left, with its sides truncated
    padding: tuple[float, float, float]

    def place(self, frame: Size, tensor: Size) -> Rect:
        scale = min(limit / side for limit, side in zip(self.limit, frame, strict=True))
        if self.short_side:
            scale = min(scale, max(1, self.short_side / min(frame)))
        whole = round if self.centred else math.floor
        width, height = (max(1, whole(side * scale)) for side in frame)
        corner = ((tensor[0] - width) // 2, (tensor[1] - height) // 2) if self.centred else (0, 0)
        return Rect(*corner, width, height)


class Anchors(NamedTuple):
    """The anchors of one pyramid level."""

    first: tuple[tuple[float, ...], ...]  # the boxes of its top left cell
    step: Size  # pixels from cell to cell
    cells: Size

    @property
    def total(self) -> int:
        return len(self.first) * math.prod(self.cells)

    def boxes(self) -> Floats:
        """All of the level's anchor boxes as [n, 4], row by row and then cell by cell."""
        y, x = np.mgrid[: self.cells[1], : self.cells[0]]
        shifts = np.stack([x, y, x, y], axis=-1) * (self.step * 2)
        return np.reshape(shifts[:, :, None] + self.first, (-1, 4)).astype(np.float32)


class Sieve(NamedTuple):
    """The fixed parameters of box decoding and NMS, which no setting changes at run time."""

    groups: tuple[int, ...]  # rows in each. Boxes meet those of other groups only at the very end.
    depth: int  # how many of each group's best boxes reach NMS
    most: int  # how many boxes are kept in all
    least_side: float  # of a box, once it is clipped
    most_growth: float  # the logarithm of the most that a side is multiplied by


class Pooling(NamedTuple):
    """The parameters of RoIAlign, which crops a box out of the feature pyramid."""

    levels: tuple[Size, ...]
    scales: tuple[tuple[float, float], ...]  # cells a pixel, of each level
    third_from: float  # the square root of the least area on the third level; it doubles by level
    samples: int  # along each side of a bin, to be averaged
    corners: bool  # the outer samples lie on the box's edges, as in TensorFlow's crop and resize

    def spacing(self, side: int) -> tuple[float, float, float]:
        """The first sample and the step as parts of a box's side, and its least side in cells."""
        count = side * self.samples
        return (0, 1 / (count - 1), 0) if self.corners else (0.5 / count, 1 / count, 1)


class Conventions(NamedTuple):
    fitting: Fitting
    anchors: tuple[Anchors, ...]
    proposals: Sieve
    detections: Sieve
    pooling: Pooling
    proposals_in_frame: bool  # they are clipped to the frame, rather than to the padded input
    whole_pixels: bool  # a box names its first and last pixel, so results are whole numbers

    @classmethod
    def from_json(cls, fields: list[Any]) -> "Conventions":
        fitting, anchors, proposals, detections, pooling, *switches = as_tuples(fields)
        levels = tuple(Anchors(*level) for level in anchors)
        sieves = Sieve(*proposals), Sieve(*detections)
        return cls(Fitting(*fitting), levels, *sieves, Pooling(*pooling), *switches)


def as_tuples(value: Any) -> Any:
    """A value that has been through JSON, with its lists as the tuples that they were."""
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value
