"""A file that grows by whole records, such as lines of JSON or rows of a table."""

from collections.abc import Callable, Iterable
from typing import Protocol

from ..core.errors import naming
from .background import Background

_BACKLOG = 1000  # half a minute of a camera's results

Record = Callable[[], str]
"""Makes a record's text, which for a live source is done on the writer's thread."""


class File(Protocol):
    def write(self, content: bytes) -> int: ...

    def commit(self) -> None: ...

    def close(self) -> None: ...


class Target(Protocol):
    """Its `str` names it in messages."""

    def open(self) -> File: ...


class RecordWriter:
    """Several sources may share it. If one of them is live, it writes on a thread.

    The file is made for the first record.
    """

    def __init__(self, target: Target, live: bool) -> None:
        self._target = target
        self._file: File | None = None
        self._background = Background(target, self._write, _BACKLOG) if live else None

    @property
    def lost(self) -> int:
        """How many records of live sources have found no room."""
        return self._background.lost if self._background else 0

    def add(self, record: Record, is_live: bool) -> None:
        if self._background:
            self._background.put(lambda: record, is_live)
        else:
            with naming(self._target):
                self._write([record])

    def close(self) -> None:
        try:
            if self._background:
                self._background.close()
        finally:
            if self._file:
                with naming(self._target):
                    self._file.close()
        if self._background:
            self._background.raise_for_losses("line", "Write to a faster place.")

    def _write(self, records: Iterable[Record]) -> None:
        for record in records:
            self._file = self._file or self._target.open()
            self._file.write(record().encode(errors="backslashreplace"))
            self._file.commit()
