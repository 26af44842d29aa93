"""A first card for a model that came without one."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from .card import CARDS
from .model import Model
from .table import FORMAT

_ADVICE = {
    "layout": "guessed from the outputs' shapes",
    "range": "what black and white become",
    "order": 'or "bgr"',
    "normalised": "true if boxes are in fractions of the input, not in pixels",
    "classes": "how many it was trained on",
}


def draft_card(model: Model, network: Mapping[str, object], folder: Path) -> str:
    """Its paths lead from `folder`. `network` is a guess, for the user to check."""

    def relative(path: Path) -> str:
        return path.name if path.parent == CARDS else os.path.relpath(path, folder.resolve())

    lines = [_line("format", FORMAT), _line("importer", model.importer)]
    if isinstance(model.labels, Path):
        lines.append(_line("labels", relative(model.labels)))
    elif network:
        lines.append('# labels = "labels.txt"  # one name a line; "coco.txt" is built in')
    lines += "", "[files]", *(_line(role, relative(p)) for role, p in model.fetch().items())
    if network:
        lines += "", "[network]  # The file does not say these. Check them against its training."
        lines += (f"{_line(key, value)}  # {_ADVICE[key]}" for key, value in network.items())
    if model.settings.size:
        lines += "", "[settings]", _line("size", "x".join(map(str, model.settings.size)))
    return "\n".join(lines) + "\n"


def _line(key: str, value: object) -> str:
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"  # JSON's plain values are TOML's
