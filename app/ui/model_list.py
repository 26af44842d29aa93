"""The picker's entries: models by task, presets apart, and what each would have to download."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..catalog.card import CARDS
from ..catalog.resolve import Choice, catalogue, members, saved_presets, summary
from ..catalog.store import availability
from ..core.errors import ViewfinderError
from ..tasks import TASKS

_OWN, _PRESETS = "Your models", "Presets"


class Entry(NamedTuple):
    name: str  # or a path
    group: str
    members: tuple[str, ...]
    summary: str
    files: str  # such as "on disk" or "36 MB"


def entries(own: Iterable[str]) -> dict[str, Entry]:
    """By name, in the order of the list. `own` are further names, such as paths."""
    listed = saved_presets() | catalogue()
    found = [Entry(name, _OWN, (name,), name, "") for name in own if name not in listed]
    found += [_listed(name, path) for name, path in listed.items()]
    groups = [_OWN, _PRESETS, *(task.title for task in TASKS.values())]
    return {entry.name: entry for entry in sorted(found, key=lambda one: groups.index(one.group))}


def _listed(name: str, path: Path) -> Entry:
    try:
        models = Choice((name,)).models()
    except (ViewfinderError, OSError) as error:  # a saved preset's file may have gone
        return Entry(name, _PRESETS, (name,), str(error), "damaged")
    group = TASKS[models[0].task or "detect"].title if path.parent == CARDS else _PRESETS
    files = availability(file for model in models for file in model.all_files)
    return Entry(name, group, members(name), summary(path), files)
