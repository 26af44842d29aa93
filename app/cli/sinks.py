"""Where the results of `viewfinder run` go. OpenGL is loaded only if something is to be drawn."""

import os
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..capture.source import Source
from ..core.errors import ViewfinderError
from ..pipeline.events import open_writers
from ..pipeline.filters import PluginSinks
from ..pipeline.run import Sink
from ..render.style import Style
from ..sinks.json_lines import ResultsWriter
from ..sinks.pictures import PictureWriter, places_in
from .outputs import Outputs
from .values import Folder

if TYPE_CHECKING:
    from ..sinks.video import VideoWriter


def open_sinks(
    options: Namespace, sources: Sequence[Source], outputs: Outputs, style: Style, stack: ExitStack
) -> list[list[Sink]]:
    """The sinks of each source."""
    results = outputs.claim_json("--results", options.results)
    events = outputs.claim_json("--events", options.events)
    counts = outputs.claim("--counts", options.counts, (".csv",))
    recorders = _claim_recordings(options, sources, outputs, style)
    picture = outputs.claim("--screenshot", options.screenshot, (".png", ".jpg", ".jpeg"))

    shared: list[Sink] = [stack.enter_context(closing(PluginSinks()))]
    if results:
        is_live = any(source.live for source in sources)
        shared.append(stack.enter_context(closing(ResultsWriter(results, is_live))))
    writers = open_writers(sources, events, counts, options.interval, stack)
    sinks: list[list[Sink]] = [[*shared, *own] for own in writers]
    for own, open_recorder in zip(sinks, recorders, strict=False):
        own.append(stack.enter_context(closing(open_recorder())))
    if picture:
        from ..sinks.screenshot import Screenshot

        screenshot = stack.enter_context(closing(Screenshot(picture, style)))
        for own, source in zip(sinks, sources, strict=True):
            own.append(screenshot.tile(source.title))
    if options.web or options.push:
        for own, monitor in zip(sinks, _go_live(options, sources, style, stack), strict=True):
            own.append(monitor)
    return sinks


def _go_live(
    options: Namespace, sources: Sequence[Source], style: Style, stack: ExitStack
) -> Sequence[Sink]:
    """Each source's sink for the browser view and for RTSP, which share its encoder."""
    from ..sinks.push import RtspPush
    from ..web.access import MAKE_A_TOKEN, Access, host_and_port
    from ..web.monitor import Site
    from ..web.server import serving

    site = stack.enter_context(closing(Site()))
    monitors = [site.add(source.name, source.title, style) for source in sources]
    if options.web:
        access = Access(*host_and_port(options.web), os.environ.get("VIEWFINDER_TOKEN", "").strip())
        if access.problem:
            raise ViewfinderError(f"VIEWFINDER_TOKEN {access.problem}. Set it: {MAKE_A_TOKEN}.")
        stack.enter_context(serving(site, access))
    if options.push:
        address, mark, query = options.push.partition("?")
        for number, monitor in enumerate(monitors, 1):
            own = f"{address}-{number}" if len(sources) > 1 else address
            stack.enter_context(closing(RtspPush(monitor.broadcast, own + mark + query)))
    return monitors


def _claim_recordings(
    options: Namespace, sources: Sequence[Source], outputs: Outputs, style: Style
) -> list[Callable[[], "VideoWriter | PictureWriter"]]:
    """For each source, a function that opens its recording."""
    if options.record is None:
        return []
    if isinstance(options.record, Folder):
        places = places_in(options.record.path, sources)
        folder = outputs.claim_folder("--record", options.record.path, places)
        return [partial(PictureWriter, place, folder, style) for place in places]
    from ..sinks.video import VIDEO_SUFFIXES, VideoWriter

    recorders: list[Callable[[], VideoWriter | PictureWriter]] = []
    for path, source in zip(_numbered(options.record, len(sources)), sources, strict=False):
        video = outputs.claim("--record", path, VIDEO_SUFFIXES, ", or in / for pictures")
        assert video
        recorders.append(partial(VideoWriter, video, (source.rate or 30) / options.stride, style))
    return recorders


def _numbered(path: Path, count: int) -> list[Path]:
    """One output path for each of `count` sources, numbered if there are several."""
    if count == 1 or not path.suffix:
        return [path]
    return [path.with_stem(f"{path.stem}-{number}") for number in range(1, count + 1)]
