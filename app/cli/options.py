"""What several commands make of their common options."""

import os
from argparse import Namespace
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from ..catalog.model import Model
from ..catalog.resolve import DEFAULT_MODEL, Choice
from ..catalog.store import find
from ..errors import ViewfinderError
from ..runtime import open_backend
from ..runtime.contract import Backend
from .console import say

STANDARD_OUTPUT = Path("-")


def choice_of(options: Namespace) -> Choice:
    settings = dict(options.set)
    if options.score is not None:
        settings["score"] = options.score
    names = tuple(options.models or [DEFAULT_MODEL])
    return Choice(names, options.precision, options.weights, options.labels, settings)


def backend_of(options: Namespace) -> Backend:
    backend = open_backend(options.backend)
    say(f"Using {backend.target}" + (f", because {backend.reason}." if backend.reason else "."))
    return backend


def files_of(models: Sequence[Model]) -> list[Path]:
    """All that these models are read from, as far as it is on disk."""
    found = (
        find(file) for model in models for file in (*model.files.values(), model.labels) if file
    )
    return [*filter(None, found), *(path for model in models for path in model.cards)]


class Outputs:
    """Checks each file to be written before any work is done, and before any is touched."""

    def __init__(self, inputs: Iterable[Path]) -> None:
        self._inputs = list(inputs)
        self._claimed: dict[Path, str] = {}

    def claim(self, flag: str, path: Path | None, suffixes: Collection[str] = ()) -> None:
        if path is None or (path == STANDARD_OUTPUT and not suffixes):
            return
        if problem := self._problem(path, suffixes):
            raise ViewfinderError(f"{flag} {path} {problem}. Choose another name.")
        self._claimed[path.resolve()] = flag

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
