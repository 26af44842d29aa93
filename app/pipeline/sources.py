"""Opening what users name as a source, the demo clip included."""

from ..capture import open_source
from ..capture.camera import first_camera
from ..capture.source import Source
from ..catalog.store import DEMO_CLIP, obtain
from ..progress import Progress, silent


def open_named(name: str | None, progress: Progress = silent) -> Source:
    """With no name: the first camera, else the demo clip."""
    name = str(first_camera() or "demo") if name is None else name
    if name != "demo":
        return open_source(name)
    source = open_source(str(obtain(DEMO_CLIP, progress)))
    source.name = "demo"
    return source
