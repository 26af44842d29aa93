"""The recorder of the public API."""

import os
from contextlib import suppress
from numbers import Real
from pathlib import Path

from ..core.errors import ViewfinderError
from ..core.scene import Scene
from ..render.style import Style
from .output import Output
from .video import VIDEO_SUFFIXES, VideoWriter


class Recorder:
    """Writes results as a video, as `--record` does. The keywords are those of `Result.save`.

    Frames keep their own times. `fps` is only the rate that the file declares.

    >>> with viewfinder.Recorder("people.mp4", overlay="boxes") as recorder:
    ...     for result in pipeline.run("street.mp4"):
    ...         recorder.write(result.filter("person"))
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        overlay: str = "full",
        *,
        fps: float = 30,
        overwrite: bool = False,
        scores: bool = True,
        keypoints: bool = True,
        trails: bool = True,
    ) -> None:
        self._output = Output.of_program(Path(path), overwrite)
        if self._output.path.suffix.lower() not in VIDEO_SUFFIXES:
            raise ViewfinderError(f"{path} must end in {' or '.join(VIDEO_SUFFIXES)}. Rename it.")
        if not (isinstance(fps, Real) and 0.001 <= float(fps) <= 10_000):
            raise ViewfinderError(f"fps is {fps!r}. Pass frames a second, such as 30.")
        style = Style(overlay=overlay, scores=scores, keypoints=keypoints, trails=trails)
        self._writer: VideoWriter | None = VideoWriter(self._output, fps, style)
        self._is_empty: bool = True

    def write(self, result: Scene) -> None:
        """Add a frame. It is drawn and encoded while your program goes on.

        >>> with viewfinder.Recorder("still.mkv") as recorder:
        ...     recorder.write(result)
        """
        if self._writer is None:
            raise ViewfinderError("This recorder is closed. Open a new one.")
        with suppress(OSError):
            if self._is_empty and self._output.path.samefile(result.source):
                raise ViewfinderError(f"{self._output} is being read. Record to another file.")
        self._is_empty = False
        self._writer(result)

    def close(self) -> None:
        """Finish the file, as the end of a `with` block does.

        >>> recorder = viewfinder.Recorder("closed.mp4")
        >>> recorder.write(result)
        >>> recorder.close()
        """
        writer, self._writer = self._writer, None
        if writer:
            writer.close()

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
