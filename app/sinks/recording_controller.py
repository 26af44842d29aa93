"""Recordings and snapshots that are asked for in the window. Each gets a new file."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path

import platformdirs

from ..core import heap
from ..core.errors import ViewfinderError, explain
from ..core.scene import Scene
from ..render.style import Style
from .output import Output
from .screenshot import Screenshot
from .video import VideoWriter


def _new_file(folder: Path, suffix: str) -> Path:
    """Create an empty file named after the time, so that nobody else can take its name."""
    folder.mkdir(parents=True, exist_ok=True)
    stem = time.strftime("%Y-%m-%d-%H%M%S")
    for number in count(1):
        path = folder / (f"{stem}-{number}{suffix}" if number > 1 else f"{stem}{suffix}")
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    return path


class RecordingController:
    """A sink that makes the window's recordings and snapshots.

    Its controls return at once: whatever touches the disk is done in order on a thread.
    """

    def __init__(self, style: Style, tell: Callable[[str], None]) -> None:
        self.since: float | None = None  # when the recording began
        self._style, self._tell = style, tell
        self._recording: tuple[VideoWriter, Path] | None = None
        self._lock = threading.Lock()
        self._worker = ThreadPoolExecutor(1, "recording")

    def __call__(self, result: Scene) -> None:
        try:
            with self._lock:
                if self._recording:
                    self._recording[0](result)
        except ViewfinderError:
            self.stop()  # which logs the cause

    def start(self, rate: float) -> None:
        self.since = time.monotonic()
        self._worker.submit(self._run_logged, self._start, rate)

    def stop(self) -> None:
        if self.since is not None:
            self.since = None
            self._worker.submit(self._run_logged, self._stop)

    def snapshot(self, result: Scene) -> None:
        self._worker.submit(self._run_logged, self._snapshot, result)

    def close(self) -> None:
        self.stop()
        self._worker.shutdown()

    def _start(self, rate: float) -> None:
        try:
            path = _new_file(platformdirs.user_videos_path() / "Viewfinder", ".mp4")
            self._recording = VideoWriter(Output(path, overwrite=True), rate, self._style), path
        finally:
            self.since = self.since if self._recording else None

    def _stop(self) -> None:
        with self._lock:
            recording, self._recording = self._recording, None
        if recording:
            recorder, path = recording
            recorder.close()
            if path.stat().st_size:
                self._tell(f"Saved {path}")
            else:
                path.unlink()
                self._tell("No frame came, so nothing was recorded.")

    def _snapshot(self, result: Scene) -> None:
        path = _new_file(platformdirs.user_pictures_path() / "Viewfinder", ".png")
        with closing(Screenshot(Output(path, overwrite=True), self._style)) as screenshot:
            screenshot.tile()(result)
        self._tell(f"Saved {path}")

    def _run_logged(self, task: Callable[..., None], *arguments: object) -> None:
        try:
            task(*arguments)
        except Exception as error:
            logging.getLogger(__name__).error("%s", explain(error))
        heap.collect_and_trim()
