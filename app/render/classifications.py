"""What classifiers say, as the words of labels: after an object's own, or as a frame's list."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter

from ..core.objects import Classification
from ..core.scene import Scene
from .labels import Plate
from .style import class_colour

_MAX_LETTERS = 28
_LEAST_SHOWN = 0.005  # a runner-up below this would read 0%
_PALE, _GREY = (0.95, 0.95, 0.95), (0.72, 0.74, 0.77)


def best_of_each(classifications: Sequence[Classification], scene: Scene) -> list[Plate]:
    """Each classifier's best class, to follow an object's label."""
    bests = (next(own) for _, own in groupby(classifications, attrgetter("model")))
    return [Plate(_short_name(one, scene), one.score, _PALE) for one in bests]


def frame_list(scene: Scene, room: int) -> list[Plate]:
    """Each classifier's best few classes. Runners-up are dropped to fit `room` lines."""
    models = [list(own) for _, own in groupby(scene.classifications, attrgetter("model"))]
    plates = []
    for best, *others in models:
        plates.append(Plate(_short_name(best, scene), best.score, class_colour(best.class_id)))
        plates += [
            Plate(_short_name(one, scene), one.score, _GREY)
            for one in others[: max(room // len(models) - 1, 0)]
            if one.score >= _LEAST_SHOWN
        ]
    return plates


def _short_name(one: Classification, scene: Scene) -> str:
    """The first of a label's synonyms, unless that alone could be another class."""
    name, own = _first_synonym(one.label), scene.objects.get(one.model)
    if not name or (own is not None and name in _ambiguous(own.labels)):
        name = one.label
    return name if len(name) <= _MAX_LETTERS else f"{name[: _MAX_LETTERS - 1].rstrip()}…"


def _first_synonym(label: str) -> str:
    return label.partition(", ")[0]


@lru_cache(maxsize=16)
def _ambiguous(labels: tuple[str, ...]) -> set[str]:
    return {name for name, count in Counter(map(_first_synonym, labels)).items() if count > 1}
