"""A card's [network] table: what its stage needs to know that the maker's file does not say."""

import math
from typing import NamedTuple

from ..importers import LAYOUTS, Request
from ..settings import Settings
from .table import Table

MAX_STRIDE = 4096
MAX_CLASSES = 100_000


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


def read_network(table: Table, importer: str, stage: str) -> tuple[Request, tuple[str, ...]]:
    """What to ask of the importer, and the names of a detector's keypoints."""
    request, keypoints = Request(), tuple[str, ...]()
    if stage == "detector":
        request = _read_detector(table, can_name_tensors=importer != "tflite")
    # Where no range is usual, a wrong guess would silently find nothing.
    if stage != "detector" or request.layout == "boxes" or "range" in table.rest:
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
    else:
        table.finish("layout, normalised, classes, range, order, mean, std or tensors")
    return request, keypoints


def _read_detector(table: Table, can_name_tensors: bool) -> Request:
    request = Request(
        layout=table.choice("layout", LAYOUTS) if "layout" in table.rest else "",
        normalised=table.take("normalised", bool, False),
        classes=table.take("classes", int, 0),
        order=table.choice("order", ("rgb", "bgr")) if "order" in table.rest else "",
        mean=table.items("mean", float, ()),
        std=table.items("std", float, ()),
        tensors=table.items("tensors", str, ()),
    )
    if len(request.mean) not in (0, 3) or not all(map(math.isfinite, request.mean)):
        raise table.error("mean", "must be three numbers, one for each channel.")
    if len(request.std) not in (0, 3) or not all(0 < value < math.inf for value in request.std):
        raise table.error("std", "must be three numbers above 0, one for each channel.")
    if not 0 <= request.classes <= MAX_CLASSES:
        raise table.error("classes", f"must be how many the model has, up to {MAX_CLASSES:,}.")
    if request.tensors and not can_name_tensors:
        raise table.error("tensors", "is for ONNX files and frozen graphs. Leave it out.")
    return request
