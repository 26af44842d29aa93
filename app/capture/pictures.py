"""One picture, or a folder of them in name order, a second apart."""

import logging
from collections.abc import Sequence
from pathlib import Path

import av

from ..errors import ViewfinderError
from ..frame import Frame
from .decoding import open_file, to_frame, unreadable
from .source import Source

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm")


class Pictures(Source):
    rate = 1.0

    def __init__(self, name: str, paths: Sequence[Path]) -> None:
        self.name, self.files = name, paths
        self.count = len(paths)
        self.duration = float(len(paths)) if len(paths) > 1 else None
        self._next = self._shot = 0

    @classmethod
    def in_folder(cls, folder: Path) -> "Pictures":
        paths = sorted(
            path
            for path in folder.iterdir()
            if path.suffix.lower() in PICTURE_SUFFIXES and path.name[0] != "." and path.is_file()
        )
        if not paths:
            kinds = ", ".join(PICTURE_SUFFIXES)
            raise ViewfinderError(f"{folder} has no pictures. Name a folder with files of {kinds}.")
        return cls(str(folder), paths)

    def read(self) -> Frame | None:
        while self._next < len(self.files):
            number, self._next = self._next, self._next + 1
            try:
                return self._decode(number)
            except ViewfinderError as error:
                if not self._shot and self._next == len(self.files):  # none could be read
                    raise
                logging.getLogger(__name__).warning("%s It is left out.", error)
        return None

    def _decode(self, number: int) -> Frame:
        path = self.files[number]
        container, stream = open_file(path)
        try:
            with container:
                decoded = next(container.decode(stream))
        except (av.FFmpegError, StopIteration):
            raise unreadable(path, "it is damaged, or is no picture") from None
        frame = to_frame(decoded, str(path), number, float(number), self._shot)
        self._shot += 1
        return frame

    def seek(self, seconds: float) -> None:
        self._next = min(max(int(seconds), 0), len(self.files) - 1)
