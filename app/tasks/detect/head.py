"""A detector's head: any layout's rows, brought to `boxes` in pixels and `scores`."""

from dataclasses import replace

import numpy as np

from ...core.boxes import FROM_CENTRED
from ...graph.spec import ModelSpec
from ...importers.faults import Misfit
from ..contract import Raw, misfit
from .layouts import LAYOUTS
from .options import Options
from .rows import Rows, WrongShapes

_TRANSPOSED = {"yolov5": "yolov8", "yolov8": "yolov5"}
_LEAST_IN_PIXELS = 16
_DUPLICATES = 0.7  # the overlap for rows that look final, but have not been through any selection


def head(raw: Raw) -> ModelSpec:
    rows, spec = read_rows(raw)
    add_outputs(raw, rows, corners_of(raw, rows))
    return spec


def read_rows(raw: Raw, extras: int = 0) -> tuple[Rows, ModelSpec]:
    """The network's rows, and its spec as a detector."""
    options = Options(*raw.request.options)
    if not options.layout:
        raise Misfit("nothing says how its outputs are laid out, so [network] needs a layout")
    layout = LAYOUTS[options.layout]
    try:
        rows = layout.read(raw, extras)
        if extras and not rows.extras:
            raise WrongShapes
    except WrongShapes:
        more = f", with {extras} more numbers a box" if extras else ""
        raise misfit(raw.outputs, f"{options.layout} is {layout.shapes}{more}") from None
    _check_classes(raw, rows, options)
    if raw.notes.has_corners:
        rows = rows._replace(is_centred=False)
    if raw.notes.has_either_unit and not (options.normalised or rows.is_normalised):
        rows = rows._replace(boxes=_in_pixels(raw, rows))
    classes = rows.classes + int(rows.has_catch_all)
    spec = replace(raw.spec, kind="boxes", class_count=classes, has_catch_all=rows.has_catch_all)
    spec = replace(spec, **layout.rules)
    if raw.notes.overlap is not None:
        spec = replace(spec, overlap=raw.notes.overlap, by_class=raw.notes.by_class)
    elif options.layout == "end2end" and not (raw.notes.maker or raw.ancestry.last("TopK")):
        spec = replace(spec, overlap=_DUPLICATES)
    return rows._replace(classes=classes), spec


def _check_classes(raw: Raw, rows: Rows, options: Options) -> None:
    layout, named = options.layout, 0 if raw.request.tensors else len(raw.notes.labels)
    if options.classes not in (0, rows.classes):
        raise Misfit(f"as {layout} it has {rows.classes:,} classes, not {options.classes:,}")
    if named not in (0, rows.classes) and not options.background:
        if raw.notes.task not in ("", raw.request.task) and raw.request.task != "plugin":
            raise Misfit(f"it is for the task {raw.notes.task[:40]!r}")
        raise Misfit(f"it names {named:,} classes, but as {layout} it has {rows.classes:,}")
    if layout in _TRANSPOSED and rows.classes > rows.length and not (options.classes or named):
        raise Misfit(
            f"as {layout} it has {rows.length:,} boxes of {rows.classes:,} classes. Try "
            f"{_TRANSPOSED[layout]} or transposed = true, or if that is right, give classes in "
            "[network]"
        )


def _in_pixels(raw: Raw, rows: Rows) -> str:
    """Boxes whose unit only their values tell: among so many, one in pixels is always large."""
    graph = raw.graph
    largest = graph.reduce("ReduceMax", graph.reduce("ReduceMax", rows.boxes, axis=2), axis=1)
    are_fractions = graph.clip(graph.plus(graph.node("Neg", largest), _LEAST_IN_PIXELS), 0, 1)
    factors = graph.plus(graph.times(are_fractions, np.subtract([[raw.spec.size * 2]], 1)), 1)
    return graph.node("Mul", rows.boxes, factors)


def pixels_per_unit(raw: Raw, rows: Rows) -> tuple[int, int]:
    is_normalised = rows.is_normalised or Options(*raw.request.options).normalised
    return raw.spec.size if is_normalised else (1, 1)


def corners_of(raw: Raw, rows: Rows) -> str:
    """The boxes as left, top, right and bottom, in the input's pixels."""
    matrix = (FROM_CENTRED if rows.is_centred else np.eye(4)) * (pixels_per_unit(raw, rows) * 2)
    if np.array_equal(matrix, np.eye(4)):
        return rows.boxes
    return raw.graph.node("MatMul", rows.boxes, raw.graph.constant(matrix))


def add_outputs(raw: Raw, rows: Rows, corners: str) -> None:
    raw.graph.output("boxes", [1, rows.length, 4], corners)
    raw.graph.output("scores", [1, rows.length, rows.classes], rows.scores)
