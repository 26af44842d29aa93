"""A card's [network] for the tasks that give boxes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...core.labels import is_background
from ...core.settings import Settings
from ...core.table import Table
from ...importers import MAX_CLASSES, Request
from ..cards import INPUT_KEYS, read_input

LAYOUT_NAMES = (
    *("yolov5", "yolov8", "yolox", "end2end", "boxes"),
    *("detr", "detr-sigmoid", "labels-boxes-scores", "ultralytics-rtdetr", "yunet"),
)
_WITH_NO_USUAL_RANGE = "boxes", "detr", "detr-sigmoid"
_WITH_CLASS_NUMBERS = "end2end", "labels-boxes-scores", "ultralytics-rtdetr"


class Options(NamedTuple):
    layout: str = ""  # of the outputs; empty for the one that the file shows
    normalised: bool = False  # whether boxes are in fractions of the input
    classes: int = 0
    transposed: bool = False  # whether the last two axes are the other way round
    background: str = ""  # which column of scores is no class: "first", "last" or "none"
    keypoints: tuple[str, ...] = ()
    has_no_visibility: bool = False  # whether a keypoint is just x and y
    labelled: int = 0  # how many labels there are, where the outputs may not tell


def read_network(table: Table, with_keypoints: bool = False) -> Request:
    layout = table.choice("layout", LAYOUT_NAMES) if "layout" in table.rest else ""
    request = read_input(table, needs_range=layout in _WITH_NO_USUAL_RANGE)
    places = "first", "last", "none"
    options = Options(
        layout,
        normalised=table.take("normalised", bool, False),
        classes=table.take("classes", int, 0),
        transposed=table.take("transposed", bool, False),
        background=table.choice("background", places) if "background" in table.rest else "",
    )
    if not 0 <= options.classes <= MAX_CLASSES:
        raise table.error("classes", f"must be how many the model has, up to {MAX_CLASSES:,}.")
    keys = "layout, normalised, classes, transposed, background"
    if with_keypoints:
        keys += ", keypoints, visibility"
        options = options._replace(
            keypoints=table.items("keypoints", str, ()),
            has_no_visibility=not table.take("visibility", bool, True),
        )
    table.finish(f"{keys}, {INPUT_KEYS}")
    return request._replace(options=options, usual_range=(0, 1) if layout else None)


def with_labels(request: Request, _: Settings, labels: Callable[[], Sequence[str]]) -> Request:
    """Add what only the labels tell: how many classes there are, or which is the background."""
    options = Options(*request.options)
    if options.layout in _WITH_CLASS_NUMBERS and not options.classes:
        options = options._replace(classes=len(labels()))
    elif options.layout == "boxes" and not options.background and (names := labels()):
        places = {"first": names[0], "last": names[-1]}
        if place := next((place for place, name in places.items() if is_background(name)), ""):
            options = options._replace(background=place, labelled=len(names))
    return request._replace(options=options)
