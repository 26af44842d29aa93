"""The files that a command is asked to write."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from ..catalog.model import Model
from ..catalog.store import find
from ..errors import ViewfinderError
from .console import say

STANDARD_OUTPUT = Path("-")


class Outputs:
    """Checks each file to be written before any work is done, and before any is touched."""

    def __init__(self, models: Sequence[Model], sources: Iterable[Path] = ()) -> None:
        self._inputs = list(sources)
        for model in models:
            labels = [model.labels] if isinstance(model.labels, Path) else []
            self._inputs += *filter(None, map(find, [*model.all_files, *labels])), *model.cards
        self._claimed: dict[Path, str] = {}
        self._changed_at: dict[Path, int | None] = {}

    def claim(self, flag: str, path: Path | None, suffixes: Collection[str] = ()) -> None:
        if path is None or (path == STANDARD_OUTPUT and not suffixes):
            return
        if problem := self._problem(path, suffixes):
            raise ViewfinderError(f"{flag} {path} {problem}. Choose another name.")
        self._claimed[path.resolve()], self._changed_at[path] = flag, _changed_at(path)

    def say_which_were_written(self) -> None:
        for path, before in self._changed_at.items():
            if _changed_at(path) != before:
                say(f"Wrote {path}")

    def _problem(self, path: Path, suffixes: Collection[str]) -> str | None:
        nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
        if nearest == path and any(map(path.samefile, self._inputs)):
            return "would overwrite an input"
        if path.is_dir():
            return "is a folder"
        if suffixes and path.suffix.lower() not in suffixes:
            return f"must end in {' or '.join(suffixes)}"
        if path.resolve() in self._claimed:
            return f"is also given to {self._claimed[path.resolve()]}"
        if not os.access(nearest, os.W_OK) or not (nearest == path or nearest.is_dir()):
            return f"cannot be written, because {nearest} is read-only or no folder"
        return None


def _changed_at(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.is_file() else None
