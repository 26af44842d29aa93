"""Opening what is on disk or comes through a pipe: a video, a picture, a folder or a glob."""

import logging
import os
from functools import partial
from pathlib import Path

from ..core.errors import ViewfinderError
from ..core.files import user_path
from ..core.passwords import redacted_mistake
from . import folders
from .decoding import HEIF_BRANDS, open_file
from .pictures import Pictures, open_one
from .series import Series
from .source import Source
from .video import PipedVideo, Video

MODEL_SUFFIXES = ".cfg .weights .toml .tflite .onnx .pb .pth .pt .h5 .hdf5".split()  # noqa: SIM905
_STANDARD_INPUT = Path("/dev/stdin")
_KINDS = (
    "a camera number, a video, a picture, a folder, a glob, -, a URL, gst:PIPELINE, csi:N or demo"
)


def open_path(name: str) -> Source:
    path = user_path(name)
    if name == "-":
        return _standard_input()
    if name and path.is_dir():
        return _folder(path)
    if path.is_fifo():
        return PipedVideo(name, path.open("rb", buffering=0), [path])
    if path.is_file():
        return _file(path)
    if files := files_at(name):
        return _glob(name, files)
    problem = "No file matches" if folders.is_glob(name) else "There is no file named"
    raise ViewfinderError(f"{problem} {redacted_mistake(name)!r}. Use {_KINDS}.")


def files_at(name: str) -> list[Path]:
    """The files that `open_path` would read. An existing file's name is never treated as a glob."""
    path = _STANDARD_INPUT if name == "-" else user_path(name)
    if path.is_dir():
        return folders.list_folder(path)[0]
    if path.exists():
        return [path]
    return list(filter(Path.is_file, folders.matches_of(path))) if folders.is_glob(name) else []


def _standard_input() -> Source:
    if os.isatty(0):
        raise ViewfinderError("- reads standard input, which is a terminal. Pipe a video into it.")
    return PipedVideo("-", os.fdopen(0, "rb", buffering=0, closefd=False), [_STANDARD_INPUT])


def _glob(name: str, files: list[Path]) -> Source:
    matches = [] if "**" in name else folders.matches_of(user_path(name))
    if left_out := folders.summary_of(filter(Path.is_dir, matches)):
        message = "Left out of %s: %s. In a glob, ** takes any depth of folders."
        logging.getLogger(__name__).warning(message, name, left_out)
    are_pictures = all(map(folders.is_picture, files))
    return Pictures(name, files) if are_pictures else Series(name, files, _file)


def _folder(folder: Path) -> Source:
    pictures, others = folders.list_folder(folder)
    example = folders.glob_for(folder, [] if pictures else others)
    remedy = f"Name videos or sub-folders by a glob, such as '{example}'."
    if not pictures:
        only = f", only {folders.summary_of(others)}" if others else ""
        raise ViewfinderError(f"{folder} has no pictures{only}. {remedy}")
    if others:
        left_out = folders.summary_of(others)
        logging.getLogger(__name__).warning("Left out of %s: %s. %s", folder, left_out, remedy)
    return Pictures(str(folder), pictures)


def _file(path: Path) -> Source:
    if path.suffix.lower() in MODEL_SUFFIXES:
        raise ViewfinderError(f"{path} is a model, not a source. Put -m before it.")
    if folders.is_picture(path) or _is_heif(path):
        return open_one(str(path), path)
    return Video(str(path), partial(open_file, path), [path])


def _is_heif(path: Path) -> bool:
    """Whether the file is HEIF, whatever its name. FFmpeg would read it as a video of one tile."""
    with path.open("rb") as file:
        start = file.read(12).decode("latin-1")
    return start[4:8] == "ftyp" and start[8:] in HEIF_BRANDS
