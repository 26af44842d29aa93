"""One file a model family: a frame in, `Objects` out."""

from collections.abc import Callable

from ..runtime.contract import Lane
from .blaze import Blaze
from .contract import Blueprint, Stage
from .detector import Detector
from .hands import Hands
from .pose import Pose

STAGES: dict[str, Callable[[Lane, Blueprint], Stage]] = {
    "detector": Detector,
    "blaze": Blaze,
    "hands": Hands,
    "pose": Pose,
}
