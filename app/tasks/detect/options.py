"""The options of the tasks that give boxes."""

from typing import NamedTuple


class Options(NamedTuple):
    """Every default is false, so that `any` tells whether a card has chosen something."""

    layout: str = ""  # of the outputs; empty for the one that the file shows
    normalised: bool = False  # whether boxes are in fractions of the input
    classes: int = 0
    transposed: bool = False  # whether the last two axes are the other way round
    background: str = ""  # which column of scores is no class: "first", "last" or "none"
    keypoints: tuple[str, ...] = ()
    xy_only: bool = False  # whether a keypoint has no visibility
    labelled: int = 0  # how many labels there are, where the outputs may not tell
