"""What a click in the picker runs: which of the first choice's settings go to other models."""

from collections.abc import Mapping

from ..catalog.resolve import Choice
from ..core.errors import ViewfinderError

# The other settings suit only their own model.
_CARRIED_OVER = "score", "overlap", "smooth", "mirrored", "track"
_OF_A_CASCADE = "on", "on_classes"


def alone(first: Choice, name: str) -> Choice:
    return first if first.names == (name,) else Choice((name,), settings=_settings(first, (name,)))


def with_ticks(first: Choice, wanted: Choice, names: tuple[str, ...]) -> Choice:
    """The choice that runs these ticked models. Those that stay keep their settings.

    A cascade's classifier takes the whole frame for as long as its detector is not ticked.
    """
    origin = wanted.origin or wanted
    if names == origin.names:
        return origin
    settings = _settings(first, names)
    old, new = _model_names(origin.names), _model_names(names)
    is_renamed = any(old.get(model, name) != name for model, name in new.items())
    # The origin's models are reused by name and unchanged, which would undo either change.
    if is_renamed or _cascades(settings) != _cascades(origin.settings):
        return Choice(names, settings=settings)
    return Choice(names, settings=settings, origin=origin)


def _settings(first: Choice, names: tuple[str, ...]) -> dict[str, object]:
    """The settings that suit any model, and those given as MODEL.KEY for one of these."""
    settings = {key: value for key, value in first.settings.items() if key in _CARRIED_OVER}
    if not (scoped := {key.lower(): v for key, v in first.settings.items() if "." in key}):
        return settings
    # Of two files with one name, the second is `name#2` only while the first runs.
    new = _model_names(names)
    renamed = {old: new[model] for model, old in _model_names(first.names).items() if model in new}
    for key, value in scoped.items():
        owner, _, setting = key.rpartition(".")
        detector = renamed.get(str(scoped.get(f"{owner}.on")).strip().lower())
        if owner in renamed and (detector or setting not in _OF_A_CASCADE):
            settings[f"{renamed[owner]}.{setting}"] = detector if setting == "on" else value
    return settings


def _cascades(settings: Mapping[str, object]) -> set[str]:
    return {key.lower() for key in settings if key.lower().endswith(".on")}


def _model_names(names: tuple[str, ...]) -> dict[str, str]:
    """The names that settings know these models by, by where each model comes from."""
    try:
        return {model.reference: model.name.lower() for model in Choice(names).models()}
    except (ViewfinderError, OSError):  # the switch will fail too, and say why
        return {}
