"""A card's [network] table: what its stage needs to know that the maker's file does not say."""

import math
from typing import NamedTuple

from ..importers import Request
from ..settings import Settings
from .table import Table

MAX_STRIDE = 4096


class Family(NamedTuple):
    """What a landmark stage needs of its two networks."""

    points: int
    outputs: frozenset[str]
    detector_keypoints: int
    objects: int  # how many are followed, unless a setting says otherwise


FAMILIES = {
    "hands": Family(21, frozenset({"points", "presence", "world", "handedness"}), 3, 2),
    "pose": Family(39, frozenset({"points", "presence", "world"}), 2, 1),
}
STAGES = "detector", "blaze", *FAMILIES
_OPTIONAL_OUTPUTS = "mask", "heatmap", "unused"


def default_settings(stage: str) -> Settings:
    """MediaPipe's own, for its stages."""
    if stage == "detector":
        return Settings()
    return Settings(0.5, 0.3, FAMILIES[stage].objects if stage in FAMILIES else None)


def read_network(table: Table, stage: str) -> tuple[Request, tuple[str, ...]]:
    """What to ask of the importer, and the names of a detector's keypoints."""
    request, keypoints = Request(), tuple[str, ...]()
    if stage != "detector" or "range" in table.rest:  # a wrong guess would silently find nothing
        ends = table.items("range", float)
        if len(ends) != 2 or not (math.isfinite(ends[1] - ends[0]) and ends[0] < ends[1]):
            raise table.error("range", "must be what black and white become, such as [-1, 1].")
        request = request._replace(range=(ends[0], ends[1]))
    if stage == "blaze":
        strides, anchors = table.items("strides", int), table.take("anchors", int, 2)
        if not strides or not all(0 < number <= MAX_STRIDE for number in (*strides, anchors)):
            raise table.error("strides", f"and anchors must be from 1 to {MAX_STRIDE}.")
        request = request._replace(strides=strides, anchors=anchors)
        keypoints = table.items("keypoints", str, ())
        table.finish("range, strides, anchors or keypoints")
    elif family := FAMILIES.get(stage):
        outputs = tuple(name.strip().lower() for name in table.items("outputs", str))
        if not family.outputs <= set(outputs) <= {*family.outputs, *_OPTIONAL_OUTPUTS}:
            needed, optional = ", ".join(sorted(family.outputs)), ", ".join(_OPTIONAL_OUTPUTS)
            raise table.error("outputs", f"must name {needed}, and may name {optional}.")
        request = request._replace(outputs=outputs, points=family.points)
        table.finish("range or outputs")
    table.finish("range")
    return request, keypoints
