"""What a pipeline is made from. Flags and Python keywords fill the same object."""

from dataclasses import dataclass, field, replace

from ..catalog.resolve import Choice
from ..core.places import Places


@dataclass(frozen=True)
class Config:
    choice: Choice = field(default_factory=Choice)  # the models, their precision and settings
    backend: str = "auto"  # or "tensorrt", "onnxruntime"
    device: int | None = None  # the GPU, as CUDA counts them
    calibrate: str | None = None  # a source to calibrate INT8 on
    decoder: str = "auto"  # or "cpu", "nvdec"
    redact: tuple[str, ...] = ()  # the labels of the classes to hide
    places: Places = ()  # the lines and zones of every source

    def in_precision(self, precision: str) -> "Config":
        """The same in another precision, with no calibration of its own."""
        return replace(self, choice=replace(self.choice, precision=precision), calibrate=None)
