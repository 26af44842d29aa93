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
    """The classes that these labels name in any letter case, or else that these numbers do."""
    ids: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        ids.setdefault(label.casefold(), []).append(index)
    ids = {str(index): [index] for index in range(len(labels))} | ids
    for name in wanted:
        if name.casefold() not in ids:
            near = difflib.get_close_matches(name, labels) or [*labels[:8], "..."]
            raise ViewfinderError(f"classes: the model has no {name!r}. Try {', '.join(near)}")
    return frozenset(index for name in wanted for index in ids[name.casefold()])
