"""Reading users' text files, writing files whole, and where the cache is."""

import fcntl
import os
import re
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from .errors import ViewfinderError, naming

MAX_TEXT_BYTES = 1 << 20
LOCK = ".lock"  # of a claimed folder
_ABANDONED_SECONDS = 600
_IMPOSTORS = {
    b"<": "a web page, as a failed download leaves",
    b"version https://git-lfs": "a Git LFS pointer",
    b"PK\x03\x04": "a zip archive or a PyTorch checkpoint",
    b"\x1f\x8b": "a gzip archive",
}


def user_path(name: str | os.PathLike[str]) -> Path:
    """With ~ expanded. `Path.expanduser` would raise on a name such as ~draft.mp4."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def cache_folder() -> Path:
    chosen = os.environ.get("VIEWFINDER_CACHE")
    return user_path(chosen) if chosen else platformdirs.user_cache_path("viewfinder")


def config_folder() -> Path:
    return platformdirs.user_config_path("viewfinder")


def cache_subfolder(folder: Path) -> Path:
    """Make a folder in the cache, ready to be written to."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise ViewfinderError(f"Cannot write to {folder}. Set VIEWFINDER_CACHE to another folder.")
    return folder


def require_file(path: Path) -> Path:
    if not path.is_file():
        problem = "is not a file" if path.exists() else "does not exist"
        raise ViewfinderError(f"{path} {problem}. Check the path.")
    return path


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """A cfg, label or TOML file, with any BOM removed and newlines made uniform."""
    if require_file(path).stat().st_size > max_bytes:
        limit = f"{max_bytes >> 20} MiB limit"
        raise ViewfinderError(f"{path} is over the {limit} for text files. Check the path.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ViewfinderError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def impostor(start: bytes) -> str | None:
    """What a file with these first bytes really is, if it is plainly no model. Else None."""
    text = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    really = next((what for magic, what in _IMPOSTORS.items() if text.startswith(magic)), None)
    if really is None and len(start) < 16:
        return f"only {len(start)} bytes long" if start else "empty"
    return really


def slug(text: str) -> str:
    """Text made safe as part of a file name."""
    return re.sub(r"[^A-Za-z0-9.]+", "-", text).strip("-.")[:80]


def scratch_beside(path: Path) -> Path:
    """A new hidden name in its folder, with its suffix."""
    return path.with_name(f".part-{secrets.token_hex(4)}{path.suffix}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` if the block succeeds, and vanishes if not."""
    if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_beside(path)
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if str(error.filename) == str(scratch):
            error.filename = str(path)
        raise
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def claimed_folder(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other runs out of it. The system frees the lock of a killed one."""
    with naming(folder):
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder / LOCK, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ViewfinderError(
                f"Another run is writing to {folder}. Stop it, or choose another folder."
            ) from None
        yield
    finally:
        os.close(descriptor)


def sweep_scratch(folder: Path) -> None:
    """Remove the scratch files that a killed process left behind in `replacing`."""
    for scratch in folder.glob(".part-*"):
        with suppress(OSError):
            if time.time() - scratch.stat().st_mtime > _ABANDONED_SECONDS:
                scratch.unlink()


def printable(text: str) -> str:
    """Text with control characters and undecodable bytes escaped, so that it is safe to print."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def some(names: Sequence[str], most: int = 4) -> str:
    """The first few names joined by commas, and how many more there are."""
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed


def counted(count: int, thing: str) -> str:
    ending = "es" if thing.endswith("s") else "s"
    noun = thing if count == 1 else thing + ending
    return f"{count:,} {noun}"
