"""Resolving the names and paths given with -m to models."""

import difflib
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path

from ..core.errors import ViewfinderError
from ..core.files import config_folder, require_file, user_path
from ..core.schema import Schema, mistake, read_toml, validated
from ..importers import FORMATS, OTHER_SUFFIXES, Request, format_of
from .card import CARDS, Table, find_labels, read_card
from .download import Published
from .hashes import sha256
from .model import Model

DEFAULT_MODEL = "people"
PRESETS = Path(str(files("viewfinder.pipelines")))

_FOR_CASCADES = "on", "on_classes", "track"  # that reach a classifier without its name
_ENGINE = (
    "a TensorRT engine, which fits one GPU and one TensorRT version and does not say how to "
    "prepare its input. Bring the files that it was built from"
)
_UNUSABLE = {
    ".engine": _ENGINE,
    ".plan": _ENGINE,
    ".trt": _ENGINE,
    ".uff": "a UFF file, which TensorRT no longer reads. Bring the model that it was made from",
    ".caffemodel": "a Caffe model, which TensorRT no longer reads. Bring another release of it",
}


class _Entry(Schema):
    name: str
    weights: str = ""
    labels: str = ""
    settings: Table = {}


class _Preset(Schema):
    summary: str = ""
    models: list[_Entry]


@dataclass(frozen=True)
class Choice:
    """Which models to run, and what the user overrides in them."""

    names: tuple[str, ...] = (DEFAULT_MODEL,)
    precision: str | None = None  # None for the back end's default
    weights: Path | None = None
    labels: Path | None = None
    settings: Mapping[str, object] = field(default_factory=dict)  # as KEY, or as MODEL.KEY
    origin: "Choice | None" = None  # an earlier choice, whose models are reused unchanged

    def models(self) -> list[Model]:
        models = _with_unique_names([model for name in self.names for model in _resolve(name)])
        names = [model.name for model in models]
        if len(models) > 1 and (self.weights or self.labels):
            raise ViewfinderError(
                "Weights or labels of your own suit one model. Run it alone, or write cards."
            )
        for key in self.settings:
            owner = key.rpartition(".")[0]
            if owner and owner.lower() not in map(str.lower, names):
                raise ViewfinderError(f"{key} names no model that runs. Use {', '.join(names)}.")
        kept = {model.name: model for model in self.origin.models()} if self.origin else {}
        models = _with_cascades([kept.get(one.name) or self._overridden(one) for one in models])
        on_frames = [model for model in models if not model.settings.on]
        if "classes" in self.settings and len({model.labels for model in on_frames}) > 1:
            raise ViewfinderError(
                f"Say whose classes are meant, as in {on_frames[0].name}.classes."
            )
        return models

    def _overridden(self, model: Model) -> Model:
        given = self.weights and format_of(self.weights)
        if given and given != model.importer:
            raise ViewfinderError(
                f"{model.name} takes {FORMATS[model.importer].suffixes['weights']} weights, and "
                f"{self.weights} is for the {given} importer. Pass it with -m instead."
            )
        weights = {"weights": require_file(self.weights)} if self.weights else {}
        common, own = self._settings_of(""), self._settings_of(model.name)
        if model.settings.updated(own).on:  # a bare score, count or size is its detector's
            common = {key: value for key, value in common.items() if key in _FOR_CASCADES}
        return replace(
            model,
            files={**model.files, **weights},
            labels=find_labels(self.labels) if self.labels else model.labels,
            settings=model.settings.updated(common).updated(own),
        )

    def _settings_of(self, owner: str) -> dict[str, object]:
        scoped = ((key.lower().rpartition("."), value) for key, value in self.settings.items())
        return {key: value for (name, _, key), value in scoped if name == owner.lower()}


def catalogue() -> dict[str, Path]:
    """The built-in cards and then presets, by name."""
    found = (sorted(folder.glob("*.toml"), key=lambda p: p.stem) for folder in (CARDS, PRESETS))
    return {path.stem: path for paths in found for path in paths}


def user_presets_folder() -> Path:
    return config_folder() / "presets"


def saved_presets() -> dict[str, Path]:
    return {path.stem.lower(): path for path in sorted(user_presets_folder().glob("[!.]*.toml"))}


def absolute_name(name: str) -> str:
    """A model's name as it is, or its path made absolute, so that it works from any folder."""
    is_path = name not in catalogue() and os.path.exists(path := user_path(name))  # noqa: PTH110
    return str(Path(path).absolute()) if is_path else name


def members(name: str) -> tuple[str, ...]:
    """The built-in models of a built-in preset. Anything else stands for itself."""
    is_preset = name in catalogue() and catalogue()[name].parent == PRESETS
    return tuple(model.name for model in _resolve(name)) if is_preset else (name,)


