"""One input's outputs, which are written out of sight and appear only when they are whole."""

import os
import secrets
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from ..capture.source import Source
from ..core.errors import ViewfinderError, naming
from ..core.events import Event
from ..core.scene import Scene
from ..pipeline.events import Writer, open_writers
from ..sinks.json_lines import json_lines
from ..sinks.output import Output
from .folder import PARTS, Paths
from .job import Job, Task


class FileOutputs:
    def __init__(self, job: Job, task: Task, source: Source) -> None:
        self._paths, self._files = Paths.of(job.folder, task.relative, job.form), ExitStack()
        self._parts: dict[Path, Path] = {}  # by the path that each is to get
        self._folder, self._of_events = job.folder / PARTS, list[Writer]()
        with naming(self._paths.results):
            self._folder.mkdir(exist_ok=True)
            if job.config.places:
                events, counts = map(self._part, (self._paths.events, self._paths.counts))
                [self._of_events] = open_writers(
                    [source], Output(events), Output(counts), job.interval, self._files
                )
            self._write = self._open_results(job.form, self._part(self._paths.results))

    def __call__(self, result: Scene) -> None:
        with naming(self._paths.results):
            self._write(result)
        for writer in self._of_events:
            writer(result)

    def take_events(self, events: Sequence[Event]) -> None:
        for writer in self._of_events:
            writer.take_events(events)

    def commit(self) -> None:
        with naming(self._paths.results):
            self._files.close()
            for path, part in self._parts.items():
                with part.open("rb") as file:
                    os.fsync(file.fileno())  # or a power cut could leave it empty under its name
                path.parent.mkdir(parents=True, exist_ok=True)
                part.replace(path)

    def close(self) -> None:
        """Discard whatever has not been committed."""
        with suppress(OSError, ViewfinderError):
            self._files.close()
        for part in self._parts.values():
            part.unlink(missing_ok=True)

    def _part(self, path: Path) -> Path:
        self._parts[path] = self._folder / secrets.token_hex(8)
        return self._parts[path]

    def _open_results(self, form: str, path: Path) -> Callable[[Scene], object]:
        if form == "parquet":
            from .parquet import ParquetResults  # which is slow to load

            return self._files.enter_context(closing(ParquetResults(path)))
        file = self._files.enter_context(path.open("w", 1 << 18, "utf-8"))
        return lambda result: file.write(json_lines(result))
