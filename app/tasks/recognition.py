"""Telling a network's task and layout from its files, where those leave no doubt."""

import math

from ..graph.ancestry import Ancestry
from ..graph.spec import OPENPOSE_MAPS
from ..importers import BGR_BYTES, IMAGENET, Pixels, Request
from ..importers.contract import Imported, Output
from ..importers.faults import Refused
from . import TASKS
from .detect.grids import YUNET_OUTPUTS, yolox_strides
from .detect.layouts import LAYOUTS, tables_of
from .detect.options import Options

_WITH_BOXES = "detect", "segment", "pose", "obb"
_LANDMARK_SIZES = {21 * 3: "hands", 39 * 5: "pose", 468 * 3: "face-mesh"}


def recognise(imported: Imported, request: Request) -> tuple[Request, Pixels | None]:
    """The request with its task and layout filled in, and the pixels that go with those.

    The task stays empty where it is not known, and for a file of our own.
    """
    notes = imported.notes
    if request.task not in ("", "plugin", *_WITH_BOXES):
        return request, BGR_BYTES if request.task == "openpose" else None
    if (options := Options(*request.options)).layout:
        noted = notes.task if notes.task in _WITH_BOXES and not request.tensors else "detect"
        return request._replace(task=request.task or noted), LAYOUTS[options.layout].pixels
    if request.task == "plugin" and notes.task not in ("", "detect"):
        return request, None
    if notes.converted:
        return request, None
    if notes.task and notes.task not in TASKS and not request.tensors:
        raise Refused(
            f"This model is for the task {notes.task[:40]!r}, whose outputs Viewfinder cannot "
            "read. A plugin's stage can: see docs/plugins.md.",
            imported.summary,
        )
    if notes.task not in ("", *_WITH_BOXES) and not request.task:
        return request._replace(task=notes.task, options=()), None
    task, layout, pixels = _shown(imported)
    if not layout:
        return request, None
    return request._replace(
        task=request.task or task, options=options._replace(layout=layout)
    ), pixels


def resemblance(imported: Imported) -> str:
    """The task or the built-in card that a raw network's outputs suggest. It is only for advice."""
    shapes = [output.shape for output in imported.outputs]
    if len(shapes) > 1:
        sizes = {math.prod(shape) for shape in shapes}
        return next((card for size, card in _LANDMARK_SIZES.items() if {size, 1} <= sizes), "")
    if math.prod(shapes[0]) in shapes[0]:
        return "classify"
    if len(shapes[0]) == 4 and shapes[0][1] == OPENPOSE_MAPS:
        return "openpose"
    is_class_map = shapes[0][-2:] == imported.spec.size[::-1]
    return "semantic" if len(shapes[0]) == 4 or is_class_map else ""


def _shown(imported: Imported) -> tuple[str, str, Pixels | None]:
    """The task, the layout and the pixels of a network that gives boxes. Empty if unknown."""
    notes, ancestry = imported.notes, Ancestry(imported.model)
    outputs = {output.name: output for output in imported.outputs}
    if notes.maker == "ultralytics":
        has_prototypes = any(len(output.shape) == 4 for output in imported.outputs)
        task = notes.task or ("segment" if has_prototypes else "detect")
        return task, _of_ultralytics(imported, task), None
    if notes.maker == "huggingface" and outputs.keys() >= {"logits", "pred_boxes"}:
        surplus = outputs["logits"].shape[-1] - len(notes.labels)
        return "detect", {1: "detr", 0: "detr-sigmoid"}.get(surplus, ""), None
    if outputs.keys() == {"dets", "labels"} and outputs["dets"].shape[-1] == 4:  # RF-DETR
        return "detect", "detr-sigmoid" if len(outputs["labels"].shape) == 3 else "", IMAGENET
    takes_sizes = any(name.startswith("orig_target_sizes ") for name in imported.summary.inputs)
    if takes_sizes and outputs.keys() == {"labels", "boxes", "scores"}:  # RT-DETR, D-FINE, DEIM
        return "detect", "labels-boxes-scores", None
    if outputs.keys() == set(YUNET_OUTPUTS):
        return "pose", "yunet", BGR_BYTES
    if len(outputs) == 1 and _is_yolox(imported.outputs[0], imported, ancestry):
        return "detect", "yolox", BGR_BYTES
    return "", "", None


def _of_ultralytics(imported: Imported, task: str) -> str:
    notes, classes = imported.notes, len(imported.notes.labels)
    points, numbers = notes.keypoint_shape or (0, 0)
    depths = [output.shape[1] for output in imported.outputs if len(output.shape) == 4]
    extras = {"segment": sum(depths[:1]), "pose": points * numbers, "obb": 1}.get(task, 0)
    match [output.shape for output in tables_of(imported.outputs)]:
        case [(1, _, _)] if notes.is_detr:
            return "ultralytics-rtdetr"
        case [(1, rows, _)] if rows == 4 + classes + extras:
            return "yolov8"
        case [(1, _, columns)] if columns == 5 + classes + extras and not notes.task:
            return "yolov5"
        case [(1, _, columns)] if columns == 6 + extras:
            return "end2end"
    return ""


def _is_yolox(output: Output, imported: Imported, ancestry: Ancestry) -> bool:
    """Whether it has a row for each cell of YOLOX's grids, with offsets that are not decoded.

    A transposed YOLOv8 has as many rows, but its boxes have been through some arithmetic.
    """
    if len(output.shape) != 3 or output.shape[2] < 6:
        return False
    has_grids = bool(yolox_strides(imported.spec.size, output.shape[1]))
    return has_grids and ancestry.operators(output.tensor) == {"Conv", "Sigmoid"}
