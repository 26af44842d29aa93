"""One file a model family: a frame in, `Objects` out."""

from collections.abc import Callable

from ..runtime.contract import Lane
from .blaze import Blaze
from .contract import Blueprint, Stage
from .detector import Detector
from .hands import Hands
from .openpose import OpenPose
from .pose import Pose

_STAGES: dict[str, Callable[[Lane, Blueprint], Stage]] = {
    "detector": Detector,
    "blaze": Blaze,
    "hands": Hands,
    "pose": Pose,
}


def make_stage(lane: Lane, blueprint: Blueprint) -> Stage:
    # An OpenPose graph is known by its content, so it may come without a card to name its stage.
    is_openpose = blueprint.description.kind == "openpose"
    return (OpenPose if is_openpose else _STAGES[blueprint.model.stage])(lane, blueprint)
