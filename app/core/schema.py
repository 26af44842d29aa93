"""TOML files, validated by pydantic, with messages that name the file and the key."""

import json
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import tomli
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    WrapValidator,
    model_validator,
)
from pydantic_core import ErrorDetails

from .errors import Mistakes, ViewfinderError
from .files import read_text

FORMAT = 1
# With which the rest of a sentence about a key starts.
_VERBS = "is ", "must ", "has ", "needs ", "names ", "lacks ", "lies ", "crosses "
_KINDS: dict[object, str] = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    list: "a list",
}


class Schema(BaseModel):
    """A table whose keys are its fields, in any letter case.

    A validator raises `ValueError` with what follows the key in a sentence, such as "must be odd.".
    """

    # A command reads few of the schemas, so each is compiled on its first use.
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _in_lower_case(cls, table: Any) -> Any:
        return in_lower_case(table) if isinstance(table, dict) else table


S = TypeVar("S", bound=Schema)


def in_lower_case(table: dict[str, Any]) -> dict[str, Any]:
    if len(lowered := {key.lower(): value for key, value in table.items()}) < len(table):
        raise ValueError("has keys that differ only in letter case. Keep one.")
    return lowered


def must(requirement: str, holds: Callable[[Any], object] = lambda value: True) -> WrapValidator:
    """One message for all that may be wrong with a value. `requirement` follows "must"."""

    def validate(value: Any, validate_type: Callable[[Any], Any]) -> Any:
        try:
            if holds(typed := validate_type(value)):
                return typed
        except ValidationError:
            pass
        raise ValueError(f"must {requirement}.")

    return WrapValidator(validate)


def one_of(choices: Collection[str]) -> AfterValidator:
    """Text that is among the choices, in any letter case."""

    def validate(text: str) -> str:
        if (word := text.strip().lower()) not in choices:
            raise ValueError(f"is {word!r}. Use one of: {', '.join(choices)}.")
        return word

    return AfterValidator(validate)


def read_toml(path: Path, kind: str = "card or preset") -> dict[str, Any]:
    """A file's keys, in lower case and without `format`, which must be ours."""
    try:
        table = tomli.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise ViewfinderError(f"{path} is not valid TOML: {error}. Mend the file.") from None
    try:
        version = (table := in_lower_case(table)).pop("format")
    except KeyError:
        raise ViewfinderError(f"{path} is no {kind}: those start with format = 1.") from None
    except ValueError as problem:
        raise mistake(path, "", str(problem)) from None
    if type(version) is not int:
        raise mistake(path, "format", f"must be {_KINDS[int]}.")
    if version != FORMAT:
        raise mistake(path, "format", f"is {version}, but only 1 is known. Upgrade Viewfinder.")
    return table


def validated(schema: type[S], table: object, path: Path, *keys: str) -> S:
    """The table that those keys lead to in the file. Raises with every mistake in it.

    Validators get the file's path as their context.
    """
    try:
        return schema.model_validate(table, context=path)
    except ValidationError as invalid:
        raise Mistakes(
            mistake(path, dotted(*keys, *error["loc"]), _problem(schema, error))
            for error in invalid.errors()
        ) from None


def mistake(path: Path, key: str, problem: str) -> ViewfinderError:
    """`problem` follows the key as a sentence's rest does, or is a sentence of its own."""
    joint = " " if problem.startswith(_VERBS) else ": "
    return ViewfinderError(f"{path}: {key or 'the file'}{joint}{problem}")


def dotted(*keys: str | int) -> str:
    """As in cameras.door.models[2], where lists count from 1."""
    parts = (
        f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in keys if key != "[key]"
    )
    return "".join(parts).removeprefix(".")


def toml_line(key: str, value: object) -> str:
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"  # JSON's plain values are TOML's


def _problem(schema: type[Schema], error: ErrorDetails) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "extra_forbidden":
        *others, last = _type_at(schema, error["loc"][:-1]).model_fields
        return f"is not a known key. Use {', '.join(others)}{' or ' if others else ''}{last}."
    wanted = _type_at(schema, error["loc"])
    kind = _KINDS.get(get_origin(wanted) or wanted, "a table")
    return f"is missing. Add it, as {kind}." if error["type"] == "missing" else f"must be {kind}."


def _type_at(annotation: Any, keys: Sequence[str | int]) -> Any:
    while get_origin(annotation) in (Annotated, Union, UnionType):
        annotation = get_args(annotation)[0]
    if not keys:
        return annotation
    if members := get_args(annotation):  # of a list or a dictionary
        return _type_at(members[-1], keys[1:])
    return _type_at(annotation.model_fields[keys[0]].annotation, keys[1:])
