"""A first card for a model that came without one."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from ..core.files import require_file
from ..core.table import FORMAT, toml_line
from ..importers import LAYOUTS, MASK_RCNNS
from ..importers.rcnn import ANCHOR_RATIOS, ANCHOR_SIZES
from .card import CARDS
from .model import Model
from .network import default_settings

# For each key, an example and a word on it.
_KEYS = {
    "layout": ("boxes", f"one of {', '.join(LAYOUTS)}"),
    "tensors": (["boxes", "scores"], "the layers to read, by the names that inspect shows"),
    "range": ([0, 1], "what black and white become"),
    "order": ("rgb", "rgb or bgr"),
    "normalised": (False, "true if boxes are in fractions of the input, not in pixels"),
    "classes": (80, "how many it was trained on, unless labels are given"),
}
UNKNOWN_NETWORK = dict.fromkeys(("layout", "tensors", "range"))
_MASK_RCNN_LINES = (
    "[network]  # A checkpoint does not say these. Give any that its training changed.",
    f"# {toml_line('anchor_sizes', ANCHOR_SIZES)}",
    f"# {toml_line('anchor_ratios', ANCHOR_RATIOS)}",
    "# For mean, std, short_side and epsilon, see docs/bring-your-own-model.md.",
)


def draft_card(model: Model, network: Mapping[str, object], folder: Path) -> str:
    """The TOML text of a first card for a model, with paths relative to `folder`.

    `network` is a guess at its [network] table, with None for the user to fill in.
    """

    def relative(path: Path) -> str:
        return path.name if path.parent == CARDS else os.path.relpath(path, folder.resolve())

    lines = [toml_line("format", FORMAT), toml_line("importer", model.importer)]
    if isinstance(model.labels, Path):
        lines.append(toml_line("labels", relative(require_file(model.labels))))
    elif network:
        lines.append('# labels = "labels.txt"  # one name a line; "coco.txt" is built in')
    lines += "", "[files]", *(toml_line(role, relative(p)) for role, p in model.fetch().items())
    if model.importer in MASK_RCNNS:
        lines += "", *_MASK_RCNN_LINES
    if network:
        lines += "", "[network]  # The file does not say these. Check them against its training."
    for key, value in network.items():
        example, advice = _KEYS[key]
        line = toml_line(key, value) if value is not None else f"# {toml_line(key, example)}"
        comment = f"to fill in: {advice}" if value is None else advice
        lines.append(f"{line}  # {comment}")
    usual = asdict(default_settings(model.importer))
    if chosen := {key: v for key, v in asdict(model.settings).items() if v != usual[key]}:
        lines += "", "[settings]", *(toml_line(key, value) for key, value in chosen.items())
    return "\n".join(lines) + "\n"
