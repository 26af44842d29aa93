"""One file a model family: a frame in, `Objects` out."""

from collections.abc import Callable

from .contract import Blueprint, Stage
from .detector import Detector

STAGES: dict[str, Callable[[Blueprint], Stage]] = {"detector": Detector}
