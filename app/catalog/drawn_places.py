"""The lines and zones that were drawn in the window, kept for each source in places.json."""

import json
from pathlib import Path
from typing import Any

from ..core.errors import ViewfinderError, naming
from ..core.files import config_folder, read_text, replacing
from ..core.places import Places, places_of

FORMAT = 1


def drawn_for(source: str) -> Places:
    """`source` is a name with no secret in it, as `Source.key` is."""
    try:
        stored = _read().get(source, {})
        return places_of(stored.get("lines"), stored.get("zones"))
    except AttributeError:
        raise _damaged() from None


def remember(source: str, places: Places) -> None:
    """The file is read anew, since another window may have changed it."""
    sources = {name: own for name, own in _read().items() if name != source}
    if places:
        sources[source] = {
            f"{kind}s": {place.name: place.numbers for place in places if place.kind == kind}
            for kind in ("line", "zone")
        }
    with naming(_path()), replacing(_path()) as scratch:
        scratch.write_text(json.dumps({"format": FORMAT, "sources": sources}, indent=2) + "\n")


def _path() -> Path:
    return config_folder() / "places.json"


def _read() -> dict[str, Any]:
    if not _path().exists():
        return {}
    try:
        match json.loads(read_text(_path())):
            case {"format": 1, "sources": dict(sources)}:
                return sources
    except (ValueError, RecursionError):
        pass
    raise _damaged()


def _damaged() -> ViewfinderError:
    return ViewfinderError(f"{_path()} is damaged, or of a later Viewfinder. Mend or delete it.")
