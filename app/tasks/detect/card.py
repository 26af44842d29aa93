"""A card's [network] for the tasks that give boxes."""

from collections.abc import Callable, Sequence
from typing import Annotated

from pydantic import model_validator

from ...core.labels import is_background
from ...core.schema import must, one_of
from ...core.settings import Settings
from ...importers import MAX_CLASSES, Request
from ..cards import Input
from .layouts import LAYOUTS
from .options import Options

_CLASSES = must(
    f"be how many the model has, up to {MAX_CLASSES:,}", lambda n: 0 <= n <= MAX_CLASSES
)


class Boxes(Input):
    layout: Annotated[str, one_of(LAYOUTS)] = ""
    normalised: bool = False
    classes: Annotated[int, _CLASSES] = 0
    transposed: bool = False
    background: Annotated[str, one_of(("first", "last", "none"))] = ""

    @model_validator(mode="after")
    def _has_its_range(self) -> "Boxes":
        if self.layout and LAYOUTS[self.layout].needs_range and not self.range:
            # None is usual for it, so a guess would be wrong with no error.
            raise ValueError("lacks a range. Add what black and white become, such as [0, 1].")
        return self

    def options(self) -> Options:
        return Options(self.layout, self.normalised, self.classes, self.transposed, self.background)

    def request(self) -> Request:
        usual_range = (0, 1) if self.layout else None
        return super().request()._replace(options=self.options(), usual_range=usual_range)


class Keypoints(Boxes):
    keypoints: list[str] = []
    visibility: bool = True

    def options(self) -> Options:
        options = super().options()
        return options._replace(keypoints=tuple(self.keypoints), xy_only=not self.visibility)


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
