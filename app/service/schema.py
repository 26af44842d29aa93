"""The schema of a service's file: what can be told of each key by itself."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from ..capture import is_camera, is_url
from ..capture.disk import files_at
from ..catalog.resolve import DEFAULT_MODEL, Choice
from ..core.files import user_path
from ..core.places import MAX_NAME, line, zone
from ..core.schema import Schema, must, one_of
from ..pipeline.sources import MAX_SOURCES
from ..render.style import OVERLAYS
from ..runtime.contract import BACKENDS, PRECISIONS
from ..sinks.counts import INTERVAL
from ..web.access import host_and_port
from .values import Bytes, Expanded, ExpandedPath, Names, Positive, SettingsTable, url, validator

# Not `url`, which would refuse a password with a / or # that a source may have.
_SERVER = re.compile(r"\w+://(.*@)?([^/?#@:]+|\[[^/]+\])(:\d{1,5})?([/?#]|$)")


def _folder(info: ValidationInfo) -> Path:
    """The file's own, from which its paths count."""
    assert isinstance(info.context, Path)
    return info.context.parent


def _model(name: str, info: ValidationInfo) -> str:
    if Path(name).suffix:  # or else it is a built-in one
        name = str(_folder(info) / user_path(name))
    validator(Choice.models)(Choice((name,)))
    return name


def _source(name: str, info: ValidationInfo) -> str:
    """Nothing is opened. A camera may be unplugged for now, but a file has to be there."""
    if is_url(name) and not _SERVER.match(name):
        raise ValueError("must be an address such as rtsp://HOST:PORT/PATH.")
    if is_url(name) or is_camera(name) or name == "demo" or name.lower().startswith("gst:"):
        return name
    if name and "://" not in name and files_at(path := str(_folder(info) / user_path(name))):
        return path
    raise ValueError("is no camera, rtsp:// or http:// address, gst: pipeline or file. Check it.")


def _shape(make: Any) -> AfterValidator:
    """The messages of `line` and `zone` start with a name, for which the key stands here."""

    def validate(numbers: Any) -> Any:
        try:
            validator(lambda given: make("?", given))(numbers)
        except ValueError as problem:
            raise ValueError(str(problem).partition("'?' ")[2]) from None
        return numbers

    return AfterValidator(validate)


_OR_NUMBER = BeforeValidator(lambda value: str(value) if type(value) is int else value)
_SIZE = must('be width x height, as in "1280x720"', re.compile(r"[1-9]\d*[xX][1-9]\d*").fullmatch)
_TOPIC = must("be a topic with no + or #", re.compile(r"[^+#\0$][^+#\0]{0,255}").fullmatch)
_ONE_LINE = must("be one line of ASCII", lambda text: text.isascii() and text.isprintable())
_HEADER_NAME = must("be a header's name", re.compile(r"[A-Za-z0-9_-]+").fullmatch)
_HOSTS = must(
    "be names alone, with no port and no https://",
    lambda names: all(re.fullmatch(r"[\w.-]+", name) for name in names),
)
_Name = Annotated[
    str,
    must(
        f"have a name of 1 to {MAX_NAME} printable letters",
        lambda name: name.strip() and len(name) <= MAX_NAME and name.isprintable(),
    ),
]
_Models = Annotated[
    list[Annotated[str, AfterValidator(_model)]],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class Shared(Schema):
    """What the file says for all cameras, and a camera may say for itself."""

    models: _Models = [DEFAULT_MODEL]
    settings: SettingsTable = {}
    precision: Annotated[str, one_of(PRECISIONS)] | None = None
    device: Annotated[int, must("be a GPU's number, from 0", lambda n: n >= 0)] | None = None
    redact: Names = []
    overlay: Annotated[str, one_of(OVERLAYS)] = "full"
    stride: Annotated[int, must("be a whole number, 1 or more", lambda n: n >= 1)] = 1


class CameraTable(Shared):
    source: Annotated[Expanded, _OR_NUMBER, AfterValidator(_source)]
    lines: dict[_Name, Annotated[Any, _shape(line)]] = {}
    zones: dict[_Name, Annotated[Any, _shape(zone)]] = {}
    push: Annotated[Expanded, url("rtsp")] | None = None
    size: Annotated[str, _SIZE] | None = None
    fps: Positive | None = None
    pixel_format: str | None = None
    insecure: bool = False


class Output(Schema):
    folder: ExpandedPath = "viewfinder-data"
    max_size: Bytes = 10 * 10**9
    results: bool = True
    interval: Positive = INTERVAL


def _address(listen: str) -> str:
    validator(host_and_port)(listen)
    return listen


class Web(Schema):
    listen: Annotated[Expanded, _OR_NUMBER, AfterValidator(_address)] = "127.0.0.1:8080"
    token: Expanded = ""
    hosts: Annotated[Names, _HOSTS] = []


class Mqtt(Schema):
    url: Annotated[Expanded, url("mqtt", "mqtts")]
    topic: Annotated[str, _TOPIC] = "viewfinder"


class Webhook(Schema):
    url: Annotated[Expanded, url("https", "http")]
    headers: dict[Annotated[str, _HEADER_NAME], Annotated[Expanded, _ONE_LINE]] = {}


def _counted(cameras: dict[str, CameraTable]) -> dict[str, CameraTable]:
    if not 1 <= len(cameras) <= MAX_SOURCES:
        raise ValueError(f"must have 1 to {MAX_SOURCES} tables, such as [cameras.door].")
    return cameras


class File(Shared):
    backend: Annotated[str, one_of(BACKENDS)] = "auto"
    decoder: Annotated[str, one_of(("auto", "cpu", "nvdec"))] = "auto"
    cameras: Annotated[dict[_Name, CameraTable], AfterValidator(_counted)]
    output: Output = Output.model_construct()
    web: Web = Web.model_construct()
    mqtt: Mqtt | None = None
    webhook: Webhook | None = None
