"""Opening what users name as a source, the demo clip included, and choosing its decoder."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial

from ..capture import is_camera, is_url, open_source
from ..capture.lazy import LazySource
from ..capture.nvdec import choose_decoder
from ..capture.source import ANY_MODE, CaptureMode, Source
from ..capture.v4l2.discovery import default_camera
from ..catalog.store import DEMO_CLIP, obtain
from ..core.errors import ViewfinderError
from ..core.passwords import redacted
from ..core.progress import Progress, silent
from ..runtime.contract import Gpu

MAX_SOURCES = 256


def default_source() -> str:
    return str(default_camera() or "demo")


def open_named(
    name: str | None, progress: Progress = silent, mode: CaptureMode = ANY_MODE
) -> Source:
    """With no name: the first camera, else the demo clip."""
    name = default_source() if name is None else name
    if name != "demo":
        return open_source(name, mode)
    source = open_source(str(obtain(DEMO_CLIP, progress)), mode)
    source.name = "demo"
    return source


def open_all(
    names: Sequence[str],
    progress: Progress = silent,
    mode: CaptureMode = ANY_MODE,
    lazy: bool = False,
) -> list[Source]:
    """Open them all, or none. A name that repeats gets a number.

    `mode` is for the cameras among them. With `lazy`, URLs among several sources are opened by
    their capture threads.
    """
    if len(names) > MAX_SOURCES:
        raise ViewfinderError(f"At most {MAX_SOURCES} sources can run at once. Name fewer.")
    if names.count("-") > 1:
        raise ViewfinderError("Standard input can be read only once. Name - once.")
    sources, seen, has_camera = [], Counter[str](), any(map(is_camera, names))
    with ExitStack() as opened:
        for name in names:
            own = mode if is_camera(name) or not has_camera else mode.without_mode()
            if lazy and len(names) > 1 and is_url(name) and own == own.without_mode():
                source: Source = LazySource(redacted(name), partial(open_source, name, own))
            else:
                source = open_named(name, progress, own)
            sources.append(opened.enter_context(closing(source)))
            seen[source.name] += 1
            if (number := seen[source.name]) > 1:
                source.ordinal = f" ({number})"
                source.name += source.ordinal
        opened.pop_all()
    return sources


def choose_decoders(
    sources: Sequence[Source], gpu: Gpu | None, wanted: str, offline: bool
) -> list[str]:
    """Give each its decoder, and name those on NVDEC. `wanted` is "auto", "cpu" or "nvdec"."""
    choose = partial(
        choose_decoder, gpu=gpu, wanted=wanted, is_alone=len(sources) == 1, offline=offline
    )
    on_nvdec = []
    for source in sources:
        if isinstance(source, LazySource):
            source.prepare = choose
        elif choose(source):
            on_nvdec.append(source.name)
    return on_nvdec
