"""Where published files are looked for: VIEWFINDER_MODELS, then the cache, then their maker."""

import logging
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ..core.errors import ViewfinderError
from ..core.files import cache_folder, require_file, user_path
from ..core.progress import Progress, silent
from .download import DownloadFailed, Published, download
from .hashes import sha256

DEMO_CLIP = Published(
    name="demo.mp4",
    sha256="d9a66417185647b112304b57093f0c180f37a768e6a14daca75ca541f3b78039",
    wheel="sports2d-0.8.34-py3-none-any.whl",  # its authors' own release; BSD-3-Clause
    member="Sports2D/Demo/demo.mp4",
)


def _place_in_cache(file: Published) -> Path:
    # Under its hash, since two cards may each have a "model.weights".
    return cache_folder() / "models" / file.sha256[:12] / file.name


def find(file: Path | Published) -> Path | None:
    if isinstance(file, Path):
        return file if file.is_file() else None
    folders = filter(None, os.environ.get("VIEWFINDER_MODELS", "").split(os.pathsep))
    places = [*(user_path(folder) / file.name for folder in folders), _place_in_cache(file)]
    found = [place for place in places if place.is_file()]
    if len(found) > 1:  # two cards may name their files alike
        found.sort(key=lambda place: sha256(place) != file.sha256)
    return found[0] if found else None


def availability(files: Iterable[Path | Published]) -> str:
    """For a list of models: "on disk", the size of the download, or "to bring" if there is none."""
    missing = [file for file in files if not find(file)]
    published = [f for f in missing if isinstance(f, Published) and f.is_downloadable]
    if len(published) < len(missing):
        return "to bring"
    downloads = {file.wheel or file.url: file.megabytes for file in published}
    if megabytes := sum(downloads.values()):
        return f"{megabytes:,} MB"
    return "to download" if missing else "on disk"


def obtain(
    file: Path | Published, progress: Progress = silent, fellows: Iterable[Path | Published] = ()
) -> Path:
    """The local path of a file, which is downloaded if need be.

    If that fails, the message also names the missing ones among `fellows`, the model's files.
    """
    if isinstance(file, Path):
        return require_file(file)
    if (path := find(file)) is not None:
        if sha256(path) != file.sha256:
            _warn_once(path)
        return path
    path = _place_in_cache(file)
    try:
        download(file, path, progress)
    except DownloadFailed as error:
        missing = {f: None for f in (file, *fellows) if isinstance(f, Published) and not find(f)}
        steps = "; and ".join(f"{f.origin} and save it as {_place_in_cache(f)}" for f in missing)
        raise ViewfinderError(
            f"Could not download {file.name}: {error}. Get {steps}. "
            "A folder that VIEWFINDER_MODELS names will do as well."
        ) from None
    return path


@cache
def _warn_once(path: Path) -> None:
    """Warn that a file's hash differs. We did not write it, so it is the user's to judge."""
    logging.getLogger(__name__).warning(
        "%s is not the file that its maker published (the sha256 differs). It is used as it is; "
        "move it away to have the original downloaded.",
        path,
    )
