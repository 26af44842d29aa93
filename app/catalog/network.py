"""A card's [network] table: what its stage needs to know that the maker's file does not say."""

import math
from typing import NamedTuple

from ..core.settings import Settings
from ..core.table import Table
from ..graph.conventions import STRIDES
from ..importers import FORMATS, LAYOUTS, MASK_RCNNS, MAX_CLASSES, Request

MAX_STRIDE = 4096
MAX_RATIOS = 16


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
OF_MEDIAPIPE = "blaze", *FAMILIES
STAGES = "detector", *OF_MEDIAPIPE
_OPTIONAL_OUTPUTS = "mask", "heatmap", "unused"


def default_settings(importer: str, stage: str = "detector") -> Settings:
    """The settings that a model's maker uses, which its files do not hold."""
    if stage not in OF_MEDIAPIPE:
        return Settings(FORMATS[importer].score)
    return Settings(0.5, 0.3, FAMILIES[stage].objects if stage in FAMILIES else None)


def read_network(table: Table, importer: str, stage: str) -> tuple[Request, tuple[str, ...]]:
    """What to ask of the importer, and the names of a detector's keypoints."""
    if importer in MASK_RCNNS:
        return _read_mask_rcnn(table), ()
    request, keypoints = Request(), tuple[str, ...]()
    if stage not in OF_MEDIAPIPE:
        request = _read_detector(table, can_name_tensors=importer != "tflite")
    # Where no range is usual, a wrong guess would silently find nothing.
    if stage in OF_MEDIAPIPE or request.layout == "boxes" or "range" in table.rest:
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
    request = _read_statistics(table)._replace(
        layout=table.choice("layout", LAYOUTS) if "layout" in table.rest else "",
        normalised=table.take("normalised", bool, False),
        classes=table.take("classes", int, 0),
        order=table.choice("order", ("rgb", "bgr")) if "order" in table.rest else "",
        tensors=table.items("tensors", str, ()),
    )
    if not 0 <= request.classes <= MAX_CLASSES:
        raise table.error("classes", f"must be how many the model has, up to {MAX_CLASSES:,}.")
    if request.tensors and not can_name_tensors:
        raise table.error("tensors", "is for ONNX files and frozen graphs. Leave it out.")
    return request


def _read_mask_rcnn(table: Table) -> Request:
    request = _read_statistics(table)._replace(
        anchor_sizes=table.items("anchor_sizes", float, ()),
        anchor_ratios=table.items("anchor_ratios", float, ()),
        short_side=table.take("short_side", int, 0),
        epsilon=table.take("epsilon", float) if "epsilon" in table.rest else None,
    )
    table.finish("anchor_sizes, anchor_ratios, short_side, mean, std or epsilon")
    sizes, ratios = request.anchor_sizes, request.anchor_ratios
    if len(sizes) not in (0, len(STRIDES)) or not all(1 <= size <= MAX_STRIDE for size in sizes):
        raise table.error("anchor_sizes", f"must be five, one a level, from 1 to {MAX_STRIDE}.")
    if len(ratios) > MAX_RATIOS or not all(0.01 <= ratio <= 100 for ratio in ratios):
        raise table.error("anchor_ratios", f"must be {MAX_RATIOS} at most, from 0.01 to 100.")
    if not 0 <= request.short_side <= MAX_STRIDE:
        raise table.error("short_side", f"must be a number of pixels, up to {MAX_STRIDE}.")
    if not 0 <= (request.epsilon or 0) <= 1:
        raise table.error("epsilon", "must be from 0 to 1, such as 1e-5.")
    if min(request.mean, default=0) < 0:
        raise table.error("mean", "must not be negative.")
    return request


def _read_statistics(table: Table) -> Request:
    mean, std = table.items("mean", float, ()), table.items("std", float, ())
    if len(mean) not in (0, 3) or not all(map(math.isfinite, mean)):
        raise table.error("mean", "must be three numbers, one for each channel.")
    if len(std) not in (0, 3) or not all(0 < value < math.inf for value in std):
        raise table.error("std", "must be three numbers above 0, one for each channel.")
    return Request(mean=mean, std=std)
