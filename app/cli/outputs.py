"""The one rule for the files that commands write. Each is claimed before any work is done.

A file that exists is replaced only with --overwrite, and an input never. One run writes a file at
a time.
"""

import fcntl
import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..capture import MODEL_SUFFIXES, files_named
from ..capture.folders import PICTURE_SUFFIXES
from ..capture.playlists import with_their_parts
from ..catalog.model import Model
from ..catalog.store import find
from ..core.errors import ViewfinderError, naming
from ..core.files import some
from ..core.registry import LOADED
from ..sinks.output import STANDARD_OUTPUT, Output, is_stream
from .console import say

_NOT_JSON = {
    *(".csv", ".tsv", ".xls", ".xlsx", ".ods", ".parquet", ".db", ".sqlite", ".npy", ".npz"),
    *(".xml", ".html", ".yaml", ".yml", ".pdf", ".pkl", ".py", ".gz", ".bz2", ".xz", ".zip"),
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".ts", ".mts", ".h264", ".gif"),
    *PICTURE_SUFFIXES,
    *MODEL_SUFFIXES,
}


class Outputs:
    """The output files that a command has claimed, locked until its `with` block ends.

    On exit it reports which were written.
    """

    def __init__(
        self, options: Namespace, models: Sequence[Model], sources: Iterable[Path] = ()
    ) -> None:
        self._options, self._models, self._sources = options, models, list(sources)
        self._flags: dict[Path, str] = {}  # by resolved path
        self._changed_at: dict[Path, int | None] = {}
        self._folders: list[Path] = []
        self._locks = ExitStack()

    def claim(
        self, flag: str, path: Path | None, suffixes: Collection[str], or_else: str = ""
    ) -> Output | None:
        """Claim a file whose name ends in one of `suffixes`. None if no file is asked for."""
        if path and not path.is_dir() and path.suffix.lower() not in suffixes:
            raise _refusal(flag, path, f"must end in {' or '.join(suffixes)}{or_else}")
        return self._claim(flag, path) if path else None

    def claim_json(self, flag: str, path: Path | None) -> Output | None:
        """Claim a file for JSON, or standard output. None if neither is asked for."""
        if path is None:
            return None
        if path == STANDARD_OUTPUT:
            if self._flags.setdefault(path, flag) != flag:
                raise _refusal(flag, path, f"is also given to {self._flags[path]}", "Name a file")
            if not _can_write(sys.stdout.fileno()):
                raise _refusal(flag, path, "is standard output, which is closed", "Name a file")
            return Output(path)
        if path.suffix.lower() in _NOT_JSON:
            if self._is_input(path):
                raise _refusal(flag, path, "would overwrite an input")
            remedy = "Choose a name that ends in .json or .jsonl"
            raise _refusal(flag, path, f"would hold JSON, not {path.suffix}", remedy)
        return self._claim(flag, path)

    def claim_folder(self, flag: str, folder: Path, places: Iterable[list[Path] | Path]) -> Output:
        """Claim a folder, for lists of files in it and for whole sub-folders."""
        if problem := _why_unwritable(folder / "file"):
            raise _refusal(flag, folder, problem)
        self._lock(flag, folder / "pictures")  # inside it, since its parent may be read-only
        wanted = (place.glob("*") if isinstance(place, Path) else place for place in places)
        uses = Counter(path for paths in wanted for path in paths)
        if twice := next((path for path, count in uses.items() if count > 1), None):
            raise _refusal(flag, folder, f"would get two of {twice.name}", "Rename one's input")
        if taken := [path for path in uses if path.exists()]:
            inputs = {_identity(file) for file in self._inputs() if file.exists()}
            if inputs.intersection(map(_identity, taken)):
                raise _refusal(flag, folder, "would overwrite an input", "Choose another folder")
            if not self._options.overwrite:
                remedy = "Choose another folder, or add --overwrite"
                raise _refusal(flag, folder, f"has {taken[0].relative_to(folder)} already", remedy)
        self._folders.append(folder)
        return Output(folder, self._options.overwrite)

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._locks.close()
        if isinstance(error, BrokenPipeError):  # harmless only if the pipe was the one output
            unfinished = [str(path) for path in (*self._changed_at, *self._folders)]
            unfinished += [plugin.name for plugin in LOADED if plugin.sinks]
            if unfinished:
                raise ViewfinderError(
                    f"The pipe's reader quit, which cut short {some(unfinished)}. "
                    "Let it read to the end, or write to a file."
                ) from None
        has_failed = isinstance(error, Exception)  # Ctrl-C is how a live run ends
        for path, before in self._changed_at.items():
            if _changed_at(path) != before:
                say(f"Kept {path} as far as it got." if has_failed else f"Wrote {path}")

    def _claim(self, flag: str, path: Path) -> Output:
        if flag == "--record" and path.is_dir():
            raise _refusal(flag, path, "is a folder", "To save pictures in it, end its name in /")
        if problem := self._problem(path):
            raise _refusal(flag, path, problem)
        if not is_stream(path):
            self._lock(flag, path)
            if path.exists() and not self._options.overwrite:
                remedy = "Choose another name, or add --overwrite to replace it"
                raise _refusal(flag, path, "exists", remedy)
        self._flags[path.resolve()], self._changed_at[path] = flag, _changed_at(path)
        return Output(path, self._options.overwrite)

    def _lock(self, flag: str, path: Path) -> None:
        try:
            with naming(path):
                self._locks.enter_context(_locked(path.resolve()))
        except _Locked:
            raise _refusal(flag, path, "is being written by another run") from None

    def _problem(self, path: Path) -> str | None:
        if self._is_input(path):
            return "would overwrite an input"
        if path.is_dir():
            return "is a folder"
        if Path(os.path.realpath(path)).is_symlink():
            return "is a link that leads back to itself"
        if path.resolve() in self._flags:
            return f"is also given to {self._flags[path.resolve()]}"
        return _why_unwritable(path)

    def _is_input(self, path: Path) -> bool:
        return path.exists() and any(
            file.exists() and path.samefile(file) for file in self._inputs()
        )

    def _inputs(self) -> Iterator[Path]:
        calibrated_on = files_named(self._options.calibrate) if self._options.calibrate else []
        yield from with_their_parts([*self._sources, *calibrated_on])
        yield from (plugin.file for plugin in LOADED if plugin.file)
        for model in self._models:
            labels = [model.labels] if isinstance(model.labels, Path) else []
            yield from filter(None, map(find, [*model.all_files, *labels]))
            yield from model.cards


def _refusal(
    flag: str, path: Path, problem: str, remedy: str = "Choose another name"
) -> ViewfinderError:
    return ViewfinderError(f"{flag} {path} {problem}. {remedy}.")


def _why_unwritable(path: Path) -> str | None:
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if not os.access(nearest, os.W_OK) or not (nearest == path or nearest.is_dir()):
        return f"cannot be written, because {nearest} is read-only or no folder"
    return None


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _can_write(descriptor: int) -> bool:
    return fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY


def _changed_at(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.is_file() else None


class _Locked(Exception):
    """Another process holds the lock."""


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Lock a hidden file beside `path`, which itself is not made until there is something for it.

    The system frees the lock of a run that is killed, so a lock file that is left does no harm.
    """
    lock = path.with_name(f".{path.name}.lock")
    new_folders = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.callback(_remove_if_empty, new_folders)
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        stack.callback(os.close, descriptor)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise _Locked from None
        if os.fstat(descriptor).st_nlink == 0:  # its holder removed it since we opened it
            raise _Locked
        stack.callback(lock.unlink, missing_ok=True)
        yield


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
