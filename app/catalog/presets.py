"""Saving the models that run, with their settings, as a preset of the user's own."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ..core.errors import ViewfinderError, naming
from ..core.files import replacing
from ..core.schema import FORMAT, toml_line
from .model import Model
from .resolve import Choice, catalogue, saved_presets, user_presets_folder


def save_preset(name: str, models: Sequence[Model]) -> Path:
    name = name.strip().lower()
    if not re.fullmatch(r"\w[\w-]{0,39}", name):
        raise ViewfinderError("Name the preset with up to 40 letters, digits and hyphens.")
    if name in catalogue() or name in saved_presets():
        raise ViewfinderError(
            f"There is a model or preset named {name} already. Choose another name."
        )
    lines = [toml_line("format", FORMAT), toml_line("summary", " + ".join(m.name for m in models))]
    for model in models:
        lines += "", "[[models]]", *(toml_line(*entry) for entry in _entries(model).items())
    path = user_presets_folder() / f"{name}.toml"
    with naming(path), replacing(path) as scratch:
        scratch.write_text("\n".join(lines) + "\n", "utf-8")
    return path


def _entries(model: Model) -> dict[str, object]:
    """A model's preset entry: its name, and whatever differs from the model of that name."""
    [plain] = Choice((model.reference,)).models()
    entries: dict[str, object] = {"name": model.reference}
    replaceable = {
        "weights": (model.files["weights"], plain.files["weights"]),
        "labels": (model.labels, plain.labels),
    }
    for key, (own, usual) in replaceable.items():
        if isinstance(own, Path) and not (isinstance(usual, Path) and own.samefile(usual)):
            entries[key] = str(own.resolve())
    usual_settings = asdict(plain.settings)
    for key, value in asdict(model.settings).items():
        if value != usual_settings[key]:
            entries[f"settings.{key}"] = "" if value is None else value
    return entries
