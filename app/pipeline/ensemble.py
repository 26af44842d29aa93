"""Loaded models that run together on one upload of each frame."""

import logging
import queue
import shlex
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from ..catalog.model import Model
from ..errors import ViewfinderError
from ..frame import Frame
from ..progress import Progress, silent
from ..runtime.contract import PRECISIONS, Backend, Unloadable
from ..stages.contract import Blueprint, Stage
from .building import build
from .cache import COMPLAINT
from .crew import Crew
from .history import History
from .result import Result

_OVERFLOW = "%s gave values that are not numbers, so objects may be missed. %s"
_UNSOUND = "The %s engine of %s may give wrong results: %s. %s"


def _remedy(model: Model) -> str:
    return f"Run `viewfinder verify {shlex.quote(model.reference)} --fix`, or use --precision fp32."


def choose_precision(backend: Backend, wanted: str | None) -> str:
    if wanted is not None and wanted not in PRECISIONS:
        raise ViewfinderError(f"There is no precision {wanted!r}. Use {', '.join(PRECISIONS)}.")
    if wanted in backend.precisions:
        return str(wanted)
    if wanted:
        logging.getLogger(__name__).warning("The CPU runs FP32; %s needs TensorRT.", wanted.upper())
    return backend.precisions[0]


class Ensemble:
    """Any threads may load, use or close one. With no models it passes frames through."""

    def __init__(
        self,
        backend: Backend,
        models: Sequence[Model] = (),
        precision: str | None = None,
        progress: Progress = silent,
        warns: bool = True,  # of overflows
        depth: int = 1,  # how many frames may be under way, if there is memory for them
    ) -> None:
        self.backend, self.precision = backend, choose_precision(backend, precision)
        self.blueprints: list[Blueprint] = []
        self._warned = {model.name for model in models if not warns}
        self._crews = [Crew(backend)]
        try:
            for model in models:
                try:
                    self._load(model, progress)
                except Unloadable as reason:
                    self._load(model, progress, refused=str(reason))
            with suppress(ViewfinderError):
                while len(self._crews) < depth:
                    self._add_crew()
        except BaseException:
            self.close()
            raise
        self._turnstile, self._idle = threading.Lock(), queue.SimpleQueue[Crew]()
        for crew in self._crews:
            self._idle.put(crew)

    @property
    def stages(self) -> list[Stage]:
        """The first crew's, whose criteria hold for all."""
        return self._crews[0].stages

    @property
    def frames_at_once(self) -> int:
        """Of one source."""
        return 1 if any(stage.remembers for stage in self.stages) else len(self._crews)

    def _load(self, model: Model, progress: Progress, refused: str = "") -> None:
        blueprint = build(model, self.backend, self.precision, progress, refused)
        progress(f"Loading {model.name}", None)
        self._crews[0].add(blueprint)
        self.blueprints.append(blueprint)
        for part in blueprint.parts:
            if (file := part.network / COMPLAINT).exists():
                details = self.precision.upper(), part.model.name, file.read_text("utf-8")
                self._warn_once(model, _UNSOUND, *details)

    def _add_crew(self) -> None:
        crew = Crew(self.backend)
        try:
            for blueprint in self.blueprints:
                crew.add(blueprint)
        except BaseException:
            crew.close()
            raise
        self._crews.append(crew)

    def reset_criteria(self) -> None:
        for stage, blueprint in zip(self.stages, self.blueprints, strict=False):
            stage.criteria = blueprint.criteria

    def process(self, frame: Frame, history: History) -> Result:
        return self.submit(frame, history)()

    def submit(self, frame: Frame, history: History) -> Callable[[], Result]:
        """Start on a frame as soon as a crew is free. What it gives waits for the result.

        One source's frames must be waited for in their order.
        """
        if not self.blueprints:
            return lambda: Result(frame, {}, {"decode": frame.read_seconds}, 0.0)
        next(work := self._work(frame, history))
        return work.__next__

    def _work(self, frame: Frame, history: History) -> Iterator[Any]:
        """As a generator it frees its crew even if it is abandoned."""
        with self._turnstile:  # or a source that always has a frame could starve the others
            crew = self._idle.get()
        try:
            start = frame.arrival or time.perf_counter()  # a file's frames are read ahead
            image, shot = self.backend.upload(frame), history.at(frame)
            asked = [stage.criteria for stage in self.stages]  # once: the panel may change them
            crew.submit(image, asked, shot)
            yield
            timings = {"decode": frame.read_seconds, **image.timings()}  # while the GPU is busy
            found, seconds, invalid = crew.collect()
            objects = {
                own.model: shot.followed(own, frame, criteria)
                for own, criteria in zip(found, asked, strict=True)
            }
        finally:
            self._idle.put(crew)
        for blueprint, count in zip(self.blueprints, invalid, strict=True):
            if count:
                self._warn_once(blueprint.model, _OVERFLOW, blueprint.model.name)
        yield Result(frame, objects, timings | seconds, time.perf_counter() - start, sum(invalid))

    def _warn_once(self, model: Model, message: str, *details: str) -> None:
        if model.name not in self._warned:
            self._warned.add(model.name)
            logging.getLogger(__name__).warning(message, *details, _remedy(model))

    def interrupt(self) -> None:
        """Make slow work on other threads raise `Cancelled`. Only `close` may follow."""
        for crew in self._crews:
            crew.interrupt()

    def close(self) -> None:
        for crew in self._crews:
            crew.close()

    def __enter__(self) -> "Ensemble":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
