"""The recorder of the public API."""

import logging
import os
from contextlib import suppress
from dataclasses import replace
from multiprocessing.util import Finalize
from numbers import Real
from pathlib import Path

from ..core.errors import ViewfinderError
from ..core.files import scratch_beside
from ..core.scene import Scene
from ..render.style import Style
from .output import Output
from .video import VIDEO_SUFFIXES, VideoWriter


class Recorder:
    """Writes results as a video, as `--record` does. The keywords are those of `Result.save`.

    Frames keep their own times, or with `fps` follow one another at that rate.

    >>> with viewfinder.Recorder("people.mp4", overlay="boxes") as recorder:
    ...     for result in pipeline.run("street.mp4"):
    ...         recorder.write(result.filter("person"))
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        overlay: str = "full",
        *,
        fps: float | None = None,
        overwrite: bool = False,
        scores: bool = True,
        keypoints: bool = True,
        trails: bool = True,
    ) -> None:
        self._output = output = Output.of_program(Path(path), overwrite)
        if output.path.suffix.lower() not in VIDEO_SUFFIXES:
            raise ViewfinderError(f"{path} must end in {' or '.join(VIDEO_SUFFIXES)}. Rename it.")
        if not (fps is None or (isinstance(fps, Real) and 0.001 <= float(fps) <= 10_000)):
            raise ViewfinderError(f"fps is {fps!r}. Pass frames a second, such as 30.")
        style = Style(overlay=overlay, scores=scores, keypoints=keypoints, trails=trails)
        self._fps, self._count, self._is_closed = fps, 0, False
        # A file that exists may yet turn out to be a source, so it is replaced only at the end.
        self._part = scratch_beside(output.path.resolve()) if output.path.is_file() else None
        self._writer = VideoWriter(Output(self._part) if self._part else output, fps or 30, style)
        # Unlike `atexit`, it also runs as a `multiprocessing` child ends, and only in this process.
        self._at_exit = Finalize(None, self._close_at_exit, exitpriority=0)

    def write(self, result: Scene) -> None:
        """Add a frame. It is drawn and encoded while your program goes on.

        >>> with viewfinder.Recorder("still.mkv") as recorder:
        ...     recorder.write(result)
        """
        if self._is_closed:
            raise ViewfinderError("This recorder is closed. Open a new one.")
        if not isinstance(result, Scene):
            raise ViewfinderError(f"write takes a Result, and not a {type(result).__name__}.")
        if self._part and _is_same_file(self._output.path, result.source):
            part, self._part = self._part, None
            try:
                self.close()
            finally:
                part.unlink(missing_ok=True)
            raise ViewfinderError(f"{self._output} is being read. Record to another file.")
        if self._fps:
            timed = replace(result.frame, source="", shot=0, time=self._count / self._fps)
            result = replace(result, frame=timed)
        self._count += 1
        self._writer(result)

    def close(self) -> None:
        """Finish the file, as the end of a `with` block does, or else that of the program.

        >>> recorder = viewfinder.Recorder("closed.mp4")
        >>> recorder.write(result)
        >>> recorder.close()
        """
        if self._is_closed:
            return
        self._is_closed = True
        self._at_exit.cancel()
        try:
            self._writer.close()
        finally:
            if self._part and self._part.exists():
                with self._output.whole() as scratch:
                    self._part.replace(scratch)

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _close_at_exit(self) -> None:
        try:
            self.close()
        except ViewfinderError as error:
            logging.getLogger(__name__).error("%s", error)


def _is_same_file(path: Path, source: str) -> bool:
    with suppress(OSError):
        return path.samefile(source)
    return False
