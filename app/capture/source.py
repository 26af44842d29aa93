"""The interface of every source of frames."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..core.frame import Frame
from ..core.geometry import Size
from .decoding import Decoder


class CaptureMode(NamedTuple):
    """How to open a source: a camera's mode, and TLS checking. Unset fields are chosen for it."""

    size: Size | None = None
    rate: float | None = None
    pixel_format: str | None = None
    insecure: bool = False  # any certificate is accepted

    def without_mode(self) -> "CaptureMode":
        return CaptureMode(insecure=self.insecure)


ANY_MODE = CaptureMode()


class Source:
    """The base class of all sources of frames. Only one thread at a time may use a source."""

    name: str  # with no password
    files: Sequence[Path] = ()  # that it reads
    live: bool = False  # frames come whether or not anybody reads them
    duration: float | None = None  # seconds within which `seek` works
    rate: float | None = None  # frames a second, as far as the source says
    count: int | None = None  # of its frames, likewise
    ordinal: str = ""  # such as " (2)", appended to the name of a source that is given twice
    mode: str = ""  # what a camera is set to, for display
    offline: str | None = None  # why a live source is being waited for
    damage: str = ""  # what is wrong with a file that is read all the same, as after its name
    coding: tuple[str, str | None] | None = None  # codec and pixel format, if `decode_with` works
    is_piped: bool = False  # so it can be read only once

    @property
    def is_still(self) -> bool:
        return self.count in (0, 1)

    @property
    def title(self) -> str:
        """A short name, for a caption."""
        return (Path(self.name).name if self.files else "") or self.name

    @property
    def key(self) -> str:
        """What to remember things by: the name, or a path that holds from any folder."""
        name = self.name.removesuffix(self.ordinal)
        return str(Path(name).resolve()) if self.files and name != "demo" else name

    def read(self) -> Frame | None:
        """The next frame, or None at the end. A source with no frame at all raises."""
        raise NotImplementedError

    def seek(self, seconds: float) -> None:
        """Make the frame shown at that time the next. Seeking to 0 works even after `close`."""
        raise NotImplementedError

    def decode_with(self, decoder: Decoder) -> None:
        """Restart the source with this decoder."""
        raise NotImplementedError

    def interrupt(self) -> None:
        """Make a blocked `read` return None soon, from any thread. Only `close` may follow."""

    def close(self) -> None:
        pass


class NoSource(Source):
    """An empty placeholder, which the window plays until it has a real source."""

    name, count = "", 0

    def read(self) -> None:
        return None

    def seek(self, seconds: float) -> None:
        pass
