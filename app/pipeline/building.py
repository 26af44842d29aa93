"""Getting a model's network from the cache, or from a build process that can be cancelled."""

import json
import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from ..catalog.labels import class_ids
from ..catalog.model import Model
from ..catalog.network import FAMILIES
from ..child import Child
from ..errors import ViewfinderError
from ..files import cache_subfolder
from ..graph.description import Description
from ..progress import Progress
from ..runtime.contract import Backend, Target
from ..stages.contract import Blueprint
from .cache import Entry, Recipe, Stale

# Our own search path, so that the child is this very installation and never the working folder.
_WORKER = f"import sys; sys.path[:] = sys.argv[2:]; from {__package__}.worker import main; main()"


def build(
    model: Model, backend: Backend, precision: str, progress: Progress, refused: str = ""
) -> Blueprint:
    """`refused` is why the back end would not load a cached build, which forces new ones."""
    files, target = model.fetch(progress), backend.target
    detector = None
    if model.detector:
        detector = build(model.detector, backend, precision, progress, refused)
    batch = min(model.settings.count or 1, backend.max_batch) if detector else 1
    recipe = Recipe(model.importer, files, model.to_request(batch), precision)
    progress(f"Loading {model.name}", None)
    entry = Entry(recipe, target)
    description = None
    with suppress(Stale):
        description = None if refused else entry.read()
    if description is None:
        with _locked(entry.lock, progress):
            try:
                if refused:
                    raise Stale(refused)
                description = entry.read()  # another process may have built it meanwhile
            except Stale as reason:
                logging.getLogger(__name__).warning("Rebuilding %s: %s.", model.name, reason)
            description = description or _build_in_child(model, recipe, target, entry, progress)
    if detector and detector.description.points < FAMILIES[model.stage].detector_keypoints:
        raise ViewfinderError(f"The {detector.model.name} has too few keypoints. Check its file.")
    return Blueprint(
        model, entry.folder, description, _checked_labels(model, description), detector
    )


def _checked_labels(model: Model, description: Description) -> tuple[str, ...]:
    if description.kind == "raw":
        remedy = "Have `viewfinder inspect` draft a card for it, and run that."
        if model.cards:
            remedy = "Give its card's [network] a layout: `viewfinder inspect` may suggest one."
        raise ViewfinderError(f"{model.name} does not say what its outputs mean. {remedy}")
    if (description.kind in ("boxes", "openpose", "mask-rcnn")) != (model.stage == "detector"):
        raise ViewfinderError(f"{model.name} is an SSD. Leave stage and [network] out of its card.")
    if model.keypoints and len(set(model.keypoints)) != description.points:
        raise ViewfinderError(f"{model.name} has {description.points} keypoints. Name each once.")
    if description.kind == "landmarks" and len(set(description.size)) > 1:
        raise ViewfinderError(f"{model.name} does not take a square crop. Check its file.")
    labels = model.labels_for(description)
    class_ids(model.settings.classes or (), labels)
    return labels


@contextmanager
def _locked(path: Path, progress: Progress) -> Iterator[None]:
    cache_subfolder(path.parent)
    lock = filelock.FileLock(path, timeout=0.1)
    while not lock.is_locked:
        try:
            lock.acquire()
        except filelock.Timeout:
            progress("Waiting for another build to finish", None)
    try:
        yield
    finally:
        lock.release()


def _build_in_child(
    model: Model, recipe: Recipe, target: Target, entry: Entry, progress: Progress
) -> Description:
    activity, fraction, description = f"Reading {model.name}", None, None
    with entry.scratch() as scratch:
        places = {"folder": scratch, "timings": entry.timings}
        job = json.dumps({**vars(recipe), **places, "backend": target.backend}, default=str)
        with Child([sys.executable, "-c", _WORKER, job, *sys.path]) as child:
            for line in child.lines():
                news = json.loads(line) if line else {}
                if "error" in news:
                    raise ViewfinderError(news["error"])
                if "description" in news:
                    description = Description.from_text(news["description"])
                    _checked_labels(model, description)  # a slip should not cost a whole build
                    activity = _building(model.name, recipe.precision, target, entry)
                fraction = news.get("fraction", fraction)
                progress(activity, fraction)
            if (status := child.wait()) or description is None:
                cause = signal.strsignal(-status) if status < 0 else child.last_complaint()
                raise ViewfinderError(
                    f"The build of {model.name} stopped ({cause}). If memory is short, "
                    "close other programs or choose a smaller size."
                )
        entry.commit(scratch, description)
    return description


def _building(name: str, precision: str, target: Target, entry: Entry) -> str:
    if target.backend != "tensorrt":
        return f"Optimising {name} for this CPU"
    wait = "" if entry.timings.exists() else " (the first takes minutes)"
    return f"Building the {precision.upper()} engine of {name}{wait}"
