"""Loading other models, or opening another source, while the present ones run."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from ..capture import is_camera
from ..capture.source import ANY_MODE, CaptureMode, NoSource, Source
from ..catalog.hashes import sha256
from ..catalog.model import Model
from ..catalog.resolve import Choice
from ..core import heap
from ..core.errors import Cancelled, ViewfinderError, explain
from ..core.passwords import redacted
from ..core.progress import Progress, silent
from ..engines.building import build_config_of
from .model_group import ModelGroup
from .pipeline import Pipeline
from .player import Player
from .sources import open_named

T = TypeVar("T")


@dataclass
class Attempt(Generic[T]):
    choice: T = field(repr=False)
    activity: str = "Starting"
    fraction: float | None = None
    started: float = field(default_factory=time.monotonic)
    cancelled: bool = False
    finished: bool = False
    failure: str | None = None  # why the old choice was left running
    prelude: Callable[[Progress], None] | None = None  # what is to be done before the loading

    def report(self, activity: str, fraction: float | None) -> None:
        if self.cancelled:
            raise Cancelled
        self.activity, self.fraction = activity, fraction


class Switcher(Generic[T]):
    def __init__(self, running: T | None = None) -> None:
        self.running = running
        self.last: Attempt[T] | None = None
        self._lock = threading.Lock()
        self._threads: list[threading.Thread] = []

    @property
    def attempt(self) -> Attempt[T] | None:
        """The one under way."""
        last = self.last
        return None if last is None or last.cancelled or last.finished else last

    def switch(self, choice: T, prelude: Callable[[Progress], None] | None = None) -> None:
        """Returns at once. An attempt that is under way is cancelled."""
        self.cancel()
        self.last = Attempt(choice, prelude=prelude)
        thread = threading.Thread(target=self._try, args=[self.last], name="loader", daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def cancel(self) -> None:
        if attempt := self.attempt:
            attempt.cancelled = True

    def close(self) -> None:
        self.cancel()
        deadline = time.monotonic() + 1.0  # a loader may be stuck on a silent server
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _try(self, attempt: Attempt[T]) -> None:
        try:
            if attempt.prelude:
                attempt.prelude(attempt.report)
            self._load(attempt)
        except Exception as error:
            if not attempt.cancelled:
                attempt.failure = explain(error)
        finally:
            attempt.finished = True

    def _load(self, attempt: Attempt[T]) -> None:
        raise NotImplementedError


class _Loaded(NamedTuple):
    group: ModelGroup
    configs: object = None  # all that it was made from


class ModelSwitcher(Switcher[Choice]):
    """Switches a pipeline's models, which it owns. The last stay loaded until others are wanted."""

    def __init__(self, pipeline: Pipeline, running: Choice | None = None) -> None:
        super().__init__(running)
        self._pipeline, self._backend = pipeline, pipeline.group.backend
        configs = running and self._configs(running.models(), running.precision)
        self._current = _Loaded(pipeline.group, configs)
        self._spare: _Loaded | None = None

    def close(self) -> None:
        """Call this after the run has stopped."""
        super().close()
        self._pipeline.stop_building()
        for loaded in filter(None, (self._current, self._take_spare())):
            loaded.group.close()

    def _try(self, attempt: Attempt[Choice]) -> None:
        super()._try(attempt)
        if self.last is attempt and (attempt.failure or attempt.cancelled):
            self._pipeline.resume_building()  # for the models that stay

    def _load(self, attempt: Attempt[Choice]) -> None:
        choice, models = attempt.choice, attempt.choice.models()
        for part in (part for model in models for part in model.parts):
            part.fetch(attempt.report)
        configs, loaded = self._configs(models, choice.precision), self._take_spare()
        if loaded and loaded.configs == configs:
            loaded.group.reset_criteria()
        else:
            if loaded:
                loaded.group.close()
            self._pipeline.stop_building()
            group = ModelGroup(self._backend, models, choice.precision, attempt.report)
            loaded = _Loaded(group, configs)
        unwanted: _Loaded | None = loaded
        try:
            with self._lock:
                if not attempt.cancelled:
                    self._pipeline.swap(loaded.group)  # which may refuse it
                    unwanted, self._spare = self._spare, self._current
                    self._current, self.running = loaded, choice
        finally:
            if unwanted:
                unwanted.group.close()

    def _take_spare(self) -> _Loaded | None:
        with self._lock:
            spare, self._spare = self._spare, None
        return spare

    def _configs(self, models: Sequence[Model], wanted: str | None) -> object:
        """They change with the content of a file, as when a model has been trained again."""
        precision = wanted if wanted in self._backend.precisions else self._backend.precisions[0]
        keys = [
            build_config_of(part, str(precision)).key() for model in models for part in model.parts
        ]
        labels = [sha256(model.labels) for model in models if isinstance(model.labels, Path)]
        return models, keys, labels


class SourceSwitcher(Switcher[str]):
    """Switches one player's source. `modes` are for cameras, by their names."""

    def __init__(
        self,
        player: Player,
        running: str | None,
        modes: dict[str, CaptureMode],
        prepare: Callable[[Source], None],
    ) -> None:
        super().__init__(running)
        self._player, self._modes, self._prepare = player, modes, prepare
        self._changing_camera, self._closed = threading.Lock(), False

    def close(self) -> None:
        self._closed = True
        super().close()

    def _load(self, attempt: Attempt[str]) -> None:
        if is_camera(attempt.choice):
            with self._changing_camera:
                self._switch_to_camera(attempt)
        else:
            self._switch_to(attempt)
        heap.collect_and_trim()  # with no name left for the old queue, or its decoder would stay

    def _switch_to(self, attempt: Attempt[str]) -> None:
        attempt.report(f"Opening {redacted(attempt.choice)}", None)
        self._play(attempt.choice, attempt.report, is_wanted=lambda: not attempt.cancelled)

    def _switch_to_camera(self, attempt: Attempt[str]) -> None:
        """A camera that plays is released first, since two may not fit on one USB bus."""
        with self._lock:
            previous, gap = self.running, None
            if previous and is_camera(previous) and not attempt.cancelled:
                released, self.running = self._player.play(gap := NoSource()), None
        if not (previous and gap):
            self._switch_to(attempt)
            return

        def is_still_empty() -> bool:
            return self._player.source is gap and not self._closed

        try:
            released.give_back()
            self._switch_to(attempt)
        finally:
            if is_still_empty():  # the switch has failed, or was cancelled
                with suppress(ViewfinderError):  # the user is told of the first failure
                    self._play(previous, silent, is_still_empty)

    def _play(self, name: str, progress: Progress, is_wanted: Callable[[], bool]) -> None:
        """Open a source, and put it in place of the present one if it is still wanted by then."""
        source = open_named(name, progress, self._modes.get(name, ANY_MODE))
        try:
            self._prepare(source)
        except BaseException:
            source.close()
            raise
        with self._lock:
            if not is_wanted():
                source.close()  # a camera must be off the bus before the next is opened
                return
            previous, self.running = self._player.play(source), name
        previous.close()
