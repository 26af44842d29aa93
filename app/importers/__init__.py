"""From a maker's files to plain ONNX: static shapes, no NMS, no custom operator."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .contract import Importer


class Format(NamedTuple):
    """What is known of a format without loading its importer, and ONNX with it."""

    version: int  # raise it when the same files give another graph, so that engines are rebuilt
    suffixes: dict[str, str]  # of each file, by its role in a card


FORMATS = {"darknet": Format(1, {"cfg": ".cfg", "weights": ".weights"})}


def importer(name: str) -> "Importer":
    return import_module(f".{name}", __name__)
