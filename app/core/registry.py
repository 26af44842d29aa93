"""Plugins: loading them, what they add, and switching off one that fails."""

import hashlib
import logging
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from .errors import ViewfinderError, explain
from .files import require_file, user_path

GROUP = "viewfinder.plugins"
_IMPORTERS = "darknet", "onnx", "tensorflow", "tflite"
_BUILT_IN_STAGES = "detector", "blaze", "hands", "pose"

Function = Callable[..., Any]


class PluginStage(NamedTuple):
    decode: Function
    keypoints: tuple[str, ...]
    bones: tuple[tuple[int, int], ...]


@dataclass(eq=False)
class Loaded:
    name: str
    origin: str  # a file's absolute path, or an entry point's MODULE:FUNCTION
    file: Path | None = None
    digest: str = ""  # of the file as it was loaded, so that a change rebuilds engines
    failure: str = ""
    layers: dict[tuple[str, str], Function] = field(default_factory=dict)
    stages: dict[str, PluginStage] = field(default_factory=dict)
    filters: list[tuple[Function, bool]] = field(default_factory=list)
    overlays: list[Function] = field(default_factory=list)
    sinks: list[Function] = field(default_factory=list)
    closers: list[Function] = field(default_factory=list)
    panels: list[tuple[str, Function]] = field(default_factory=list)

    @property
    def has_failed(self) -> bool:
        return bool(self.failure)

    def read(self, file: Path) -> bytes:
        source = file.read_bytes()
        self.file, self.digest = file, hashlib.sha256(source).hexdigest()
        return source

    def blame(self, error: BaseException) -> str:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(self.file)]
        where = f" in line {lines[-1]}" if lines else ""
        return f"The plugin {self.name} failed{where} ({explain(error).rstrip('.')})."

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self.failure = f"{self.blame(error)} It is switched off"
            blanks = self.filters or (self.stages and has_filters())
            self.failure += ", and the picture stays blank." if blanks else "."
            logging.getLogger(__name__).error("%s", self.failure)


class Plugin:
    """What a plugin's `register` function is given. docs/plugins.md has the details.

    >>> def register(app):
    ...     app.add_sink(lambda result: print(len(result)))
    """

    __slots__ = ("_loaded",)

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded

    def add_layer(self, importer: str, kind: str, translate: Function) -> None:
        """Teach an importer a layer that it lacks. `translate` takes a `Layer`.

        >>> app.add_layer("darknet", "sine", lambda layer: layer.node("Sin", *layer.inputs))
        """
        if importer not in _IMPORTERS:
            raise ViewfinderError(f"the importer {importer!r} is none of {', '.join(_IMPORTERS)}")
        kind = kind.strip("[]").lower() if importer == "darknet" else kind
        self._loaded.layers[importer, kind] = translate

    def add_stage(
        self,
        name: str,
        decode: Function,
        *,
        keypoints: Sequence[str] = (),
        bones: Sequence[tuple[int, int]] = (),
    ) -> None:
        """Add a way to decode a network's outputs, which a card chooses with `stage`.

        >>> app.add_stage("mine", lambda outputs: {"boxes": outputs[0][0], "scores": outputs[1][0]})
        """
        if name.lower() in _BUILT_IN_STAGES:
            raise ViewfinderError(f"there is a stage named {name!r} already")
        if not all(0 <= end < len(keypoints) for bone in bones for end in bone):
            raise ViewfinderError("bones must be pairs of indices into keypoints")
        self._loaded.stages[name.lower()] = PluginStage(decode, tuple(keypoints), tuple(bones))

    def add_filter(self, paint: Function, *, on_gpu: bool = False) -> None:
        """Change the picture that is shown and recorded. If that fails, the picture goes blank.

        >>> app.add_filter(lambda picture, result: 255 - picture)
        """
        self._loaded.filters.append((paint, on_gpu))

    def add_overlay(self, draw: Function) -> None:
        """Draw lines, polygons and text over each frame. `draw` takes an `Overlay` and the result.

        >>> app.add_overlay(lambda overlay, result: overlay.text(result.source, (10, 40)))
        """
        self._loaded.overlays.append(draw)

    def add_sink(self, take: Function, *, close: Function | None = None) -> None:
        """Get each frame's result once, in order.

        >>> app.add_sink(lambda result: print(result.number), close=lambda: print("Done"))
        """
        self._loaded.sinks.append(take)
        if close:
            self._loaded.closers.append(close)

    def add_panel(self, title: str, draw: Function) -> None:
        """Add a section to the window's Plugins tab. `draw` takes a `Panel`.

        >>> app.add_panel("Mine", lambda panel: panel.text("Hello"))
        """
        self._loaded.panels.append((str(title), draw))


LOADED: list[Loaded] = []


def working() -> list[Loaded]:
    return [plugin for plugin in LOADED if not plugin.has_failed]


def has_filters() -> bool:
    return any(plugin.filters for plugin in LOADED)


def plugin_stages() -> dict[str, Loaded]:
    return {name: plugin for plugin in working() for name in plugin.stages}


def refuse_failed_stages() -> None:
    """Raise if a plugin's stage has failed: it finds nothing, so any measurement of it is wrong."""
    for plugin in LOADED:
        if plugin.has_failed and plugin.stages:
            raise ViewfinderError(f"A stage of {plugin.name} is switched off. Mend that plugin.")


def plugin_layers(importer: str) -> dict[str, Loaded]:
    return {kind: p for p in working() for owner, kind in p.layers if owner == importer}


def load_plugin(path: str | PathLike[str]) -> None:
    """Run a plugin's file. Every pipeline that is opened later has its layers and stages.

    >>> viewfinder.load_plugin("plugins/sam_layer.py")
    """
    path = require_file(user_path(path)).resolve()
    if path.suffix.lower() != ".py":
        raise ViewfinderError(f"{path} is no plugin. Name a Python file that has a register(app).")
    with _loading(path.name, str(path), "leave it out") as plugin:
        if plugin:
            module = ModuleType(f"viewfinder_plugin_{len(LOADED)}")
            module.__file__, sys.modules[module.__name__] = str(path), module
            exec(compile(plugin.read(path), path, "exec", dont_inherit=True), vars(module))
            if not hasattr(module, "register"):
                raise ViewfinderError("it has no function register(app)")
            module.register(Plugin(plugin))


@cache
def load_installed() -> None:
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        _load_entry(entry)


def load_origin(origin: str) -> None:
    """Load a plugin by its `origin`, as the build process does with those of its parent."""
    if origin.startswith("/"):
        load_plugin(origin)
    else:
        _load_entry(EntryPoint(origin, origin, GROUP))


def _load_entry(entry: EntryPoint) -> None:
    with _loading(entry.name, entry.value, "uninstall it") as plugin:
        if plugin:
            with suppress(Exception):  # it may have no file, and loading will tell of the rest
                plugin.read(Path(find_spec(entry.module).origin))  # type: ignore[arg-type, union-attr]
            entry.load()(Plugin(plugin))


@contextmanager
def _loading(name: str, origin: str, remedy: str) -> Iterator[Loaded | None]:
    """Register a plugin while the block loads it. Yields None if it is loaded already.

    A failure is an error, not a warning: the plugin's job may be to hide faces.
    """
    if any(plugin.origin == origin for plugin in LOADED):
        yield None
        return
    LOADED.append(plugin := Loaded(name, origin))
    try:
        yield plugin
    except (Exception, SystemExit) as error:
        LOADED.remove(plugin)
        raise ViewfinderError(f"{plugin.blame(error)} Mend it, or {remedy}.") from error
