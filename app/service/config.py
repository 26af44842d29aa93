"""The cameras that a service's file describes, and the mistakes that lie between its keys."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ..capture import is_camera
from ..capture.source import CaptureMode
from ..catalog.card import Table
from ..catalog.labels import any_labels, class_ids
from ..catalog.model import Model
from ..catalog.resolve import Choice
from ..core.errors import Mistakes, ViewfinderError
from ..core.files import some, user_path
from ..core.places import Places, places_of
from ..core.schema import mistake, read_toml, validated
from ..pipeline.config import Config
from ..pipeline.redacting import refuse_count
from ..render.style import Style
from ..web.access import MAKE_A_TOKEN, Access, host_and_port
from .schema import CameraTable, File, Shared


@dataclass(frozen=True)
class Camera:
    name: str
    source: str = field(repr=False)
    mode: CaptureMode
    config: Config  # of its pipeline
    stride: int
    places: Places
    style: Style
    push: str | None = field(repr=False)


@dataclass(frozen=True)
class ServiceConfig:
    cameras: list[Camera]
    folder: Path
    access: Access
    file: File = field(repr=False)  # which holds secrets


class _Findings:
    def __init__(self, path: Path) -> None:
        self.path, self.mistakes = path, list[ViewfinderError]()

    def add(self, key: str, problem: str) -> None:
        self.mistakes.append(mistake(self.path, key, problem))

    @contextmanager
    def under(self, key: str) -> Iterator[None]:
        try:
            yield
        except ViewfinderError as error:
            self.add(key, str(error))


def read_config(path: Path) -> ServiceConfig:
    """Raises with the mistakes that show without opening a camera or building a model."""
    file, found = validated(File, read_toml(path, "service's file"), path), _Findings(path)
    cameras = [_camera(name, table, file, found) for name, table in file.cameras.items()]
    access = Access(*host_and_port(file.web.listen), file.web.token, tuple(file.web.hosts))
    if access.problem:
        found.add("web.token", f'{access.problem}. Set it, as in "${{TOKEN}}": {MAKE_A_TOKEN}.')
    with found.under("settings"):
        _check_owners(file.settings, cameras)
    folder = path.parent / user_path(file.output.folder)
    if any(place.is_file() for place in (folder, *folder.parents)):
        found.add("output.folder", "is a file. Name a folder.")
    if found.mistakes:
        raise Mistakes(found.mistakes)
    return ServiceConfig(cameras, folder, access, file)


def _camera(name: str, table: CameraTable, file: File, found: _Findings) -> Camera:
    own = table.model_fields_set & Shared.model_fields.keys()
    chosen = file.model_copy(update={key: getattr(table, key) for key in own})

    def key_of(key: str) -> str:
        return f"cameras.{name}.{key}" if key in own else key

    settings = _inherited(file.settings, chosen.models, table.settings) | table.settings
    choice = Choice(tuple(chosen.models), chosen.precision, settings=settings)
    models, places = list[Model](), Places()
    if not chosen.models:
        found.add(key_of("models"), "must list one or more models.")
    with found.under(key_of("settings")):
        models = choice.models()
        _check_classes(models)
    with found.under(key_of("redact")):
        _check_redacted(chosen.redact, models)
    with found.under(f"cameras.{name}"):
        places = places_of(table.lines, table.zones)
    width, _, height = (table.size or "").lower().partition("x")
    size = (int(width), int(height)) if table.size else None
    mode = CaptureMode(size, table.fps, table.pixel_format, table.insecure)
    if mode != mode.without_mode() and not is_camera(table.source):
        found.add(
            f"cameras.{name}", "is no local camera, so it takes no size, fps or pixel_format."
        )
    config = Config(choice, file.backend, chosen.device, None, file.decoder, tuple(chosen.redact))
    style = Style(overlay=chosen.overlay)
    return Camera(name, table.source, mode, config, chosen.stride, places, style, table.push)


def _inherited(top: Table, models: Sequence[str], own: Table) -> Table:
    """The settings at the top that are for these models, and that the camera does not set."""
    owners, overridden = {"", *_names_of(models)}, {key.lower() for key in own}
    parts = {key: key.lower().rpartition(".") for key in top}
    return {
        key: top[key]
        for key, (owner, _, setting) in parts.items()
        if owner in owners and setting not in overridden
    }


def _names_of(models: Sequence[str]) -> set[str]:
    return {model.name.lower() for model in Choice(tuple(models)).models()}


def _check_owners(top: Table, cameras: Sequence[Camera]) -> None:
    choices = {camera.config.choice.names for camera in cameras}
    names = {name for models in choices for name in _names_of(models)}
    for key in top:
        if key.lower().rpartition(".")[0] not in {"", *names}:
            raise ViewfinderError(f"{key} names no model that runs. Use {some(sorted(names))}.")


# Where a model's labels are inside its file, the next two are checked when it is loaded.


def _check_classes(models: Sequence[Model]) -> None:
    for model in models:
        if labels := any_labels(model.labels):
            class_ids(model.settings.classes or (), labels, model.name)


def _check_redacted(redacted: Sequence[str], models: Sequence[Model]) -> None:
    labels = [any_labels(model.labels) for model in models]
    known = {label.casefold() for own in labels for label in own}
    if labels and all(labels) and (missing := [n for n in redacted if n.casefold() not in known]):
        raise ViewfinderError(
            f"No model finds {missing[0]!r}. Add one that does, or check the name."
        )
    hidden = {name.casefold() for name in redacted}
    for model, own in zip(models, labels, strict=True):
        if hidden.intersection(map(str.casefold, own)):
            refuse_count(model)
