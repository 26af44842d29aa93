"""Which classes of which models a list of names to redact stands for."""

import difflib
from collections.abc import Collection, Sequence

from ..catalog.model import Model
from ..core.errors import ViewfinderError
from ..core.files import some
from ..engines.built import BuiltModel
from ..tasks import TASKS


def finders(models: Sequence[BuiltModel]) -> list[BuiltModel]:
    """Those that say where an object is, as a classifier does not."""
    return [built for built in models if built.task is not TASKS["classify"]]


def redacted_classes(
    models: Sequence[BuiltModel], names: Collection[str]
) -> dict[str, frozenset[int]]:
    """The class ids of each model that has any of these labels, in any letter case."""
    wanted, models = {name.casefold() for name in names}, finders(models)
    labels = [*dict.fromkeys(label for built in models for label in built.labels)]
    if missing := sorted(wanted - {label.casefold() for label in labels}):
        known = some(difflib.get_close_matches(missing[0], labels) or labels, 8)
        raise ViewfinderError(
            f"No model finds {missing[0]!r}, so it cannot be redacted. Run one that does as well"
            + (f", or redact one of {known}." if known else ".")
        )
    classes = {}
    for built in models:
        if ids := [n for n, label in enumerate(built.labels) if label.casefold() in wanted]:
            refuse_count(built.model)
            classes[built.name] = frozenset(ids)
    return classes


def refuse_count(model: Model) -> None:
    """Of a model whose objects are to be hidden. A landmark model's detector finds the rest."""
    if model.settings.count and not model.detector:
        raise ViewfinderError(
            f"{model.name} reports only its best {model.settings.count}, so redaction "
            "would miss the others. Leave its setting count out."
        )
