"""`viewfinder run`."""

import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from ..capture.source import Source
from ..catalog.resolve import Choice
from ..pipeline.ensemble import Ensemble
from ..pipeline.feed import Feed
from ..pipeline.player import Player
from ..pipeline.result import Result
from ..pipeline.run import Run, Sink
from ..pipeline.sources import open_named
from ..pipeline.switcher import Switcher
from ..sinks.results import ResultsWriter
from .console import progress_bar, say
from .options import STANDARD_OUTPUT, Outputs, backend_of, choice_of, files_of

if TYPE_CHECKING:
    from ..ui.window import Window


def run(options: Namespace) -> None:
    choice = choice_of(options)
    models = choice.models()
    # A run that is to give something waits for its model, and ends with its source.
    is_job = any(
        (options.headless, options.frames, options.results, options.record, options.screenshot)
    )
    with ExitStack() as stack:
        with progress_bar() as progress:
            source = open_named(options.source, progress)
        outputs = Outputs([*source.files, *files_of(models)])
        outputs.claim("--results", options.results)
        outputs.claim("--record", options.record, (".mp4", ".mkv", ".mov"))
        outputs.claim("--screenshot", options.screenshot, (".png", ".jpg", ".jpeg"))
        window = None if options.headless else stack.enter_context(closing(_open_window()))
        sinks = _open_sinks(options, source, stack)
        backend = backend_of(options)
        with progress_bar() as progress:
            ensemble = Ensemble(backend, models if is_job else (), choice.precision, progress)
        stack.enter_context(ensemble)
        if window:
            _watch(window, source, ensemble, sinks, choice, is_job, options)
        else:
            _process(source, ensemble, sinks, options)


def _open_window() -> "Window":
    from ..ui.window import Window

    return Window()


def _open_sinks(options: Namespace, source: Source, stack: ExitStack) -> list[Sink]:
    """OpenGL is loaded only if something is to be drawn."""
    sinks: list[Sink] = []
    written = [p for p in (options.results, options.record, options.screenshot) if p]
    before = {path: _changed_at(path) for path in written if path != STANDARD_OUTPUT}
    stack.callback(_say_where, before)
    if options.results:
        path = None if options.results == STANDARD_OUTPUT else options.results
        sinks.append(stack.enter_context(closing(ResultsWriter(path))))
    if options.record:
        from ..sinks.recorder import Recorder

        recorder = Recorder(options.record, source.rate or 30, source.live)
        sinks.append(stack.enter_context(closing(recorder)))
    if options.screenshot:
        from ..sinks.screenshot import Screenshot

        sinks.append(stack.enter_context(closing(Screenshot(options.screenshot))))
    return sinks


def _changed_at(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.is_file() else None


def _say_where(before: dict[Path, int | None]) -> None:
    for path, changed in before.items():
        if _changed_at(path) != changed:
            say(f"Wrote {path}")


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
        seconds = time.perf_counter() - start
    dropped = f", {feed.dropped:,} dropped" if source.live else ""
    frames = f"{running.count:,} frame{'s' * (running.count != 1)}{dropped}"
    say(
        f"{frames} in {seconds:.1f} s ({running.count / seconds:.1f} fps); objects found: {found:,}."
    )


def _watch(
    window: "Window",
    source: Source,
    ensemble: Ensemble,
    sinks: Sequence[Sink],
    choice: Choice,
    is_job: bool,
    options: Namespace,
) -> None:
    from ..ui.meter import Meter
    from ..ui.viewer import Viewer

    meter = Meter()
    feed = Feed(source, ensemble.backend.pin, repeat=not is_job and source.duration is not None)
    player = Player(feed, paced=True, stay=not is_job)
    running = Run(player, ensemble, [*sinks, meter], options.frames, on_change=window.wake)
    with closing(Switcher(running, choice if is_job else None)) as switcher, running:
        if not is_job:
            switcher.switch(choice)
        with closing(Viewer(window, running, switcher, meter, choice)) as viewer:
            viewer.loop(needs_model=bool(options.models))
