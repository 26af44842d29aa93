"""One file a model family: a frame in, `Objects` out."""

from collections.abc import Callable

from ..catalog.network import STAGES
from ..engines.built import BuiltModel
from ..runtime.contract import Stream
from .contract import Stage
from .detect.stage import Detector
from .mask_rcnn import MaskRcnn
from .mediapipe.blaze import Blaze
from .mediapipe.hands import Hands
from .mediapipe.pose import Pose
from .openpose.stage import OpenPose

_STAGES: dict[str, Callable[[Stream, BuiltModel], Stage]] = {
    "detector": Detector,
    "blaze": Blaze,
    "hands": Hands,
    "pose": Pose,
    "openpose": OpenPose,
    "mask-rcnn": MaskRcnn,
}


def can_batch(built: BuiltModel) -> bool:
    """Whether a model's stage can take several slots in one batch."""
    return built.model.stage == "detector" and built.spec.kind not in _STAGES


def make_stage(stream: Stream, built: BuiltModel) -> Stage:
    if built.model.stage not in STAGES:
        from .plugin import Custom  # which loads OpenCV

        return Custom(stream, built)
    # Some are known by their content, so they may come without a card to name their stage.
    kind = built.spec.kind
    return _STAGES[kind if kind in _STAGES else built.model.stage](stream, built)
