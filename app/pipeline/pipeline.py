"""The pipeline: behind the window, headless runs, `bench`, `eval` and Python programs alike."""

import logging
import math
import os
import threading
import weakref
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import count
from numbers import Real
from pathlib import Path
from time import perf_counter
from typing import Any

from ..capture.source import CaptureMode, Source
from ..catalog.model import Model
from ..catalog.resolve import DEFAULT_MODEL, Choice
from ..core.errors import ViewfinderError
from ..core.progress import Progress, silent
from ..core.registry import load_installed
from ..runtime import open_backend
from .arrays import frame_of
from .batch_builder import BatchBuilder
from .config import Config
from .inference_slot import CLOSED
from .model_group import ModelGroup
from .player import Playback
from .result import Result
from .run import Run, Sink
from .scheduler import Scheduler, has_spare_frames
from .sources import choose_decoders, default_source, open_all
from .stream_state import StreamState

PathLike = str | os.PathLike[str]


class Pipeline:
    """Models, loaded and ready. Use it in a `with` block, from any thread.

    `models` are names or paths, as after `-m`. Further keywords are settings, such as `score=0.5`
    or `size=(608, 608)`. `progress(activity, fraction)` is called while files are fetched and
    engines built. Bad input raises `ViewfinderError`.
    """

    __slots__ = (
        *("__weakref__", "_builder", "_calling", "_close", "_numbers", "_owned", "_progress"),
        *("_schedulers", "_state", "config", "group"),
    )

    _state: StreamState

    def __init__(
        self,
        *models: PathLike,
        backend: str = "auto",
        device: int | None = None,
        precision: str | None = None,
        calibrate: PathLike | None = None,
        weights: PathLike | None = None,
        labels: PathLike | None = None,
        progress: Progress = silent,
        **settings: object,
    ) -> None:
        load_installed()
        if calibrate is not None and precision != "int8":
            raise ViewfinderError('calibrate is for INT8. Add precision="int8", or leave it out.')
        choice = Choice(
            names=tuple(os.fspath(model) for model in models) or (DEFAULT_MODEL,),
            precision=precision,
            weights=None if weights is None else Path(weights),
            labels=None if labels is None else Path(labels),
            settings={key: value for key, value in settings.items() if value is not None},
        )
        chosen = choice.models()
        source = None if calibrate is None else os.fspath(calibrate)
        self._open(Config(choice, backend, device, source), progress)
        if reason := self.group.backend.reason:
            logging.getLogger(__name__).warning("Running on the CPU: %s.", reason)
        self.load(chosen, progress)

    @property
    def backend(self) -> str:
        """Which one runs: "tensorrt" or "onnxruntime"."""
        return self.group.backend.target.backend

    @property
    def precision(self) -> str:
        """What the models run in: "fp16", "fp32" or "int8"."""
        return self.group.precision

    def __call__(self, image: Any, channels: str, *, time: float | None = None) -> Result:
        """Run on a uint8 array of your own, whose `channels` are "rgb", "bgr" or "gray".

        It may be on the host, or on the GPU with DLPack or `__cuda_array_interface__`. Calls count
        as the frames of one video, at `time` seconds or else 30 a second.
        """
        arrival, number = perf_counter(), next(self._numbers)
        if not (time is None or (isinstance(time, Real) and math.isfinite(time))):
            raise ViewfinderError(f"time is {time!r}. Pass a number of seconds.")
        frame = frame_of(image, channels, self.group.backend)
        frame.number, frame.arrival = number, arrival
        frame.time = number / 30 if time is None else float(time)
        with self._calling:
            if self.group.remembers:
                self._state.look_for_a_cut(frame)  # nothing else tells a photo from a video's frame
            return self.group.process(frame, self._state)

    def reset(self) -> None:
        """Forget the objects followed in arrays so far, as before an unrelated image."""
        self._state = StreamState(self._state)

    def run(
        self,
        source: PathLike | int | Sequence[PathLike | int] | None = None,
        *,
        size: tuple[int, int] | None = None,
        fps: float | None = None,
        pixel_format: str | None = None,
        insecure: bool = False,
    ) -> Generator[Result, None, None]:
        """A result for every frame of a file, or for the newest frames of a camera.

        The sources of a list run side by side, and `result.source` tells them apart.
        """
        names = [*map(_name_of, source if isinstance(source, list | tuple) else [source])]
        if not names:
            raise ViewfinderError("The list of sources is empty. Name at least one.")
        if not (size is None or (isinstance(size, list | tuple) and len(size) == 2)):
            raise ViewfinderError(f"size is {size!r}. Pass the camera's (width, height).")
        mode = CaptureMode(size and (size[0], size[1]), fps, pixel_format, insecure)
        return self._results(open_all(names, self._progress, mode, lazy=True))

    def close(self) -> None:
        """End any runs, and free the models' memory. Results stay valid."""
        self._close()

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # What follows is for Viewfinder's own commands, and no part of the public API.

    @classmethod
    def from_config(cls, config: Config) -> "Pipeline":
        """A pipeline whose back end is open. Until `load` or `swap`, it passes frames through."""
        pipeline = cls.__new__(cls)
        pipeline._open(config, silent)
        return pipeline

    def calibrate(self, models: Sequence[Model], progress: Progress) -> None:
        """Calibrate them for INT8, if the configuration names a source for that."""
        if self.config.calibrate is not None:
            from .calibration import calibrate  # which loads ONNX

            for sentence in calibrate(models, self.config.calibrate, self.group.backend, progress):
                logging.getLogger(__name__).info("%s", sentence)

    def load(self, models: Sequence[Model], progress: Progress = silent) -> None:
        """Calibrate, build and load these models, which the pipeline then owns."""
        self.calibrate(models, progress)
        group = ModelGroup(self.group.backend, models, self.config.choice.precision, progress)
        self.swap(self._owned.enter_context(group))

    def swap(self, group: ModelGroup) -> None:
        """Run these models from the next batch on. They stay the caller's to close."""
        self.stop_building()
        self.group = group
        for scheduler in self._schedulers:
            scheduler.swap(group)
        self.resume_building()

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
            if not self._builder:
                self._builder.append(BatchBuilder(self.group))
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

    def _open(self, config: Config, progress: Progress) -> None:
        self.config, self._progress = config, progress
        backend = open_backend(config.backend, config.device)
        self._owned = ExitStack()
        self.group = self._owned.enter_context(ModelGroup(backend))
        self._builder: list[BatchBuilder] = []  # at most one, in a list that the finalizer shares
        self._schedulers = weakref.WeakSet[Scheduler]()
        self._numbers, self._calling = count(), threading.Lock()
        self._state = StreamState()
        self._close = weakref.finalize(self, _close, self._schedulers, self._builder, self._owned)
        self._close.atexit = False  # a daemon thread may still be inside it then

    def _results(self, sources: Sequence[Source]) -> Generator[Result, None, None]:
        with ExitStack() as unused:
            for source in sources:
                unused.callback(source.close)
            if not self._close.alive:
                raise ViewfinderError(CLOSED)
            self.choose_decoders(sources, offline=True)
            scheduler = self._schedule(sources, Playback())
            unused.pop_all()
        with closing(scheduler), closing(scheduler.results()) as results:
            for _, result in results:
                yield result
            if scheduler.is_stopped:
                raise ViewfinderError(CLOSED)

    def _schedule(self, sources: Sequence[Source], playback: Playback) -> Scheduler:
        self.prepare_for(sources, playback)
        scheduler = Scheduler(self.group, sources, playback)
        self._schedulers.add(scheduler)
        if not self._close.alive:  # another thread has closed us, and could not know of this one
            scheduler.stop()
        return scheduler

    def _interrupt(self) -> None:
        self.group.interrupt()


def _name_of(source: object) -> str:
    if source is None:
        return default_source()
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    if isinstance(source, int):
        return str(source)
    raise ViewfinderError(
        f"run takes a path, a camera or a list of those, and not a {type(source).__name__}. "
        "For an array, call the pipeline."
    )


def _close(
    schedulers: Iterable[Scheduler], builders: Sequence[BatchBuilder], owned: ExitStack
) -> None:
    for scheduler in [*schedulers]:
        scheduler.stop()
    for builder in builders:
        builder.close()
    owned.close()
