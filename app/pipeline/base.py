"""What a pipeline does for Viewfinder's own commands: load and swap models, and start runs."""

import logging
import threading
import weakref
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

from ..capture.source import Source
from ..catalog.model import Model
from ..core.errors import ViewfinderError
from ..core.progress import Progress, silent
from ..runtime import open_backend
from .batch_builder import BatchBuilder
from .config import Config
from .model_group import ModelGroup
from .open_scheduler import OpenScheduler
from .player import Playback
from .redacting import finders
from .result import Result
from .run import Run, Sink
from .scheduler import Scheduler, has_spare_frames
from .sources import choose_decoders, open_named


class BasePipeline:
    """A back end, its models, and the schedulers that play sources through them.

    `Pipeline` adds the public API. Nothing here is part of that.
    """

    __slots__ = (
        *("__weakref__", "_builder", "_close", "_owned", "_schedulers", "_switching"),
        *("config", "group"),
    )

    def __init__(self, config: Config) -> None:
        self.config = config
        backend = open_backend(config.backend, config.device)
        self._owned = ExitStack()
        self.group = self._owned.enter_context(ModelGroup(backend))
        self.group.redact(config.redact)
        self._builder: list[BatchBuilder] = []  # at most one, in a list that the finalizer shares
        self._schedulers = weakref.WeakSet[Scheduler]()
        self._switching = threading.Lock()
        self._close = weakref.finalize(self, _close, self._schedulers, self._builder, self._owned)
        self._close.atexit = False  # a daemon thread may still be inside it then

    @property
    def introduction(self) -> str:
        """A sentence that names the back end."""
        backend = self.group.backend
        return f"Using {backend.target}" + (
            f", because {backend.reason}." if backend.reason else "."
        )

    def calibrate(self, models: Sequence[Model], progress: Progress) -> None:
        """Calibrate them for INT8, if the configuration names a source for that."""
        if self.config.calibrate is not None:
            from .calibration import calibrate, usable_frames  # which loads ONNX

            with closing(open_named(self.config.calibrate, progress)) as source:
                frames = usable_frames(source, progress)
            for sentence in calibrate(models, frames, self.group.backend, progress):
                logging.getLogger(__name__).info("%s", sentence)

    def load(self, models: Sequence[Model], progress: Progress = silent) -> None:
        """Calibrate, build and load these models, which the pipeline then owns."""
        self.calibrate(models, progress)
        group = ModelGroup(self.group.backend, models, self.config.choice.precision, progress)
        self.swap(self._owned.enter_context(group))
        if self.config.places:
            self.require_boxes()

    def require_boxes(self) -> None:
        """Refuse models that lines and zones could count nothing of."""
        if not finders(self.group.built_models):
            raise ViewfinderError("Lines and zones count boxes, and no model gives any. Add one.")

    def swap(self, group: ModelGroup) -> None:
        """Run these models from the next batch on. They stay the caller's to close."""
        with self._switching:
            group.redact(self.config.redact)
            self.group = group
        self.stop_building()
        for scheduler in self._schedulers:
            scheduler.swap(group)
        self.resume_building()

    def redact(self, labels: Collection[str]) -> None:
        """Hide these classes from the next batch on. Models that lack one cannot be swapped in."""
        with self._switching:
            self.group.redact(labels)
            self.config = replace(self.config, redact=tuple(labels))

    def stop_building(self) -> None:
        """Cancel a build for batches, which would hold up any other."""
        with suppress(IndexError):
            self._builder.pop().close()

    def resume_building(self) -> None:
        """Get ready for the sources that are playing."""
        for scheduler in self._schedulers:
            if not scheduler.is_stopped:
                self.prepare_for([one.source for one in scheduler.players], scheduler.playback)

    def choose_decoders(self, sources: Sequence[Source], offline: bool, tell: bool = True) -> None:
        """`offline` is for files that are to run as fast as they go. `tell` logs NVDEC's use."""
        on_nvdec = choose_decoders(sources, self.group.backend.gpu, self.config.decoder, offline)
        if on_nvdec and tell:
            subject = on_nvdec[0] if len(on_nvdec) == 1 else f"{len(on_nvdec)} sources"
            logging.getLogger(__name__).info("Decoding %s on NVDEC.", subject)

    def prepare_for(self, sources: Sequence[Source], playback: Playback) -> None:
        """Get ready to overlap and to batch, if these sources call for it. `start` does so too."""
        if has_spare_frames(self.group, sources, playback):
            self._build_for_batches()
            self.group.deepen()

    def start(
        self,
        sources: Sequence[Source],
        sinks: Sequence[Sequence[Sink]],
        playback: Playback,
        finish: Callable[[Result], Result] | None = None,
        on_change: Callable[[], None] | None = None,
        outlives_sinks: bool = False,
    ) -> Run:
        """Play the sources on a thread, each into its own sinks. `Run` describes the rest."""
        scheduler = self._schedule(sources, playback)
        return Run(scheduler, sinks, self._interrupt, finish, on_change, outlives_sinks)

    def open_scheduler(self, playback: Playback) -> OpenScheduler:
        """One for many files, which are yet to come."""
        self._build_for_batches()
        self.group.deepen()
        self._schedulers.add(scheduler := OpenScheduler(self.group, playback))
        return scheduler

    def _build_for_batches(self) -> None:
        if not self._builder and self._close.alive:
            self._builder.append(BatchBuilder(self.group))

    def _schedule(self, sources: Sequence[Source], playback: Playback) -> Scheduler:
        self.prepare_for(sources, playback)
        scheduler = Scheduler(self.group, sources, playback)
        self._schedulers.add(scheduler)
        if not self._close.alive:  # another thread has closed us, and could not know of this one
            scheduler.stop()
        return scheduler

    def _interrupt(self) -> None:
        self.group.interrupt()


def _close(
    schedulers: Iterable[Scheduler], builders: Sequence[BatchBuilder], owned: ExitStack
) -> None:
    for scheduler in [*schedulers]:
        scheduler.stop()
    for builder in builders:
        builder.close()
    owned.close()
