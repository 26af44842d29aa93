"""The text of a first card, for a model that came without one."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from ..core.files import require_file
from ..core.schema import FORMAT, toml_line
from ..core.settings import Settings
from ..importers.rcnn import ANCHOR_RATIOS, ANCHOR_SIZES
from ..tasks.detect.layouts import LAYOUTS
from .card import CARDS
from .model import Model


class Draft(NamedTuple):
    """What a card says beyond its model's files, labels and settings."""

    network: Mapping[str, object] = {}
    comments: Mapping[str, str] = {}  # by key; that of "" is the table's own
    stage: str = ""
    examples: tuple[str, ...] = ()  # lines for the user to fill in


TO_FILL_IN = Draft(
    comments={"": "The file does not say these."},
    examples=(
        f"{toml_line('layout', 'boxes')}  # one of {', '.join(LAYOUTS)}",
        f"{toml_line('tensors', ['boxes', 'scores'])}  # the layers to read, as inspect names them",
        f"{toml_line('range', [0, 1])}  # what black and white become",
    ),
)
OF_MASK_RCNN = Draft(
    comments={"": "A checkpoint does not say these. Give any that its training changed."},
    examples=(
        toml_line("anchor_sizes", ANCHOR_SIZES),
        toml_line("anchor_ratios", ANCHOR_RATIOS),
        "For mean, std, short_side and epsilon, see docs/bring-your-own-model.md.",
    ),
)


def card_text(model: Model, draft: Draft, folder: Path) -> str:
    """The card as TOML, with paths relative to `folder`."""

    def relative(path: Path) -> str:
        return path.name if path.parent == CARDS else os.path.relpath(path, folder.resolve())

    def commented(line: str, key: str) -> str:
        return f"{line}  # {draft.comments[key]}" if key in draft.comments else line

    lines = [toml_line("format", FORMAT), toml_line("importer", model.importer)]
    if draft.stage:
        lines.append(toml_line("stage", draft.stage))
    if isinstance(model.labels, Path):
        lines.append(toml_line("labels", relative(require_file(model.labels))))
    elif draft.network:
        lines.append('# labels = "labels.txt"  # one name a line; "coco.txt" is built in')
    lines += "", "[files]", *(toml_line(role, relative(p)) for role, p in model.fetch().items())
    if draft.network or draft.examples:
        lines += "", commented("[network]", "")
        lines += (commented(toml_line(key, value), key) for key, value in draft.network.items())
        lines += (f"# {line}" for line in draft.examples)
    usual = asdict(Settings())
    if chosen := {key: v for key, v in asdict(model.settings).items() if v != usual[key]}:
        lines += "", "[settings]", *(toml_line(key, value) for key, value in chosen.items())
    return "\n".join(lines) + "\n"
