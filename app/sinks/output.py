"""Writing an output file, whole or a record at a time, and overwriting only when asked to."""

import io
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from errno import EEXIST
from pathlib import Path

from ..core.errors import ViewfinderError, naming
from ..core.files import replacing, user_path

STANDARD_OUTPUT = Path("-")


@dataclass(frozen=True)
class Output:
    """A file to be written. Without `overwrite`, one that has appeared meanwhile is left alone."""

    path: Path
    overwrite: bool = False

    @classmethod
    def of_program(cls, path: Path, overwrite: bool) -> "Output":
        """A file that a Python program names. It is refused at once if it must not be replaced."""
        if (path := user_path(path)).is_file() and not overwrite:
            raise ViewfinderError(f"{path} exists. Choose another name, or pass overwrite=True.")
        return cls(path, overwrite)

    def __str__(self) -> str:
        return "standard output" if self.path == STANDARD_OUTPUT else str(self.path)

    def open(self) -> "GrowingFile":
        """Create the file, to be written piece by piece."""
        if self.path == STANDARD_OUTPUT:
            return GrowingFile(io.FileIO(sys.stdout.fileno(), "wb", closefd=False))
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.overwrite or is_stream(self.path):
            return GrowingFile(io.FileIO(self.path, "wb"))
        return GrowingFile(io.FileIO(self.path.resolve(), "xb"))  # a link may point at nothing yet

    @contextmanager
    def whole(self) -> Iterator[Path]:
        """A scratch path that takes the file's place if the block succeeds."""
        with naming(self), replacing(self.path) as scratch:
            yield scratch
            if self.path.is_file():
                if not self.overwrite:
                    raise FileExistsError(EEXIST, os.strerror(EEXIST))
                shutil.copymode(self.path, scratch)  # a private file stays private


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a character device, where writing destroys nothing."""
    return path.is_fifo() or path.is_char_device()


class GrowingFile:
    """A file that stays readable when a write fails: it is cut back to the last `commit`.

    A failure is raised by `commit`, and `write` ignores all that follows it. FFmpeg calls `write`,
    and would otherwise go on to patch the header of a file whose end is missing.
    """

    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        self._is_regular = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        self._committed = self._size()
        self._error: OSError | None = None
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def write(self, content: bytes) -> int:
        rest = memoryview(content)
        while rest and not self._error:
            try:
                rest = rest[os.write(self._file.fileno(), rest) :]
            except OSError as error:
                self._error = error
        return len(content)

    def commit(self) -> None:
        """Mark all that was written as complete, or raise what kept it from being written."""
        if not self._error:
            self._committed = self._size()
            return
        if self._is_regular:
            with suppress(OSError):
                self._file.seek(self._file.truncate(self._committed))
        raise self._error

    def close(self) -> None:
        self._file.close()

    def _size(self) -> int:
        return os.fstat(self._file.fileno()).st_size if self._is_regular else 0


class DeferredFile:
    """A `GrowingFile` that stays in memory until its first `commit`, so no bare header is left."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._file: GrowingFile | io.BytesIO = io.BytesIO()

    def write(self, content: bytes) -> int:
        return self._file.write(content)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def seekable(self) -> bool:
        return not is_stream(self._output.path)

    def commit(self) -> None:
        if isinstance(self._file, io.BytesIO):
            start, self._file = self._file.getvalue(), self._output.open()
            self._file.write(start)
        self._file.commit()

    def close(self) -> None:
        self._file.close()
