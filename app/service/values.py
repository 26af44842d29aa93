"""The kinds of value in a service's file, each with its validation."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, urlsplit

from pydantic import AfterValidator, BeforeValidator

from ..core.errors import ViewfinderError
from ..core.passwords import keep_secret
from ..core.schema import must
from ..core.settings import Settings

T = TypeVar("T")
R = TypeVar("R")

_VARIABLE = re.compile(r"\$\$(?=\{)|\$\{(\w*)\}?")
_BARE = re.compile(r"\$([A-Za-z_]\w+)")
_USER_PART = re.compile(r"\w+://([^/]*)@")
_UNITS = {"kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12}
_LEAST_BYTES = 100_000


def validator(check: Callable[[T], R]) -> Callable[[T], R]:
    """A function that raises our errors, as one that raises pydantic's."""

    @wraps(check)
    def validate(value: T) -> R:
        try:
            return check(value)
        except ViewfinderError as error:
            raise ValueError(str(error)) from None

    return validate


def expanded(text: str, is_secret: bool = True) -> str:
    """With each ${NAME} taken from the environment. In a URL's user or password it is escaped."""
    # Such a slip would make "$TOKEN" itself the token.
    if any(bare[0] == text.strip() or bare[1] in os.environ for bare in _BARE.finditer(text)):
        raise ValueError("has a $NAME with no braces. Write ${NAME}.")
    user_part = _USER_PART.match(text)

    def value_of(variable: re.Match[str]) -> str:
        if (name := variable[1]) is None:
            return "$"
        if not (name and variable[0].endswith("}")):
            raise ValueError(
                "has a ${ that names no variable. Write ${NAME}, or $${ for the signs."
            )
        if not (value := os.environ.get(name, "").strip("\r\n")):
            raise ValueError(f"needs ${{{name}}}, which is not set. Set it in the environment.")
        if is_secret:
            keep_secret(value)
        is_in_user_part = user_part and variable.end() <= user_part.end(1)
        return quote(value, safe="") if is_in_user_part else value

    return _VARIABLE.sub(value_of, text).strip()


Expanded = Annotated[str, AfterValidator(expanded)]
ExpandedPath = Annotated[str, AfterValidator(lambda text: expanded(text, is_secret=False))]


def url(*schemes: str) -> AfterValidator:
    def validate(text: str) -> str:
        try:
            parts = urlsplit(text)
            if parts.scheme in schemes and parts.hostname and parts.port != 0 and " " not in text:
                return parts.scheme + text[len(parts.scheme) :]
        except ValueError:
            pass
        raise ValueError(f"must be an address such as {schemes[0]}://HOST:PORT/PATH.")

    return AfterValidator(validate)


def _byte_count(value: object) -> int:
    size = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([kmgt]b)", str(value).strip().lower())
    if not size or (count := int(float(size[1]) * _UNITS[size[2]])) < _LEAST_BYTES:
        raise ValueError('must be a size of 100 kB or more, such as "500 MB" or "10 GB".')
    return count


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and not prefix:
            yield from _flattened(value, f"{key}.")
        else:
            yield prefix + key, value


def _settings(table: dict[str, Any]) -> dict[str, Any]:
    """As after --set: each a KEY, or a MODEL.KEY, which TOML reads as a table in a table."""
    for key, value in (settings := dict(_flattened(table))).items():
        Settings().updated({key.rpartition(".")[2]: value})
    return settings


Bytes = Annotated[int, BeforeValidator(_byte_count)]
SettingsTable = Annotated[dict[str, Any], AfterValidator(validator(_settings))]
Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Positive = Annotated[float, must("be a number above 0", lambda number: 0 < number < 1e9)]