def summary(path: Path) -> str:
    return str(read_toml(path).get("summary", ""))


def _resolve(name: str, preset: Path | None = None) -> list[Model]:
    listed = (saved_presets() | catalogue()).get(name.strip().lower())
    path = listed or (preset.parent if preset else Path()) / user_path(name)
    reference = path.stem if listed else str(path.absolute())
    if path.suffix.lower() != ".toml":
        return [replace(_from_makers_file(path), reference=reference)]
    table = read_toml(path)
    if "models" not in table:
        return [replace(read_card(table, path), reference=reference)]
    if preset:
        raise mistake(preset, "models", f"names the preset {name!r}. List its models instead.")
    if not (entries := validated(_Preset, table, path).models):
        raise mistake(path, "models", "must be one or more [[models]] tables, each with a name.")
    return [_member(entry, path) for entry in entries]


def _member(entry: _Entry, preset: Path) -> Model:
    [model] = _resolve(entry.name, preset)
    weights = {"weights": preset.parent / user_path(entry.weights)} if entry.weights else {}
    return replace(
        model,
        files={**model.files, **weights},
        labels=find_labels(entry.labels, preset.parent) if entry.labels else model.labels,
        settings=model.settings.updated(entry.settings, str(preset)),
        cards=(*model.cards, preset),
    )


def _from_makers_file(path: Path) -> Model:
    suffix = path.suffix.lower()
    if importer := format_of(path):
        require_file(path)
        found = {role: _beside(path, ending) for role, ending in FORMATS[importer].suffixes.items()}
        found |= {"weights": path} if suffix in OTHER_SUFFIXES else {}
        labels = [_beside(path, ".names")]
        if importer == "tensorflow":
            labels.append(_beside(path.with_name("label_map"), ".pbtxt"))
        names, request = (
            next(filter(Path.exists, labels), None),
            Request(task=FORMATS[importer].task),
        )
        return _with_its_card(path) or Model(
            path.stem, importer, found, request=request, labels=names
        )
    readable = ", ".join(" with ".join(form.suffixes.values()) for form in FORMATS.values())
    remedy = f"Viewfinder opens {readable}, and .toml cards."
    if suffix in _UNUSABLE:
        raise ViewfinderError(f"{path} is {_UNUSABLE[suffix]}. {remedy}")
    if path.exists():
        raise ViewfinderError(f"{path} is not in a supported format. {remedy}")
    near = difflib.get_close_matches(str(path).lower(), catalogue(), n=1)
    hint = f"Did you mean {near[0]}?" if near else f"Use {', '.join(catalogue())} or a path."
    raise ViewfinderError(f"There is no model or file named {str(path)!r}. {hint}")


def _with_its_card(path: Path) -> Model | None:
    """The model of a built-in card, if this very file is that card's, and needs it."""
    for card in sorted(CARDS.glob("*.toml")):
        if path.name in card.read_text("utf-8"):
            model = read_card(read_toml(card), card)
            published = model.files["weights"]
            needs_card = model.task and model.importer == "tflite"
            if needs_card and isinstance(published, Published) and published.sha256 == sha256(path):
                return replace(model, name=path.stem, files={"weights": path}, cards=())
    return None


def _beside(path: Path, suffix: str) -> Path:
    """The file of the same stem with this suffix, in any letter case."""
    wanted = path if path.suffix.lower() == suffix else path.with_suffix(suffix)
    if wanted.exists():
        return wanted
    alike = (other for other in path.parent.iterdir() if other.name.lower() == wanted.name.lower())
    return min(alike, default=wanted)


def _with_cascades(models: list[Model]) -> list[Model]:
    """The models, with each `on` checked and spelt as its model's name is."""
    detectors = {model.name.lower(): model.name for model in models if not model.settings.on}
    for index, model in enumerate(models):
        if (on := model.settings.on) and on.lower() not in detectors:
            names = ", ".join(one.name for one in models)
            raise ViewfinderError(
                f"{model.name}.on is {on!r}, which is no detector that runs. Of {names}, set it "
                "for the classifier alone: -m DETECTOR -m CLASSIFIER --set CLASSIFIER.on=DETECTOR."
            )
        if model.settings.on_classes and not on:
            raise ViewfinderError(f"{model.name}.on_classes is for a cascade. Set its on too.")
        if on:
            models[index] = replace(
                model, settings=replace(model.settings, on=detectors[on.lower()])
            )
    return models


def _with_unique_names(models: Sequence[Model]) -> list[Model]:
    """Make the models' names unique, since results are keyed by name: `my`, then `my#2`."""
    seen = Counter[str]()
    named = []
    for model in models:
        seen[model.name] += 1
        uses = seen[model.name]
        named.append(model if uses == 1 else replace(model, name=f"{model.name}#{uses}"))
    return named
