"""The pipeline as Python programs use it."""

import logging
import os
import weakref
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

from ..catalog.resolve import DEFAULT_MODEL, Choice
from ..frame import Bytes, Frame
from ..progress import Progress, silent
from ..runtime import open_backend
from .ensemble import Ensemble, History
from .feed import Feed
from .result import Result
from .sources import open_named

PathLike = str | os.PathLike[str]


class Pipeline:
    """Models, loaded and ready. Use it in a `with` block, from any thread.

    `models` are names or paths, as after `-m`. Further keywords are settings, such as `score=0.5`
    or `size=(608, 608)`. `progress(activity, fraction)` is called while files are fetched and
    engines built. Bad input raises `ViewfinderError`.
    """

    def __init__(
        self,
        *models: PathLike,
        backend: str = "auto",
        precision: str | None = None,
        weights: PathLike | None = None,
        labels: PathLike | None = None,
        progress: Progress = silent,
        **settings: object,
    ) -> None:
        chosen = Choice(
            names=tuple(os.fspath(model) for model in models) or (DEFAULT_MODEL,),
            weights=None if weights is None else Path(weights),
            labels=None if labels is None else Path(labels),
            settings={key: value for key, value in settings.items() if value is not None},
        ).models()
        opened = open_backend(backend)
        if opened.reason:
            logging.getLogger(__name__).warning("Running on the CPU: %s.", opened.reason)
        self._ensemble = Ensemble(opened, chosen, precision, progress)
        self._close = weakref.finalize(self, self._ensemble.close)
        self._close.atexit = False  # a daemon thread may still be inside it then
        self._progress, self._history, self._numbers = progress, History(), count()

    @property
    def backend(self) -> str:
        """Which one runs: "tensorrt" or "onnxruntime"."""
        return self._ensemble.backend.target.backend

    @property
    def precision(self) -> str:
        return self._ensemble.precision

    def __call__(self, image: Bytes, channels: str) -> Result:
        """Run on a uint8 array of your own, whose `channels` are "rgb", "bgr" or "gray"."""
        frame = replace(Frame.from_image(image, channels), number=next(self._numbers))
        # The result gets a copy, so that the caller may reuse or draw on the array.
        pinned = self._ensemble.backend.pin(frame)
        return self._ensemble.process(frame.packed() if pinned is frame else pinned, self._history)

    def run(self, source: PathLike | int | None = None) -> Generator[Result, None, None]:
        """A result for every frame of a file, or for the newest frames of a camera."""
        opened = open_named(None if source is None else str(source), self._progress)
        history = History()
        with closing(Feed(opened, self._ensemble.backend.pin)) as feed:
            while frame := feed.next():
                yield self._ensemble.process(frame, history)

    def close(self) -> None:
        """Free the models' memory. Results stay valid."""
        self._close()

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
