"""Label files: one name a line, in the order of the model's classes or after its index."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..core.errors import ViewfinderError
from ..core.files import counted, read_text
from ..core.labels import is_background
from ..importers import MAX_CLASSES

_UNUSED = "???"
_STRUCTURED = {".yaml": "YAML", ".yml": "YAML", ".json": "JSON"}
_BUILT_IN = {80: " For COCO, that is coco.txt.", 90: " For COCO, that is coco-90.txt."}
_NUMBERED = re.compile(r"([0-9]{1,9})(?:\s*:\s*|\s+|$)(.*)")
# No name begins like this, though one may begin as "10 euro" or "16:9" does.
_PLAINLY_INDEXED = re.compile(r"[0-9]{1,9}(\t|\s\s|\s*:(?![0-9]))")
_FEWEST_WORDS_OF_A_NOTE = 8


def read_labels(source: Path | Sequence[str] | None, count: int, own: str = "") -> tuple[str, ...]:
    """The names of a model's `count` classes, from a label file or a card's list.

    With neither, they come from `own`, the labels in the model's file, if those fit, and else are
    numbers.
    """
    if source is None:
        labels = _filled(own.splitlines())
        with suppress(ViewfinderError):  # nobody can mend a list inside a model's file
            labels = _by_index(labels, count, "The model")
        labels = _without_background(labels, count)
        return labels if len(labels) == count else tuple(map(str, range(count)))
    if isinstance(source, Path) and source.suffix.lower() == ".pbtxt":
        from .label_map import read_label_map  # protobuf is slow to load

        return read_label_map(source, count)
    labels = _without_background(any_labels(source, count), count)
    if len(labels) != count:
        raise ViewfinderError(
            f"{source if isinstance(source, Path) else 'The card'} has "
            f"{counted(len(labels), 'label')}, blank lines aside, but the model has "
            f"{counted(count, 'class')}. "
            "Pass --labels with the list that it was trained on, one name a line."
            + _BUILT_IN.get(count, "")
        )
    return labels


def any_labels(source: Path | Sequence[str] | None, count: int | None = None) -> tuple[str, ...]:
    """The names in a label file or a card's list, however many.

    The model's `count` of classes, where it is known, only settles how a file is to be read.
    """
    if not isinstance(source, Path):
        return _filled(source or ())
    return _by_index(_without_note(_lines_of(source), count), count, str(source))


def _filled(lines: Sequence[str]) -> tuple[str, ...]:
    return tuple(label for line in lines if (label := line.strip()))


def _without_note(lines: Sequence[str], count: int | None) -> tuple[str, ...]:
    """The filled lines, less a sentence after the last blank one, as Coral's PASCAL list has."""
    names, _, note = "\n".join(map(str.strip, lines)).strip().rpartition("\n\n")
    is_note = names and note.endswith(".") and len(note.split()) >= _FEWEST_WORDS_OF_A_NOTE
    return _filled(names.split("\n") if is_note and len(_filled(lines)) != count else lines)


def _by_index(lines: tuple[str, ...], count: int | None, subject: str) -> tuple[str, ...]:
    """The names in the order of their indices if the lines begin with those, else the lines."""
    matches = [_NUMBERED.fullmatch(line) for line in lines]
    entries = [(int(match[1]), match[2]) for match in matches if match]
    marked = sum(bool(_PLAINLY_INDEXED.match(line)) for line in lines)
    if len(entries) < len(lines):
        if marked > len(lines) / 2:
            raise ViewfinderError(
                f"{subject} has an index on most lines, but none on "
                f"{lines[matches.index(None)][:80]!r}. Give every line one, as in '0: cat'."
            )
        return lines
    if not marked and not _are_indices(entries, count, subject):
        return lines
    names = dict[int, str]()
    for index, name in entries:
        if names.setdefault(index, name) != name:
            raise ViewfinderError(f"{subject} gives two names to index {index}. Keep one.")
    if (last := max(names)) > MAX_CLASSES:
        raise ViewfinderError(f"{subject} has index {last}, and the limit is {MAX_CLASSES:,}.")
    if count is None and 0 not in names:
        raise ViewfinderError(
            f"{subject} has no index 0, and the model does not say how many classes it has, so "
            f"the indices may count from 0 or from 1. Count from 0, with '0: {_UNUSED}' if need be."
        )
    labels = tuple(names.get(index) or _UNUSED for index in range(last + 1))
    if count is not None and len(_without_background(labels, count)) != count:
        raise ViewfinderError(
            f"{subject} has indices up to {last}, but the model has {counted(count, 'class')}. "
            "Pass --labels with the list that it was trained on." + _BUILT_IN.get(count, "")
        )
    return labels


def _are_indices(entries: Sequence[tuple[int, str]], count: int | None, subject: str) -> bool:
    """Whether numbers that might be part of the names, as in "10 euro", are indices."""
    numbers, names = [number for number, _ in entries], Counter(name for _, name in entries)
    if not entries or "" in names or len(set(numbers)) < len(numbers):
        return False
    if max(names.values()) > max(len(entries) / 2, 1):  # a unit, of which the numbers are amounts
        return False
    if numbers == list(range(len(numbers))):
        return True
    if count is None:
        could_be = min(numbers) == 0 or max(numbers) == len(numbers)
    else:
        could_be = max(numbers) in (count - 1, count)
    if could_be and count in (None, len(numbers)):
        raise ViewfinderError(
            f"{subject} begins each line with a number, which may be an index or part of the "
            "name. Put a colon after each index, as in '0: cat', or list the names in a card."
        )
    return could_be


def _lines_of(path: Path) -> list[str]:
    """The lines of a plain label file.

    Structured files are refused: one might have just as many lines as the model has classes.
    """
    text, suffix = read_text(path), path.suffix.lower()
    if suffix in _STRUCTURED:
        raise ViewfinderError(
            f"{path} is {_STRUCTURED[suffix]}, which is not read. "
            "Copy its names into a .txt file, one a line, in the order of the classes."
        )
    if suffix != ".pbtxt" and re.search(r"^item *\{", text, re.MULTILINE):
        raise ViewfinderError(f"{path} is a label map. Rename it to end in .pbtxt.")
    return text.split("\n")


def _without_background(labels: tuple[str, ...], count: int) -> tuple[str, ...]:
    return labels[1:] if len(labels) == count + 1 and is_background(labels[0]) else labels


def class_ids(wanted: Sequence[str], labels: Sequence[str], model: str) -> frozenset[int]:
    """The ids of the `wanted` classes, each given by its label in any case, or by its number."""
    ids: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        ids.setdefault(label.casefold(), []).append(index)
    ids = {str(index): [index] for index in range(len(labels))} | ids
    for name in wanted:
        if name.casefold() not in ids:
            near = difflib.get_close_matches(name, labels) or labels[:8]
            remedy = f"Try {', '.join(near)}."
            if all(map(str.isdigit, labels)):
                remedy = f"It has no labels. Give some, or a number from 0 to {len(labels) - 1}."
            raise ViewfinderError(f"{model} has no class {name!r}. {remedy}")
    return frozenset(index for name in wanted for index in ids[name.casefold()])
