"""What every source of frames offers."""

from collections.abc import Sequence
from pathlib import Path

from ..frame import Frame


class Source:
    """One thread at a time may use a source."""

    name: str
    files: Sequence[Path] = ()  # that it reads
    live: bool = False  # frames come whether or not anybody reads them
    duration: float | None = None  # seconds within which `seek` works
    rate: float | None = None  # frames a second, as far as the source says
    count: int | None = None  # of its frames, likewise

    def read(self) -> Frame | None:
        """The next frame, or None at the end. A source with no frame at all raises."""
        raise NotImplementedError

    def seek(self, seconds: float) -> None:
        """Make the frame shown at that time the next. Seeking to 0 works even after `close`."""
        raise NotImplementedError

    def close(self) -> None:
        pass
