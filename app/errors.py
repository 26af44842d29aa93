"""The errors that users see."""


class ViewfinderError(Exception):
    """Bad input or set-up. The message names the thing, the cause and the remedy."""


class Cancelled(Exception):
    """Raised from a progress callback to stop the work that reports to it."""


def explain(error: BaseException) -> str:
    """An error as one message for a person."""
    if isinstance(error, ViewfinderError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"{type(error).__name__}: {error}"
