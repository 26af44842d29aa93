"""Label files: one name a line, in the order of the model's classes."""

import difflib
from collections.abc import Sequence
from pathlib import Path

from ..errors import ViewfinderError
from ..files import read_text


def read_labels(path: Path | None, class_count: int) -> tuple[str, ...]:
    if path is None:
        return tuple(map(str, range(class_count)))
    labels = tuple(label for line in read_text(path).split("\n") if (label := line.strip()))
    if len(labels) != class_count:
        raise ViewfinderError(
            f"{path} has {len(labels)} labels, blank lines aside, but the model has {class_count} "
            "classes. Pass --labels with the list that it was trained on, one name a line."
        )
    return labels


def class_ids(wanted: Sequence[str], labels: Sequence[str]) -> frozenset[int]:
    """The classes that these labels name, in any letter case."""
    folded = [label.casefold() for label in labels]
    for name in wanted:
        if name.casefold() not in folded:
            near = difflib.get_close_matches(name, labels) or [*labels[:8], "..."]
            raise ViewfinderError(f"classes: the model has no {name!r}. Try {', '.join(near)}")
    names = {name.casefold() for name in wanted}
    return frozenset(index for index, label in enumerate(folded) if label in names)
