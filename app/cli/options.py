"""What several commands make of their common options."""

from argparse import Namespace

from ..catalog.model import Model
from ..catalog.resolve import DEFAULT_MODEL, Choice
from ..runtime import open_backend
from ..runtime.contract import Backend
from .console import say


def choice_of(options: Namespace) -> Choice:
    settings = dict(options.set)
    if options.score is not None:
        settings["score"] = options.score
    if getattr(options, "track", False):
        settings["track"] = "true"
    names = tuple(options.models or [DEFAULT_MODEL])
    return Choice(names, options.precision, options.weights, options.labels, settings)


def networks_of(options: Namespace) -> list[Model]:
    return [part for model in choice_of(options).models() for part in model.parts]


def backend_of(options: Namespace) -> Backend:
    backend = open_backend(options.backend)
    say(f"Using {backend.target}" + (f", because {backend.reason}." if backend.reason else "."))
    return backend
