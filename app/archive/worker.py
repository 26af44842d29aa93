"""One GPU's share of a batch: several files at a time, through one pipeline."""

import os
import threading
from collections.abc import Sequence
from contextlib import closing

from ..capture.codec_pool import CodecPool
from ..capture.disk import open_path
from ..capture.nvdec import choose_decoder
from ..capture.source import Source
from ..core.errors import Cancelled, ViewfinderError, explain
from ..core.events import Event
from ..core.files import require_file
from ..core.frame import Frame
from ..core.registry import LOADED
from ..pipeline.pipeline import Pipeline
from ..pipeline.player import Playback
from ..pipeline.result import Result
from .folder import Paths
from .job import Job, Outcome, Task
from .outputs import FileOutputs

# Enough for every decoder of a large GPU while others are being opened. A CPU is busy with one.
FILES_ON_A_GPU, FILES_ON_A_CPU = 24, 2
_LONGEST_NAME = 255  # bytes, on Linux


class _Named(Source):
    """A file under the name that the user gave it, though it is opened by its whole path."""

    def __init__(self, inner: Source, name: str) -> None:
        self.inner, self.name, self.duration = inner, name, inner.duration

    def read(self) -> Frame | None:
        if frame := self.inner.read():
            frame.source = self.name
        self.damage = self.inner.damage
        return frame

    def close(self) -> None:
        self.inner.close()


class _Progress:
    """One file's receiver."""

    def __init__(self, task: Task, source: Source, outputs: FileOutputs) -> None:
        self.task, self.frames, self.objects = task, 0, 0
        self.has_ended = threading.Event()
        self.error: Exception | None = None
        self._source, self._outputs, self._time = source, outputs, 0.0

    def __call__(self, result: Result) -> None:
        self.frames, self.objects = self.frames + 1, self.objects + len(result)
        self._time = result.time
        self._outputs(result)

    def take_events(self, events: Sequence[Event]) -> None:
        self._outputs.take_events(events)

    def end(self, error: Exception | None) -> None:
        self.error = error
        self.has_ended.set()

    @property
    def bytes_done(self) -> float:
        duration = self._source.duration
        return self.task.size * min(self._time / duration, 1) if duration else 0


class Worker:
    """`process` is for many threads at once. Each opens its file, and waits for the scheduler.

    The `pipeline` is loaded, and stays the caller's to close.
    """

    def __init__(self, job: Job, pipeline: Pipeline) -> None:
        self._job, self._pipeline, self._codecs = job, pipeline, CodecPool()
        playback = Playback(stride=job.stride, places=lambda source: job.config.places)
        self._scheduler = pipeline.open_scheduler(playback)
        self._lock, self._under_way = threading.Lock(), set[_Progress]()
        self._failure: Exception | None = None  # that has ended the scheduler
        self._thread = threading.Thread(target=self._schedule, name="inference", daemon=True)
        self._thread.start()

    @property
    def bytes_under_way(self) -> float:
        """How much of the open files is done."""
        with self._lock:
            return sum(progress.bytes_done for progress in self._under_way)

    def process(self, task: Task) -> Outcome:
        """A bad file gives an outcome. What would spoil every file is raised, as a full disk is."""
        try:
            source = self._open(task)
        except (ViewfinderError, OSError) as error:
            return _failed(task, error)
        with closing(FileOutputs(self._job, task, source)) as outputs:
            progress = self._play(_Progress(task, source, outputs), source)
            if progress.error:
                return _failed(task, progress.error)
            outputs.commit()
        problem = source.damage and f"{task.name} {source.damage}."
        return Outcome(task, progress.frames, progress.objects, problem)

    def close(self) -> None:
        self._pipeline.group.interrupt()
        self._scheduler.close()
        self._thread.join()

    def _open(self, task: Task) -> Source:
        output = Paths.of(self._job.folder, task.relative, self._job.form).results
        if len(os.fsencode(output.name)) > _LONGEST_NAME:
            raise ViewfinderError(f"Its name is too long to add {output.suffix}. Shorten it.")
        source = _Named(open_path(str(require_file(task.path))), task.name)
        gpu, wanted = self._pipeline.group.backend.gpu, self._job.config.decoder
        try:
            choose_decoder(source.inner, gpu, wanted, pool=self._codecs)
        except BaseException:
            source.close()
            raise
        return source

    def _play(self, progress: _Progress, source: Source) -> _Progress:
        with self._lock:
            if self._failure:
                source.close()
                raise self._failure
            self._under_way.add(progress)
            self._scheduler.add(source, progress)
        progress.has_ended.wait()
        with self._lock:
            self._under_way.remove(progress)
        if self._failure and progress.error is self._failure:
            raise self._failure
        if failure := next((plugin.failure for plugin in LOADED if plugin.has_failed), None):
            raise ViewfinderError(failure)  # its stage has found nothing since
        return progress

    def _schedule(self) -> None:
        failure: Exception = Cancelled()
        try:
            self._scheduler.run()
        except Exception as error:
            failure = error
        with self._lock:
            self._failure = failure
            for progress in self._under_way:
                if not progress.has_ended.is_set():
                    progress.end(failure)


def _failed(task: Task, error: Exception) -> Outcome:
    problem = explain(error).replace(str(task.path), task.name)
    named = problem if task.name in problem else f"{task.name}: {problem}"
    return Outcome(task, problem=named, is_written=False)
