"""`viewfinder run`. OpenGL is loaded only if something is to be drawn."""

import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack, closing

from ..capture.source import Source
from ..pipeline.ensemble import Ensemble
from ..pipeline.feed import Feed
from ..pipeline.player import Player
from ..pipeline.result import Result
from ..pipeline.run import Run, Sink
from ..pipeline.sources import open_named
from ..render.style import Look
from ..sinks.results import ResultsWriter
from .console import progress_bar, say
from .options import backend_of, choice_of
from .outputs import STANDARD_OUTPUT, Outputs


def run(options: Namespace) -> None:
    choice = choice_of(options)
    models = choice.models()
    with progress_bar() as progress:
        source = open_named(options.source, progress)
    outputs = Outputs(models, source.files)
    outputs.claim("--results", options.results)
    outputs.claim("--record", options.record, (".mp4", ".mkv", ".mov"))
    outputs.claim("--screenshot", options.screenshot, (".png", ".jpg", ".jpeg"))

    with ExitStack() as stack:
        stack.callback(outputs.say_which_were_written)
        if not options.headless:
            from ..ui.window import Window

            window = stack.enter_context(closing(Window()))
        look = Look()
        sinks, backend = _open_sinks(options, source, look, stack), backend_of(options)
        # A run that is to give something waits for its model. A mere look starts at once.
        is_job = bool(options.headless or options.frames or sinks)
        with progress_bar() as progress:
            ensemble = Ensemble(backend, models if is_job else (), choice.precision, progress)
        stack.enter_context(ensemble)
        if options.headless:
            _process(source, ensemble, sinks, options)
        else:
            from ..ui.session import watch

            needs_model = bool(options.models)
            watch(window, source, ensemble, choice, sinks, look, options.frames, needs_model)


def _open_sinks(options: Namespace, source: Source, look: Look, stack: ExitStack) -> list[Sink]:
    sinks: list[Sink] = []
    if options.results:
        path = None if options.results == STANDARD_OUTPUT else options.results
        sinks.append(stack.enter_context(closing(ResultsWriter(path))))
    if options.record:
        from ..sinks.recorder import Recorder

        recorder = Recorder(options.record, source.rate or 30, source.live, look)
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

    total = min(filter(None, (options.frames, source.count)), default=None)
    shares_terminal = options.results == STANDARD_OUTPUT and sys.stdout.isatty()
    start, feed = time.perf_counter(), Feed(source, ensemble.backend.pin)
    with (
        progress_bar(visible=not shares_terminal) as progress,
        Run(Player(feed), ensemble, [*sinks, count_objects], options.frames) as running,
    ):
        while not running.finished.wait(0.25):
            progress(f"Running on {source.name}", running.count / total if total else None)
        count, seconds = running.count, time.perf_counter() - start
    dropped = f", {feed.dropped:,} dropped" if source.live else ""
    frames = f"{count:,} frame{'s' * (count != 1)}{dropped}"
    say(f"{frames} in {seconds:.1f} s ({count / seconds:.1f} fps); objects found: {found:,}.")
