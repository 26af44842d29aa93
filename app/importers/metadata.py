"""What exporters note inside a model's file: Ultralytics, YOLOv5, RF-DETR and our own `convert`."""

import ast
import json
from collections.abc import Mapping
from typing import Any

from ..graph.spec import ModelSpec
from . import MAX_CLASSES, Pixels
from .faults import Damaged
from .notes import Notes, as_labels

MAX_CHARACTERS = 1 << 18  # of one entry


def read_metadata(metadata: Mapping[str, str]) -> Notes:
    if "viewfinder" in metadata:
        own = ModelSpec.from_text(_entry(metadata, "viewfinder"))
        black, white = float(own.shift), float(own.shift) + 255 * float(own.scale)
        labels = tuple(_entry(metadata, "labels").splitlines())
        return Notes("viewfinder", labels=labels, pixels=Pixels((black, white)), converted=own)
    if "rfdetr_inference" in metadata:
        return _of_rf_detr(json.loads(_entry(metadata, "rfdetr_inference")))
    if "names" not in metadata or not metadata.keys() & {"stride", "task"}:
        return Notes()
    # Old files name no head. Their description goes on to the path of the training data.
    architecture = metadata.get("head") or metadata.get("description", "").partition(" model")[0]
    names = _literal(metadata, "names")  # a list in old files, else a dict
    height, width = map(int, _literal(metadata, "imgsz", (0, 0)))
    points, numbers = map(int, _literal(metadata, "kpt_shape") or (0, 0))
    names_by_class = {tuple(own) for own in (_literal(metadata, "kpt_names") or {}).values()}
    return Notes(
        maker="ultralytics",
        task=metadata.get("task", ""),  # which the YOLOv5 repository does not state
        labels=as_labels(names[index] for index in range(len(names))),
        size=(width, height) if width else None,
        resize="pillow-bilinear" if metadata.get("task") == "classify" else "",
        crop=1.0,
        is_detr="detr" in architecture.lower(),
        keypoint_shape=(points, numbers) if points else None,
        keypoint_names=as_labels(*names_by_class) if len(names_by_class) == 1 else (),
    )


def _of_rf_detr(own: dict[str, Any]) -> Notes:
    names, columns = own["class_id_to_name"], min(int(own["num_classes"]), MAX_CLASSES) + 1
    mean, std = (tuple(map(float, own[key])) for key in ("means", "stds"))
    return Notes(
        maker="rf-detr",
        labels=as_labels(names.get(str(index), "???") for index in range(columns)),
        pixels=Pixels(mean=mean, std=std),
        resize="pillow-bilinear" if own.get("resize_antialias") else "",
    )


def _entry(metadata: Mapping[str, str], key: str) -> str:
    if len(text := metadata.get(key, "")) > MAX_CHARACTERS:
        raise Damaged(f"its {key} are over the limit of {MAX_CHARACTERS:,} characters")
    return text


def _literal(metadata: Mapping[str, str], key: str, default: object = None) -> Any:
    """Parse a metadata entry that an exporter wrote with Python's `str`. It is never run."""
    if key not in metadata:
        return default
    try:
        return ast.literal_eval(_entry(metadata, key))
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        raise Damaged(f"the {key} in its metadata cannot be read") from None
