"""Which videos and pictures the folders, globs and lists of a command stand for."""

import os
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ..capture import is_camera, is_url
from ..capture.folders import PICTURE_SUFFIXES, in_natural_order, is_glob, matches_of
from ..core.errors import ViewfinderError
from ..core.files import read_text, user_path
from ..core.passwords import redacted_mistake

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
    *(".flv", ".wmv", ".asf", ".3gp", ".ogv", ".mxf", ".dav", ".gif", ".mjpeg", ".y4m"),
    *(".h264", ".264", ".h265", ".265", ".hevc"),
)
_LIST_SUFFIXES, _MAX_LIST_BYTES = (".txt", ".lst"), 256 << 20


class Inputs(NamedTuple):
    files: list[Path]  # absolute
    root: Path  # the deepest folder that holds all that was named
    named_root: Path  # the same as the user has typed it
    left_out: list[Path]


def find_inputs(sources: Sequence[str], without: Path) -> Inputs:
    """Each file once, in natural order. The folder `without` is not searched."""
    roots, left_out = list[Path](), list[Path]()
    typed: dict[Path, Path] = {}  # by absolute path
    for source in sources:
        root, paths, are_named = _expanded(source, frozenset([without.resolve()]))
        roots.append(absolute(root))
        for path in paths:
            if not (are_named or _is_media(path)):
                left_out.append(path)
            else:
                typed.setdefault(absolute(path), path)
    if not typed:
        raise ViewfinderError(f"There is no video or picture in {', '.join(sources)}. Check it.")
    root = Path(os.path.commonpath(roots))
    return Inputs([*typed], root, _as_typed(root, next(iter(typed.values()))), left_out)


def _as_typed(folder: Path, file: Path) -> Path:
    """A folder as the typed path of a file in it names it, or else as it is."""
    typed = Path(*file.parts[: -len(absolute(file).relative_to(folder).parts)])
    return typed if absolute(typed) == folder else folder


def absolute(path: Path) -> Path:
    """With no `..` in it. Links stay, so that the outputs mirror the tree as it is seen."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _expanded(source: str, without: frozenset[Path]) -> tuple[Path, list[Path], bool]:
    """A source's own folder, its files, and whether each of those was named."""
    path = user_path(source)
    if source and path.is_dir():
        return path, in_natural_order(_walk(path, without)), False
    if path.is_file():
        return (
            _listed(path) if path.suffix.lower() in _LIST_SUFFIXES else (path.parent, [path], True)
        )
    if is_url(source) or is_camera(source) or source == "-" or source.lower().startswith("gst:"):
        raise ViewfinderError("batch takes files. For a camera or a stream, use run or serve.")
    if not (is_glob(source) and (matches := matches_of(path))):
        problem = "No file matches" if is_glob(source) else "There is no file or folder named"
        raise ViewfinderError(f"{problem} {redacted_mistake(source)!r}. Check the path.")
    root = Path(*takewhile(lambda part: not is_glob(part), path.parts))
    below = (_walk(one, without) if one.is_dir() else [one] for one in matches)
    return root, [file for files in below for file in in_natural_order(files)], False


def _walk(folder: Path, without: frozenset[Path]) -> Iterator[Path]:
    """Its files at any depth, but for hidden ones. A link is followed unless it leads back up."""
    if (real := folder.resolve()) in without:
        return
    for path in folder.iterdir():
        if not path.name.startswith("."):
            yield from _walk(path, without | {real}) if path.is_dir() else [path]


def _listed(file: Path) -> tuple[Path, list[Path], bool]:
    """A path on each line, which counts from the list's folder. Windows copies paths in quotes."""
    lines = (line.strip().strip('"') for line in read_text(file, _MAX_LIST_BYTES).splitlines())
    paths = [file.parent / user_path(line) for line in lines if line[:1] not in ("", "#")]
    folders = {absolute(path).parent for path in paths} or {file.parent}
    return Path(os.path.commonpath(folders)), paths, True


def _is_media(path: Path) -> bool:
    return path.suffix.lower() in (*VIDEO_SUFFIXES, *PICTURE_SUFFIXES)
