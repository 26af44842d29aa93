"""Opening what users name as a source, the demo clip included."""

from ..capture import open_source
from ..capture.source import ANY_MODE, Source, Wishes
from ..capture.v4l2.node import cameras
from ..catalog.store import DEMO_CLIP, obtain
from ..progress import Progress, silent


def default_source() -> str:
    return str(next(iter(cameras()), "demo"))


def open_named(name: str | None, progress: Progress = silent, wishes: Wishes = ANY_MODE) -> Source:
    """With no name: the first camera, else the demo clip."""
    name = default_source() if name is None else name
    if name != "demo":
        return open_source(name, wishes)
    source = open_source(str(obtain(DEMO_CLIP, progress)), wishes)
    source.name = "demo"
    return source
