"""Loaded models that run together on one upload of each frame."""

import logging
import shlex
import threading
import time
from collections.abc import Sequence

from ..catalog.model import Model
from ..errors import ViewfinderError
from ..frame import Frame
from ..progress import Progress, silent
from ..runtime.contract import PRECISIONS, Backend, Lane, Unloadable
from ..stages import make_stage
from ..stages.contract import Blueprint, Stage
from .building import build
from .cache import COMPLAINT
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
    """Any thread may load, use or close one. With no models it passes frames through."""

    def __init__(
        self,
        backend: Backend,
        models: Sequence[Model] = (),
        precision: str | None = None,
        progress: Progress = silent,
        warns: bool = True,  # of overflows
    ) -> None:
        self.backend, self.precision = backend, choose_precision(backend, precision)
        self.stages: list[Stage] = []
        self.blueprints: list[Blueprint] = []
        self._warned = {model.name for model in models if not warns}
        self._lanes: list[Lane] = []
        self._busy = threading.Lock()
        self._closed = False
        try:
            for model in models:
                try:
                    self._load(model, progress)
                except Unloadable as reason:
                    self._load(model, progress, refused=str(reason))
        except BaseException:
            self.close()
            raise

    def _load(self, model: Model, progress: Progress, refused: str = "") -> None:
        blueprint = build(model, self.backend, self.precision, progress, refused)
        progress(f"Loading {model.name}", None)
        self._lanes.append(self.backend.lane())
        self.stages.append(make_stage(self._lanes[-1], blueprint))
        self.blueprints.append(blueprint)
        for part in blueprint.parts:
            if (file := part.network / COMPLAINT).exists() and model.name not in self._warned:
                self._warned.add(model.name)
                details = self.precision.upper(), part.model.name, file.read_text("utf-8")
                logging.getLogger(__name__).warning(_UNSOUND, *details, _remedy(model))

    def process(self, frame: Frame, history: History) -> Result:
        with self._busy:
            if self._closed:
                raise ViewfinderError("This pipeline is closed. Open a new one.")
            if not self.stages:
                return Result(frame, {}, {"decode": frame.read_seconds}, 0.0)
            start = frame.arrival or time.perf_counter()  # a file's frames are read ahead
            image, memories = self.backend.upload(frame), history.at(frame)
            asked = [stage.criteria for stage in self.stages]  # once: the panel may change them
            for stage, criteria in zip(self.stages, asked, strict=True):
                stage.submit(image, criteria, memories[stage.name])
            collected = [stage.collect() for stage in self.stages]
            timings = {"decode": frame.read_seconds, **image.timings()}
            for _, seconds in collected:
                for step, spent in seconds.items():
                    timings[step] = timings.get(step, 0.0) + spent
            for stage, blueprint in zip(self.stages, self.blueprints, strict=True):
                if stage.invalid and stage.name not in self._warned:
                    self._warned.add(stage.name)
                    logging.getLogger(__name__).warning(
                        _OVERFLOW, stage.name, _remedy(blueprint.model)
                    )
            objects = {
                found.model: history.followed(found, frame, criteria)
                for (found, _), criteria in zip(collected, asked, strict=True)
            }
            invalid = sum(stage.invalid for stage in self.stages)
            return Result(frame, objects, timings, time.perf_counter() - start, invalid)

    def interrupt(self) -> None:
        """Make a slow `process` on another thread raise `Cancelled`. Only `close` may follow."""
        for lane in self._lanes:
            lane.interrupt()

    def close(self) -> None:
        with self._busy:
            self._closed = True
            self.stages = []
            while self._lanes:
                self._lanes.pop().close()

    def __enter__(self) -> "Ensemble":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
