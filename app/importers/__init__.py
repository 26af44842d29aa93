"""From a maker's files to plain ONNX: static shapes, no NMS, no custom operator."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core.geometry import Size

if TYPE_CHECKING:
    from .contract import Importer


class Format(NamedTuple):
    """What is known of a format without loading its importer, and ONNX with it."""

    version: int  # raise it when the same files give another graph, so that engines are rebuilt
    suffixes: dict[str, str]  # of each file, by its role in a card
    task: str = ""  # that of all its files, if it holds one kind of model only


FORMATS = {
    "darknet": Format(1, {"cfg": ".cfg", "weights": ".weights"}),
    "tflite": Format(5, {"weights": ".tflite"}),
    "tensorflow": Format(4, {"weights": ".pb"}),
    "onnx": Format(7, {"weights": ".onnx"}),
    "torchvision": Format(2, {"weights": ".pth"}, "mask-rcnn"),
    "matterport": Format(3, {"weights": ".h5"}, "mask-rcnn"),
}
OTHER_SUFFIXES = {".pt": ".pth", ".hdf5": ".h5"}
MAX_CLASSES = 100_000


class Pixels(NamedTuple):
    """What a network wants its input's pixels to be."""

    range: tuple[float, float] = (0, 1)  # what black and white become
    order: str = "rgb"
    mean: tuple[float, ...] = ()  # then subtracted from each channel, in the input's own order
    std: tuple[float, ...] = ()  # which each channel is then divided by


IMAGENET = Pixels(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
BGR_BYTES = Pixels((0, 255), "bgr")


class Request(NamedTuple):
    """What is known of a model besides its files: its settings, and its card's [network]."""

    size: Size | None = None
    batch: int = 1
    # As in `Pixels`. What is empty is left to the file, and then to what is usual.
    range: tuple[float, float] | None = None
    order: str = ""
    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    usual_range: tuple[float, float] | None = None  # of a float input, in place of the format's
    resize: str = ""  # as in `ModelSpec`
    tensors: tuple[str, ...] = ()  # to read in place of the file's outputs
    task: str = ""  # empty for the one that the file shows
    options: tuple[Any, ...] = ()  # the fields of that task's own `Options`

    def with_default(self, pixels: Pixels) -> "Request":
        """The request, with these pixels where it is silent. Its own scaling is never mixed in."""
        is_scaled = self.range or self.mean or self.std
        statistics = self if is_scaled else pixels
        return self._replace(
            range=self.range or pixels.range,
            order=self.order or pixels.order,
            mean=statistics.mean,
            std=statistics.std,
        )


def format_of(path: Path) -> str | None:
    suffix = OTHER_SUFFIXES.get(path.suffix.lower(), path.suffix.lower())
    return next((name for name, form in FORMATS.items() if suffix in form.suffixes.values()), None)


def importer(name: str) -> "Importer":
    return import_module(f".{name}", __name__)


def companions(name: str, files: Mapping[str, Path]) -> list[Path]:
    """The extra files that a model's files refer to, such as an ONNX file's external weights."""
    if name != "onnx":
        return []
    from .onnx.file import OnnxFile

    return OnnxFile(files["weights"]).companions()


def sidecars(name: str, files: Mapping[str, Path]) -> list[Path]:
    """The files beside a model that may describe it, such as Hugging Face's config.json."""
    from .huggingface import config_files

    return config_files(files["weights"]) if name == "onnx" else []
