"""Real-time camera vision on TensorRT, straight from the maker's model file.

with viewfinder.Pipeline("yolov4-tiny") as pipeline:
    for result in pipeline.run("street.mp4"):
        print(result.number, [found.label for found in result])
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .core.errors import ViewfinderError

if TYPE_CHECKING:
    from .core.events import Count, Event
    from .core.mask import Mask
    from .core.objects import Classification, Object, Objects
    from .core.registry import Plugin, load_plugin
    from .core.shapes import Overlay
    from .importers.custom import Layer
    from .pipeline.pipeline import Pipeline
    from .pipeline.result import Result
    from .sinks.recorder import Recorder
    from .ui.plugins import Panel

__all__ = [
    "Classification",
    "Count",
    "Event",
    "Layer",
    "Mask",
    "Object",
    "Objects",
    "Overlay",
    "Panel",
    "Pipeline",
    "Plugin",
    "Recorder",
    "Result",
    "ViewfinderError",
    "load_plugin",
]

# Loaded on first use, so that `--help` answers at once.
_MODULES = {
    "Classification": ".core.objects",
    "Count": ".core.events",
    "Event": ".core.events",
    "Layer": ".importers.custom",
    "Mask": ".core.mask",
    "Object": ".core.objects",
    "Objects": ".core.objects",
    "Overlay": ".core.shapes",
    "Panel": ".ui.plugins",
    "Pipeline": ".pipeline.pipeline",
    "Plugin": ".core.registry",
    "Recorder": ".sinks.recorder",
    "Result": ".pipeline.result",
    "load_plugin": ".core.registry",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name], __name__), name)

    def __dir__():
        return sorted({*globals(), *__all__})
