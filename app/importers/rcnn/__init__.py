"""What the importers of Mask R-CNN share. A checkpoint holds weights alone, and no graph."""

from collections.abc import Sequence
from typing import NamedTuple

from ...core.errors import ViewfinderError
from ...core.geometry import Size
from ...graph.conventions import STRIDES
from ..contract import MAX_SIDE

PROPOSALS, DETECTIONS = 1000, 100
CANDIDATES = 8192  # how many pairs of a proposal and a class reach NMS
ANCHOR_SIZES = 32, 64, 128, 256, 512
ANCHOR_RATIOS = 0.5, 1, 2
MAX_DETECTIONS = 500
_LEAST_SIDE = 2 * STRIDES[-1]


class Options(NamedTuple):
    """How a Mask R-CNN was trained and is run. An empty value means its maker's default."""

    anchor_sizes: tuple[float, ...] = ()
    anchor_ratios: tuple[float, ...] = ()
    short_side: int = 0
    epsilon: float | None = None
    proposals: int = 0
    objects: int = 0


def input_size(limit: Size, multiple: int) -> Size:
    if not all(_LEAST_SIDE <= side <= MAX_SIDE for side in limit):
        raise ViewfinderError(
            f"size is {limit[0]}x{limit[1]}, but Mask R-CNN takes sides from {_LEAST_SIDE} to "
            f"{MAX_SIDE:,}. Choose another."
        )
    return -(-limit[0] // multiple) * multiple, -(-limit[1] // multiple) * multiple


def counts(options: Options) -> tuple[int, int]:
    """The most proposals and the most detections that the networks are built for."""
    if options.objects > MAX_DETECTIONS:
        raise ViewfinderError(f"count is {options.objects:,}. Choose {MAX_DETECTIONS} or fewer.")
    return options.proposals or PROPOSALS, options.objects or DETECTIONS


def anchor_shapes(options: Options) -> tuple[Sequence[float], Sequence[float]]:
    """The anchors' size on each level, and the aspect ratios that all levels share."""
    return options.anchor_sizes or ANCHOR_SIZES, options.anchor_ratios or ANCHOR_RATIOS
