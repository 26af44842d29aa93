"""The settings of a model, as cards, presets, `--set` and the Python API give them."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from .errors import ViewfinderError
from .geometry import Size

MAX_PROPOSALS, MAX_TILES = 2000, 16


@dataclass(frozen=True)
class Settings:
    """A model's settings. None leaves the choice to the maker's file."""

    score: float | None = None
    overlap: float | None = None
    count: int | None = None
    proposals: int | None = None
    classes: tuple[str, ...] | None = None
    size: Size | None = None
    tiles: Size | Literal["auto"] | None = None  # columns and rows
    letterbox: bool | None = None
    nms: str | None = None
    smooth: bool = True
    mirrored: bool = False
    track: bool = False
    on: str | None = None  # the model whose objects a classifier runs on
    on_classes: tuple[str, ...] | None = None

    def updated(self, changes: Mapping[str, object], origin: str = "") -> "Settings":
        """A copy with `changes`, given typed or as text. `origin` names their file in messages."""
        prefix = f"{origin}: " if origin else ""
        parsed = {}
        for written, value in changes.items():
            key = written.strip().lower()
            if key not in _PARSERS:
                raise ViewfinderError(
                    f"{prefix}There is no setting {written!r}. Use one of: {', '.join(_PARSERS)}."
                )
            parse, wanted = _PARSERS[key]
            try:
                parsed[key] = parse(value)
            except (KeyError, ValueError):
                raise ViewfinderError(
                    f"{prefix}{key} is {value!r}, but must be {wanted}."
                ) from None
        return replace(self, **parsed)


def _fraction(value: object) -> float:
    number = float(str(value))
    if not 0 <= number <= 1:
        raise ValueError
    return number


def _count(value: object) -> int:
    if (number := int(str(value))) < 1:
        raise ValueError
    return number


def _proposals(value: object) -> int:
    if (number := _count(value)) > MAX_PROPOSALS:
        raise ValueError
    return number


def _words(value: object, separator: str) -> list[str]:
    is_text = isinstance(value, str) or not isinstance(value, Collection)
    parts: Any = re.split(separator, str(value)) if is_text else value
    return [word for part in parts if (word := str(part).strip())]


def names_in(value: object) -> tuple[str, ...]:
    """The names in a collection, or in text with commas between them."""
    return tuple(_words(value, ","))


def _size(value: object) -> Size:
    sides = [int(side) for side in _words(value, "[xX]")]
    width, height = sides * 2 if len(sides) == 1 else sides
    return width, height


def _tiles(value: object) -> Size | Literal["auto"] | None:
    if (word := str(value).strip().lower()) in ("auto", "true"):
        return "auto"
    if word in ("", "none", "false", "0") or (grid := _size(value)) == (1, 1):
        return None
    if not all(1 <= count <= MAX_TILES for count in grid):
        raise ValueError
    return grid


def _one_of(choices: Mapping[str, object]) -> Callable[[object], object]:
    return lambda value: choices[str(value).strip().lower()]


_SWITCH = _one_of({"true": True, "1": True, "false": False, "0": False}), "true or false"
_LABELS = (
    lambda value: None if value == "" else names_in(value),
    "labels, such as person,dog",
)
_PARSERS: dict[str, tuple[Callable[[object], Any], str]] = {
    "score": (_fraction, "a number from 0 to 1"),
    "overlap": (_fraction, "a number from 0 to 1"),
    "classes": _LABELS,
    "size": (_size, "width x height, such as 416x416"),
    "tiles": (_tiles, f"auto, or columns x rows, such as 4x2, each up to {MAX_TILES}"),
    "count": (_count, "a whole number, 1 or more"),
    "proposals": (_proposals, f"a whole number from 1 to {MAX_PROPOSALS:,}"),
    "letterbox": _SWITCH,
    "smooth": _SWITCH,
    "mirrored": _SWITCH,
    "track": _SWITCH,
    "nms": (_one_of({"iou": "iou", "diou": "diou"}), "iou or diou"),
    "on": (lambda value: str(value).strip() or None, "a model's name"),
    "on_classes": _LABELS,
}
