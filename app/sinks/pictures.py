"""Saving pictures: one, or one for each frame of some sources."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from ..capture.pictures import Pictures
from ..capture.source import Source
from ..core.errors import ViewfinderError
from ..core.files import counted, slug
from ..core.frame import Bytes
from ..core.scene import Scene
from ..render.style import Style
from .background import Background
from .output import Output

SAVED_SUFFIXES = ".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff"
_BACKLOG = 4


def save_picture(rgb: Bytes, output: Output) -> None:
    if (suffix := output.path.suffix.lower()) not in SAVED_SUFFIXES:
        raise ViewfinderError(
            f"{output} must end in one of {', '.join(SAVED_SUFFIXES)}. Rename it."
        )
    options = {"compress_level": 2} if suffix == ".png" else {}
    options |= {"quality": 92} if suffix in (".jpg", ".jpeg", ".webp") else {}
    with output.whole() as scratch:
        Image.fromarray(rgb).save(scratch, Image.registered_extensions()[suffix], **options)


def places_in(folder: Path, sources: Sequence[Source]) -> list[list[Path] | Path]:
    """Where each source's frames go: a file for each of its pictures, or else a sub-folder.

    The tree under `folder` mirrors that of the sources' files.
    """
    parents = {os.path.abspath(file.parent) for source in sources for file in source.files}  # noqa: PTH100
    root = os.path.commonpath(parents) if parents else ""

    def mirrored(file: Path, ordinal: str) -> Path:
        return (folder / os.path.relpath(file, root)).with_stem(file.stem + ordinal)

    def savable(path: Path) -> Path:
        return path if path.suffix.lower() in SAVED_SUFFIXES else Path(f"{path}.jpg")

    places: list[list[Path] | Path] = []
    for source in sources:
        if isinstance(source, Pictures):
            places.append([savable(mirrored(file, source.ordinal)) for file in source.files])
        elif len(source.files) == 1:
            places.append(Path(f"{mirrored(source.files[0], source.ordinal)}-frames"))
        else:
            places.append(folder / f"{len(places) + 1}-{slug(source.name)}")
    return places


class PictureWriter(Background[Scene]):
    """A sink that saves each frame of one source, in its place from `places_in`."""

    def __init__(self, place: list[Path] | Path, folder: Output, style: Style) -> None:
        from ..render.canvas import shared_canvas  # which loads OpenGL

        self._place, self._folder, self._style = place, folder, style
        self._canvas, self._count = shared_canvas(), 0
        super().__init__(folder, self._save, _BACKLOG)

    def __call__(self, scene: Scene) -> None:
        self.put(lambda: scene, scene.frame.is_live)

    def close(self) -> None:
        super().close()
        if self._count:
            where = self._place if isinstance(self._place, Path) else self._folder
            saved = counted(self._count, "picture")
            logging.getLogger(__name__).info("Wrote %s to %s", saved, where)
        self.raise_for_losses("picture", "Use a faster disk, or add --stride.")

    def _save(self, scenes: Iterator[Scene]) -> None:
        for scene in scenes:
            place, number = self._place, scene.number
            if isinstance(place, Path) and self._folder.overwrite and not self._count:
                for old in place.glob("[0-9]" * 6 + ".jpg"):  # it may show what this run hides
                    old.unlink()
            path = place / f"{number:06}.jpg" if isinstance(place, Path) else place[number]
            picture = self._canvas.paint(scene, style=self._style)
            save_picture(picture, Output(path, self._folder.overwrite))
            self._count += 1
