"""Turning the options that commands share into models, a configuration and a pipeline."""

from argparse import Namespace
from dataclasses import replace
from itertools import starmap

from ..catalog.model import Model
from ..catalog.resolve import DEFAULT_MODEL, Choice
from ..core.errors import ViewfinderError
from ..core.places import Places, line, together, zone
from ..pipeline.config import Config
from ..pipeline.pipeline import Pipeline
from ..render.style import Style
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


def config_of(options: Namespace) -> Config:
    precisions = getattr(options, "precisions", None) or [options.precision]
    if options.calibrate is not None and "int8" not in precisions:
        raise ViewfinderError("--calibrate is for INT8. Add --precision int8, or leave it out.")
    decoder = getattr(options, "decoder", "auto")
    redact = tuple(name for names in getattr(options, "redact", ()) for name in names)
    where = options.backend, options.device
    return Config(
        choice_of(options), *where, options.calibrate, decoder, redact, places_in(options)
    )


def places_in(options: Namespace) -> Places:
    lines, zones = getattr(options, "lines", ()), getattr(options, "zones", ())
    return together([*starmap(line, lines), *starmap(zone, zones)])


def style_of(options: Namespace, base: Style) -> Style:
    """`base`, with what the flags change in it."""
    hidden = {part: False for part in ("scores", "keypoints", "trails") if not vars(options)[part]}
    return replace(base, overlay=options.overlay or base.overlay, **hidden)


def open_pipeline(options: Namespace) -> Pipeline:
    """A pipeline with no models yet, whose back end has been named to the user."""
    pipeline = Pipeline.from_config(config_of(options))
    say(pipeline.introduction)
    return pipeline


def only_model(options: Namespace) -> Model:
    model, *others = choice_of(options).models()
    if others:
        names = ", ".join(one.name for one in (model, *others))
        raise ViewfinderError(f"{options.models[0]} has several models. Name one of {names}.")
    return model
