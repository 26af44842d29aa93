"""A result in the types of Roboflow's supervision, which is not a dependency."""

from itertools import accumulate
from typing import Any

import numpy as np

from ..core.errors import ViewfinderError
from ..core.scene import Scene


def to_detections(scene: Scene) -> Any:
    """supervision wants a column for all objects or for none, so gaps are filled in."""
    try:
        import supervision
    except ImportError:
        raise ViewfinderError("This needs supervision. Run: pip install supervision") from None

    found, models = list(scene), scene.objects.values()
    starts = accumulate((len(objects.labels) for objects in models), initial=0)
    first_class = dict(zip(scene.objects, starts, strict=False))
    detections = supervision.Detections(
        xyxy=np.array([one.box for one in found], np.float32).reshape(-1, 4),
        confidence=np.array([one.score for one in found], np.float32),
        class_id=np.array([first_class[one.model] + one.class_id for one in found], int),
        data={"class_name": np.array([one.label for one in found], str)},
    )
    if any(objects.tracks is not None for objects in models):
        detections.tracker_id = np.array([one.track or -1 for one in found], int)
    if any(one.mask for one in found):
        empty = np.zeros(scene.size[::-1], bool)
        detections.mask = np.array([one.mask.pixels() if one.mask else empty for one in found])
    if found and all(one.corners for one in found):
        detections["xyxyxyxy"] = np.array([one.corners for one in found], np.float32)
    return detections
