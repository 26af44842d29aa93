"""What a model's files say of it besides its graph."""

from collections.abc import Iterable
from typing import NamedTuple

from ..core.geometry import Size
from ..graph.spec import ModelSpec
from . import Pixels


class Notes(NamedTuple):
    maker: str = ""  # "ultralytics", "huggingface", "rf-detr" or "viewfinder"
    task: str = ""
    labels: tuple[str, ...] = ()
    size: Size | None = None
    pixels: Pixels | None = None
    resize: str = ""  # as in `ModelSpec`
    crop: float = 0.0  # of a classifier, as in `ModelSpec`
    crops_stretched: bool = False
    is_multi_label: bool = False  # whether a classifier's classes do not exclude each other
    is_detr: bool = False
    has_either_unit: bool = False  # whether boxes may be in pixels or in fractions of the input
    keypoint_shape: tuple[int, int] | None = None  # how many there are, and the numbers of each
    keypoint_names: tuple[str, ...] = ()
    overlap: float | None = None  # of the file's own suppression, which has been cut off
    has_corners: bool = False  # whether that took boxes so, whatever the layout usually has
    by_class: bool = True  # whether in that only a box of its own class suppressed another
    converted: ModelSpec | None = None  # of the model that `viewfinder convert` made this from


def as_labels(names: Iterable[object]) -> tuple[str, ...]:
    """Each name on one line, and a number in place of an empty one."""
    return tuple(" ".join(str(name).split()) or str(index) for index, name in enumerate(names))
