"""A service's files: a series for each kind, which turns over by day and stays within a size."""

import io
import logging
import os
import re
import threading
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

from ..core.errors import explain, naming
from ..sinks.output import GrowingFile
from ..sinks.records import RecordWriter

_PARTS = 16  # of the whole size, which no file outgrows by more than a record
_NAME = re.compile(r"(\d{4}-\d\d-\d\d)-(\d{6})\.(jsonl|csv)")
_KINDS = "results", "events", "counts"


def today() -> str:
    return datetime.now(timezone.utc).date().isoformat()


def _files_in(folder: Path) -> list[Path]:
    """Ours alone, the oldest first."""
    return sorted(path for path in folder.glob("*") if _NAME.fullmatch(path.name))


class Quota:
    """Deletes old files to keep the series within a size: results first, which are the bulk."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.folder, self.part_bytes = folder, max_bytes // _PARTS
        self._max_bytes, self._lock = max_bytes, threading.Lock()

    def make_room(self) -> None:
        """Leave room for each series' newest file to fill up."""
        with self._lock:
            results, *others = (_files_in(self.folder / kind)[:-1] for kind in _KINDS)
            rest = sorted((path for own in others for path in own), key=lambda path: path.name)
            sizes = {}
            for path in *results, *rest:
                with suppress(FileNotFoundError):  # users may move files away
                    sizes[path] = path.stat().st_size
            excess = sum(sizes.values()) + len(_KINDS) * self.part_bytes - self._max_bytes
            for path, size in sizes.items():
                if excess <= 0:
                    break
                path.unlink(missing_ok=True)
                excess -= size


class Journal:
    """One series, such as events/2026-12-30-000000.jsonl, as the target of a `RecordWriter`.

    A record that cannot be written is dropped and counted, and the next is tried all the same.
    """

    def __init__(self, quota: Quota, name: str, suffix: str, header: str = "") -> None:
        self.name, self._unwritten = name, 0
        self.writer: RecordWriter | None = None
        self._quota, self._suffix, self._header = quota, suffix, header.encode()
        self._folder, self._size = quota.folder / name, 0
        self._file: GrowingFile | None = None
        self._path = self._folder  # of that file, once there is one
        self._is_failing = False
        with naming(self._folder):
            for newest in _files_in(self._folder)[-1:]:
                _cut_to_whole_lines(newest)

    @property
    def dropped(self) -> int:
        """The lines that could not be written, or came faster than they could."""
        return self._unwritten + (self.writer.lost if self.writer else 0)

    def __str__(self) -> str:
        return str(self._folder)

    def open(self) -> "Journal":
        return self

    def write(self, content: bytes) -> int:
        try:
            if content:
                self._append(content)
                self._is_failing = False
        except OSError as error:
            self._unwritten += content.count(b"\n")
            self.close()
            if not self._is_failing:
                message = "Lines are dropped until %s can be written again. %s"
                logging.getLogger(__name__).warning(message, self, explain(error))
            self._is_failing = True
        return len(content)

    def commit(self) -> None:
        """`write` has done so already."""

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _append(self, content: bytes) -> None:
        is_full = self._size + len(content) > self._quota.part_bytes
        # Users may clear the folder meanwhile.
        is_current = self._path.name.startswith(today()) and self._path.exists()
        if is_full or not is_current:
            self.close()
        file = self._file = self._file or self._next_file(len(content))
        content = content if self._size else self._header + content
        file.write(content)
        file.commit()
        self._size += len(content)

    def _next_file(self, needed: int) -> GrowingFile:
        """Today's last one if that has room, and else a new one."""
        self._folder.mkdir(parents=True, exist_ok=True)
        day, number, self._size = today(), 0, 0
        todays = [path for path in _files_in(self._folder) if path.name.startswith(day)]
        for last in todays[-1:]:
            number, self._size = int(last.stem[-6:]), last.stat().st_size
            if self._size and self._size + needed > self._quota.part_bytes:
                number, self._size = number + 1, 0
        self._path = self._folder / f"{day}-{number:06}{self._suffix}"
        file = GrowingFile(io.FileIO(self._path, "ab"))
        with suppress(OSError):  # the record matters more, and the next file tries again
            self._quota.make_room()
        return file


def _cut_to_whole_lines(path: Path) -> None:
    """A kill or a power cut may have left the start of one."""
    with path.open("r+b") as file:
        end = file.seek(0, os.SEEK_END)
        while end:
            start = file.seek(max(end - (1 << 16), 0))
            if (newline := file.read(end - start).rfind(b"\n")) >= 0:
                end = start + newline + 1
                break
            end = start
        if end < file.seek(0, os.SEEK_END):
            file.truncate(end)
