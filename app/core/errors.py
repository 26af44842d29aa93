"""The errors that users see."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class ViewfinderError(Exception):
    """Bad input or set-up. The message names the thing, the cause and the remedy.

    >>> try:
    ...     pipeline("missing.jpg")
    ... except viewfinder.ViewfinderError as error:
    ...     print(error)
    missing.jpg does not exist. Check the path.
    """


class Mistakes(ViewfinderError):
    """All that is wrong with a file. The command line gives each a line."""

    def __init__(self, errors: Iterable[ViewfinderError]) -> None:
        self.messages = [*dict.fromkeys(map(str, errors))]
        super().__init__(" ".join(self.messages))


class Cancelled(Exception):
    """Raised from a progress callback to stop the work that reports to it."""


def explain(error: BaseException) -> str:
    """An error as one message for a person."""
    if isinstance(error, ViewfinderError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"{type(error).__name__}: {error}"


@contextmanager
def needs_extra(extra: str, subject: str) -> Iterator[None]:
    """Turn a failed import of an optional library into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ViewfinderError(
            f"{subject} needs {error.name}. Run `pip install '.[{extra}]'` in Viewfinder's clone."
        ) from None


@contextmanager
def naming(target: object) -> Iterator[None]:
    """Turn a failed write into an error that names `target`.

    The OSError itself, as from a full disk, may hold no file name.
    """
    try:
        yield
    except BrokenPipeError:
        raise
    except FileExistsError:
        raise ViewfinderError(
            f"Cannot write {target}: a file has taken that name. Choose another."
        ) from None
    except OSError as error:
        if error.errno == errno.EBADF:
            raise ViewfinderError(f"Cannot write {target}: it is closed. Open it.") from None
        raise ViewfinderError(
            f"Cannot write {target}: {error.strerror or error}. Make room, or choose another place."
        ) from None
