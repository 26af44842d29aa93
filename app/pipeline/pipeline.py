"""The pipeline as Python programs see it. The window and every command run on the same one."""

import logging
import os
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any, overload

from ..capture.source import CaptureMode, Source
from ..catalog.resolve import DEFAULT_MODEL, Choice
from ..core.errors import ViewfinderError
from ..core.opencv import warn_of_lost_windows
from ..core.places import places_of
from ..core.progress import Progress, silent
from ..core.registry import load_installed
from ..core.settings import Settings, names_in
from ..sinks.counts import INTERVAL
from ..sinks.output import Output
from .base import BasePipeline
from .calls import Calls
from .config import Config
from .events import Writer, open_writers, results_of
from .inference_slot import CLOSED
from .player import Playback
from .result import Result
from .sources import default_source, open_all

PathLike = str | os.PathLike[str]


class Pipeline(BasePipeline):
    """Models, loaded and ready. Use it in a `with` block, from any thread.

    `models` are names or paths, as after `-m`. `redact` names classes to hide in every picture that
    comes of a result. `lines` and `zones` are points by name, in fractions of the frame, at which
    objects are counted. Further keywords are settings, such as `score=0.5` or `size=(608, 608)`.
    `progress(activity, fraction)` is called while files are fetched and engines built. Bad input
    raises `ViewfinderError`.

    >>> with viewfinder.Pipeline("yolov4-tiny", score=0.5, redact="person") as pipeline:
    ...     pipeline("street.jpg").save("hidden.jpg")
    """

    __slots__ = "_calls", "_progress"

    def __init__(
        self,
        *models: PathLike,
        backend: str = "auto",
        device: int | None = None,
        precision: str | None = None,
        calibrate: PathLike | None = None,
        weights: PathLike | None = None,
        labels: PathLike | None = None,
        redact: str | Collection[str] = (),
        lines: Mapping[str, Any] | None = None,
        zones: Mapping[str, Any] | None = None,
        progress: Progress = silent,
        **settings: object,
    ) -> None:
        load_installed()
        warn_of_lost_windows()
        if not all(isinstance(model, str | os.PathLike) for model in models):
            raise ViewfinderError('Pass each model by itself, as in Pipeline("ssd", "faces").')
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
        config = Config(choice, backend, device, source, redact=names_in(redact))
        self._open(replace(config, places=places_of(lines, zones)), progress)
        if reason := self.group.backend.reason:
            logging.getLogger(__name__).warning("Running on the CPU: %s.", reason)
        self.load(chosen, progress)

    @property
    def backend(self) -> str:
        """Which one runs: "tensorrt" or "onnxruntime".

        >>> pipeline.backend in ("tensorrt", "onnxruntime")
        True
        """
        return self.group.backend.target.backend

    @property
    def precision(self) -> str:
        """What the models run in: "fp16", "fp32" or "int8".

        >>> viewfinder.Pipeline("yolov4-tiny", backend="onnxruntime").precision
        'fp32'
        """
        return self.group.precision

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of the model's classes, by `class_id`. Those of further models follow.

        >>> pipeline.labels[:3]
        ('person', 'bicycle', 'car')
        """
        return tuple(label for built in self.group.built_models for label in built.labels)

    @overload
    def __call__(
        self,
        image: list[Any] | tuple[Any, ...],
        channels: str | None = None,
        *,
        score: float | None = None,
    ) -> list[Result]: ...

    @overload
    def __call__(
        self,
        image: Any,
        channels: str | None = None,
        *,
        time: float | None = None,
        score: float | None = None,
    ) -> Result: ...

    def __call__(
        self,
        image: Any,
        channels: str | None = None,
        *,
        time: float | None = None,
        score: float | None = None,
    ) -> Result | list[Result]:
        """Run on a picture's path, or on a uint8 array whose `channels` are rgb, bgr or gray.

        An array may be on the host, or on the GPU with DLPack or `__cuda_array_interface__`. Arrays
        count as the frames of one video, at `time` seconds or else 30 a second. A list of pictures
        gives a list of results, and goes as a batch. `score` is a threshold for this call alone.

        >>> len(pipeline("street.jpg")), len(pipeline(image, "bgr", score=1))
        (2, 0)
        >>> [len(result) for result in pipeline(["street.jpg", image], "bgr")]
        [2, 2]
        """
        if score is not None:
            score = Settings().updated({"score": score}).score
        if not isinstance(image, list | tuple):
            return self._calls.one(self.group, image, channels, time, score)
        if time is not None:
            raise ViewfinderError("The pictures of a list stand alone, so it takes no time.")
        if len(image) > 1:
            self._build_for_batches()
        return self._calls.several(self.group, image, channels, score)

    def reset(self) -> None:
        """Forget the objects followed and counted in arrays so far, as before an unrelated image.

        >>> pipeline.reset()
        """
        self._calls.reset()

    def run(
        self,
        source: PathLike | int | Sequence[PathLike | int] | None = None,
        *,
        stride: int = 1,
        size: tuple[int, int] | None = None,
        fps: float | None = None,
        pixel_format: str | None = None,
        insecure: bool = False,
        lines: Mapping[str, Any] | None = None,
        zones: Mapping[str, Any] | None = None,
        events: PathLike | None = None,
        counts: PathLike | None = None,
        interval: float = INTERVAL,
        overwrite: bool = False,
    ) -> Generator[Result, None, None]:
        """A result for every frame of a file, or for the newest frames of a camera.

        With `stride`, one frame in so many is taken. The sources of a list run side by side, and
        `result.source` tells them apart. `lines` and `zones` replace the pipeline's own. `events`
        and `counts` name files, as the flags do.

        >>> sum(1 for result in pipeline.run("street.mp4"))
        10
        """
        names = [*map(_name_of, source if isinstance(source, list | tuple) else [source])]
        if not names:
            raise ViewfinderError("The list of sources is empty. Name at least one.")
        if not (size is None or (isinstance(size, list | tuple) and len(size) == 2)):
            raise ViewfinderError(f"size is {size!r}. Pass the camera's (width, height).")
        if not (isinstance(stride, Integral) and int(stride) >= 1):
            raise ViewfinderError(f"stride is {stride!r}. Pass a whole number, 1 or more.")
        mode = CaptureMode(size and (size[0], size[1]), fps, pixel_format, insecure)
        if not (isinstance(interval, Real) and float(interval) > 0):
            raise ViewfinderError(f"interval is {interval!r}. Pass seconds, such as 60.")
        places = self.config.places if lines is zones is None else places_of(lines, zones)
        if (events or counts) and not places:
            raise ViewfinderError("events and counts are of lines and zones. Pass lines or zones.")
        if places:
            self.require_boxes()
        events_file = _text_output(events, (".jsonl", ".json"), overwrite)
        counts_file = _text_output(counts, (".csv",), overwrite)
        sources = open_all(names, self._progress, mode, lazy=True)
        playback = Playback(stride=int(stride), places=lambda source: places)
        writers = partial(open_writers, sources, events_file, counts_file, interval)
        return self._results(sources, playback, writers)

    def close(self) -> None:
        """End any runs, and free the models' memory. Results stay valid.

        >>> viewfinder.Pipeline("yolov4-tiny").close()
        """
        self._close()

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @classmethod
    def from_config(cls, config: Config) -> "Pipeline":
        """For Viewfinder's own commands. Until `load` or `swap`, it passes frames through."""
        pipeline = cls.__new__(cls)
        pipeline._open(config, silent)
        return pipeline

    def _open(self, config: Config, progress: Progress) -> None:
        super().__init__(config)
        self._calls, self._progress = Calls(config.places), progress

    def _results(
        self,
        sources: Sequence[Source],
        playback: Playback,
        writers: Callable[[ExitStack], list[list[Writer]]],
    ) -> Generator[Result, None, None]:
        with ExitStack() as unused:
            for source in sources:
                unused.callback(source.close)
            if not self._close.alive:
                raise ViewfinderError(CLOSED)
            self.choose_decoders(sources, offline=True)
            scheduler = self._schedule(sources, playback)
            unused.pop_all()
        with closing(scheduler), ExitStack() as files:
            yield from results_of(scheduler, writers(files))
            if scheduler.is_stopped:
                raise ViewfinderError(CLOSED)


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


def _text_output(name: PathLike | None, suffixes: Sequence[str], overwrite: bool) -> Output | None:
    if name is not None and Path(name).suffix.lower() not in suffixes:
        raise ViewfinderError(f"{name} must end in {' or '.join(suffixes)}. Rename it.")
    return None if name is None else Output.of_program(Path(name), overwrite)
