"""A card's [network] for the tasks that give boxes."""

from collections.abc import Callable, Sequence

from ...core.labels import is_background
from ...core.settings import Settings
from ...core.table import Table
from ...importers import MAX_CLASSES, Request
from ..cards import INPUT_KEYS, read_input
from .layouts import LAYOUTS
from .options import Options


def read_network(table: Table, with_keypoints: bool = False) -> Request:
    layout = table.choice("layout", LAYOUTS) if "layout" in table.rest else ""
    request = read_input(table, needs_range=layout != "" and LAYOUTS[layout].needs_range)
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
    if options.layout and LAYOUTS[options.layout].is_numbered and not options.classes:
        options = options._replace(classes=len(labels()))
    elif options.layout == "boxes" and not options.background and (names := labels()):
        places = {"first": names[0], "last": names[-1]}
        if place := next((place for place, name in places.items() if is_background(name)), ""):
            options = options._replace(background=place, labelled=len(names))
    return request._replace(options=options)
