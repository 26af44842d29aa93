"""TOML tables read with checks, so that a message names the file and the key."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar

import tomli

from .errors import ViewfinderError
from .files import read_text

FORMAT = 1
_KINDS = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    dict: "a table",
    list: "a list",
}

T = TypeVar("T")


def toml_line(key: str, value: object) -> str:
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"  # JSON's plain values are TOML's


def _as_kind(value: Any, kind: type) -> Any:
    """Convert an integer where a float is wanted, and leave any other value as it is."""
    return float(value) if kind is float and type(value) is int and abs(value) < 1e30 else value


class Table:
    """A TOML table whose keys are taken one by one, in any case. `finish` refuses the rest."""

    def __init__(self, values: dict[str, Any], path: Path, prefix: str = "") -> None:
        self.path, self._prefix = path, prefix
        self.rest = {key.lower(): value for key, value in values.items()}
        if len(self.rest) < len(values):
            raise self.error("", "has keys that differ only in letter case. Keep one.")

    @classmethod
    def read(cls, path: Path) -> "Table":
        try:
            table = cls(tomli.loads(read_text(path)), path)
        except (ValueError, RecursionError) as error:
            raise ViewfinderError(f"{path} is not valid TOML: {error}. Mend the file.") from None
        if "format" not in table.rest:
            raise ViewfinderError(f"{path} is no card or preset: those start with format = 1.")
        if (version := table.take("format", int)) != FORMAT:
            raise table.error(
                "format", f"is {version}, but only {FORMAT} is known. Upgrade Viewfinder."
            )
        return table

    def error(self, key: str, problem: str) -> ViewfinderError:
        subject = f"{self._prefix}{key}".rstrip(".") or "the file"
        return ViewfinderError(f"{self.path}: {subject} {problem}")

    def take(self, key: str, kind: type[T], default: T | None = None) -> T:
        value = _as_kind(self.rest.pop(key, default), kind)
        if value is None:
            raise self.error(key, f"is missing. Add it, as {_KINDS[kind]}.")
        if type(value) is not kind:
            raise self.error(key, f"must be {_KINDS[kind]}.")
        return value

    def items(self, key: str, kind: type[T], default: tuple[T, ...] | None = None) -> tuple[T, ...]:
        values = self.take(key, list, None if default is None else list(default))
        values = [_as_kind(value, kind) for value in values]
        if any(type(value) is not kind for value in values):
            raise self.error(key, f"must be a list, each entry {_KINDS[kind]}.")
        return tuple(values)

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        value = self.take(key, str, default).strip().lower()
        if value not in choices:
            raise self.error(key, f"is {value!r}. Use one of: {', '.join(choices)}.")
        return value

    def table(self, key: str, default: dict[str, Any] | None = None) -> "Table":
        return Table(self.take(key, dict, default), self.path, f"{self._prefix}{key}.")

    def finish(self, known: str) -> None:
        for key in self.rest:
            raise self.error(key, f"is not a known key. Use {known}.")
