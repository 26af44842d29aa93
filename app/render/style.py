"""The colours and the fonts that the picture and the panel share."""

import colorsys
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from ..core.errors import ViewfinderError

_GOLDEN_TURN = 0.618034
_LEAST_LUMA = 0.62
_LAST_OWN_LETTER = "\u052f"  # our font ends with Latin, Greek and Cyrillic, but has an ellipsis

OVERLAYS = "full", "boxes", "none"
SIDE_COLOURS = {"left": (0.35, 0.8, 1.0), "right": (1.0, 0.68, 0.3)}


@dataclass
class Style:
    """The drawing options that the panel may change.

    The window shares one with its recording and its screenshot.
    """

    mirrored: bool = False
    mask_opacity: float = 0.28
    mask_outline: bool = True
    overlay: str = "full"
    # The parts of a full overlay that can be switched off.
    scores: bool = True
    keypoints: bool = True
    trails: bool = True

    def __post_init__(self) -> None:
        if self.overlay not in OVERLAYS:
            raise ViewfinderError(f"overlay is {self.overlay!r}. Use {', '.join(OVERLAYS)}.")


def overlay_scale(tile: Sequence[float]) -> float:
    """How large lines and text are in a tile. In small ones they shrink less, to stay legible."""
    longest = max(tile)
    return min(max(longest / 1100, min(0.55 + longest / 1400, 1)), 8)


@cache
def class_colour(class_id: int) -> tuple[float, float, float]:
    """A class's colour: far in hue from its neighbours', and light enough for dark text."""
    hue = (0.42 + class_id * _GOLDEN_TURN) % 1
    luma = colorsys.rgb_to_yiq(*colorsys.hsv_to_rgb(hue, 1, 1))[0]
    return colorsys.hsv_to_rgb(hue, min(0.62, (1 - _LEAST_LUMA) / (1 - luma)), 1)


def track_colour(track: int) -> tuple[float, float, float]:
    return class_colour(track % 256) if track else (0.8, 0.8, 0.8)


def system_font_for(text: str) -> str | None:
    """The file of an installed font, if ours lacks letters of `text` and fontconfig knows one."""
    foreign = frozenset(letter for letter in text if letter > _LAST_OWN_LETTER) - {"…"}
    return _font_with(foreign) if foreign else None


@cache
def _font_with(letters: frozenset[str]) -> str | None:
    pattern = f":charset={' '.join(f'{ord(letter):x}' for letter in letters)}"
    with suppress(OSError):
        command = ["fc-match", "-f", "%{file}", pattern]
        return subprocess.run(command, capture_output=True, text=True).stdout or None
    return None


def font_file(weight: str) -> bytes:
    return (files("font_source_sans_pro") / "files" / f"SourceSansPro-{weight}.ttf").read_bytes()
