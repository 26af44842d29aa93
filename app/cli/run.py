"""`viewfinder run`. OpenGL is loaded only if something is to be drawn."""

import logging
import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from ..capture.pictures import Pictures
from ..capture.source import ANY_MODE, Source, Wishes
from ..catalog.model import Model
from ..catalog.resolve import Choice
from ..errors import ViewfinderError
from ..files import counted
from ..pipeline.ensemble import Ensemble
from ..pipeline.feed import Feed
from ..pipeline.filters import PluginSinks, filtered
from ..pipeline.player import Player
from ..pipeline.result import Result
from ..pipeline.run import Run, Sink
from ..pipeline.sources import default_source, open_named
from ..render.style import Look
from ..sinks.results import ResultsWriter
from .console import progress_bar, say
from .options import backend_for, choice_of
from .outputs import STANDARD_OUTPUT, Outputs

if TYPE_CHECKING:
    from ..ui.window import Window


def run(options: Namespace) -> None:
    choice, wishes = choice_of(options), Wishes(options.size, options.fps, options.pixel_format)
    models, name = choice.models(), default_source() if options.source is None else options.source
    outputs = options.results, options.record, options.screenshot
    with ExitStack() as stack:
        # A run that is to give something waits for its model. A mere look starts at once.
        if not (options.headless or options.frames or any(outputs)):
            _look_at(name, choice, wishes, options, stack)
            return
        unused = stack.enter_context(ExitStack())
        source = unused.enter_context(closing(_opened(name, wishes)))
        _warn_of_untracked_pictures(source, models)
        claims = Outputs(models, source.files)
        claims.claim("--results", options.results)
        claims.claim("--record", options.record, (".mp4", ".mkv", ".mov"))
        claims.claim("--screenshot", options.screenshot, (".png", ".jpg", ".jpeg"))
        stack.callback(claims.say_which_were_written)
        window, look = None if options.headless else _open_window(stack), Look()
        sinks, backend = _open_sinks(options, source, look, stack), backend_for(options, models)
        with progress_bar() as progress:
            ensemble = stack.enter_context(Ensemble(backend, models, choice.precision, progress))
        unused.pop_all()  # its feed closes it
        if window is None:
            _process(source, ensemble, sinks, options)
        else:
            from ..ui.remembered import Remembered
            from ..ui.session import Start
            from ..ui.viewer import watch

            start = Start(name, source, choice, wishes, sinks, options.frames)
            watch(window, start, ensemble, Remembered(look=look), needs_model=True)


def _look_at(
    name: str, choice: Choice, wishes: Wishes, options: Namespace, stack: ExitStack
) -> None:
    """What was not asked for by name may fail, and the window then offers something else."""
    source = None if options.source is None and wishes == ANY_MODE else _opened(name, wishes)
    window, backend = _open_window(stack), backend_for(options, choice.models())
    from ..ui.remembered import Remembered
    from ..ui.session import Start
    from ..ui.viewer import watch

    remembered = Remembered.load()
    if options.models or choice != Choice():
        remembered.forget_models()
    try:
        (remembered.choice or choice).models()
    except ViewfinderError as error:
        logging.getLogger(__name__).warning("The last models are set aside. %s", error)
        remembered.forget_models()
    start = Start(name, source, remembered.choice or choice, wishes, [_plugin_sinks(stack)])
    ensemble = stack.enter_context(Ensemble(backend, (), choice.precision))
    watch(window, start, ensemble, remembered, needs_model=bool(options.models))


def _warn_of_untracked_pictures(source: Source, models: Sequence[Model]) -> None:
    if isinstance(source, Pictures) and source.duration and any(m.settings.track for m in models):
        logging.getLogger(__name__).warning(
            "Each picture of a folder stands alone, so no id lasts. For a video's frames, name "
            "them as in 'gst:multifilesrc location=%06d.jpg index=1 caps=image/jpeg,framerate=30/1 "
            "! jpegdec'."
        )


def _opened(name: str, wishes: Wishes) -> Source:
    with progress_bar() as progress:
        source = open_named(name, progress, wishes)
    if source.mode:
        say(f"Reading {source.name} as {source.mode}.")
    return source


def _open_window(stack: ExitStack) -> "Window":
    from ..ui.window import Window

    return stack.enter_context(closing(Window()))


def _plugin_sinks(stack: ExitStack) -> Sink:
    return stack.enter_context(closing(PluginSinks()))


def _open_sinks(options: Namespace, source: Source, look: Look, stack: ExitStack) -> list[Sink]:
    sinks = [_plugin_sinks(stack)]
    if options.results:
        path = None if options.results == STANDARD_OUTPUT else options.results
        sinks.append(stack.enter_context(closing(ResultsWriter(path, source.live))))
    if options.record:
        from ..sinks.recorder import Recorder

        recorder = Recorder(options.record, source.rate or 30, look)
        sinks.append(stack.enter_context(closing(recorder)))
    if options.screenshot:
        from ..sinks.screenshot import Screenshot

        sinks.append(stack.enter_context(closing(Screenshot(options.screenshot, look))))
    return sinks


def _process(source: Source, ensemble: Ensemble, sinks: Sequence[Sink], options: Namespace) -> None:
    found = 0

    def count_objects(result: Result) -> None:
        nonlocal found
        found += len(result)

    sinks = [*sinks, count_objects]
    total = min(filter(None, (options.frames, source.count)), default=None)
    shares_terminal = options.results == STANDARD_OUTPUT and sys.stdout.isatty()
    start, feed = time.perf_counter(), Feed(source, ensemble.backend.pin)

    def sum_up() -> None:
        count, seconds = running.count, time.perf_counter() - start
        dropped = f", {feed.dropped:,} dropped" if source.live else ""
        frames = counted(count, "frame") + dropped
        say(f"{frames} in {seconds:.1f} s ({count / seconds:.1f} fps); objects found: {found:,}.")

    running = Run(Player(feed), ensemble, sinks, options.frames, finish=filtered)
    try:
        with running, progress_bar(visible=not shares_terminal) as progress:
            while not running.finished.wait(0.25):
                progress(f"Running on {source.name}", running.count / total if total else None)
    except KeyboardInterrupt:  # which is how a live run ends
        sum_up()
        raise
    sum_up()
