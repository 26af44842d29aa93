"""What a network is for. A task has its card's options, its decoding head and its stage."""

from ..graph.spec import ModelSpec
from . import classify, detect, mask_rcnn, obb, openpose, plugin, pose, segment, semantic
from .contract import Task
from .mediapipe import blaze, face_mesh, hands
from .mediapipe import pose as blazepose

_MODULES = (
    *(detect, segment, pose, obb, classify, semantic),
    *(blaze, hands, blazepose, face_mesh, openpose, mask_rcnn, plugin),
)
TASKS: dict[str, Task] = {module.TASK.name: module.TASK for module in _MODULES}


def task_of(name: str, spec: ModelSpec) -> Task:
    """The task that a card names, or else the one that the model's file has shown."""
    return TASKS[name] if name else next(t for t in TASKS.values() if t.kind == spec.kind)
