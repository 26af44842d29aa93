"""`viewfinder run`: it opens what is quickest to fail first, and the models last."""

import logging
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from itertools import zip_longest
from typing import TYPE_CHECKING

from ..capture.pictures import Pictures
from ..capture.source import ANY_MODE, CaptureMode, Source
from ..catalog.drawn_places import drawn_for
from ..catalog.model import Model
from ..catalog.resolve import Choice
from ..core.errors import ViewfinderError
from ..core.places import Places
from ..pipeline.filters import PluginSinks, check_filters
from ..pipeline.player import Playback
from ..pipeline.sources import default_source, open_all
from ..render.style import Style
from .console import progress_bar, say
from .headless import process
from .options import choice_of, open_pipeline, places_in, style_of
from .outputs import Outputs
from .sinks import open_sinks
from .totals import Totals, say_totals

if TYPE_CHECKING:
    from ..ui.window import Window


def run(options: Namespace) -> None:
    choice = choice_of(options)
    mode = CaptureMode(options.size, options.fps, options.pixel_format, options.insecure)
    models, names = choice.models(), options.sources or [default_source()]
    check_filters()
    places = places_in(options)
    outputs = options.results, options.record, options.screenshot, options.events, options.counts
    is_watched = bool(options.web or options.push)
    with ExitStack() as stack:
        # A run that produces output waits for its model. An interactive one starts at once.
        if not (options.headless or options.frames or any(outputs) or is_watched):
            _run_interactively(names, choice, models, mode, options, stack)
            return
        unused = stack.enter_context(ExitStack())
        # With --frames the run must end, so it does not wait for a URL that may never open.
        sources = _opened(names, mode, not options.frames, unused)
        _warn_of_untracked_pictures(sources, models)
        uses_drawn = not places and bool(options.events or options.counts)
        places_for = _drawn(sources) if uses_drawn else lambda source: places
        files = (file for source in sources for file in source.files)
        claims = stack.enter_context(Outputs(options, models, files))
        style = style_of(options, Style())
        sinks = open_sinks(options, sources, claims, style, stack)
        totals = [Totals() for _ in sources]
        sinks = [[*own, total] for own, total in zip(sinks, totals, strict=True)]
        window = None if options.headless else _open_window(stack)
        pipeline = stack.enter_context(open_pipeline(options))
        pipeline.choose_decoders(sources, offline=options.headless and not is_watched)
        with progress_bar() as progress:
            pipeline.load(models, progress)
        if uses_drawn:
            pipeline.require_boxes()
        unused.pop_all()  # their players close them
        stack.callback(say_totals, sources, totals)
        playback = Playback(
            options.frames, realtime=is_watched, stride=options.stride, places=places_for
        )
        if window is None:
            process(pipeline, sources, sinks, playback, options)
        else:
            from ..ui.remembered import Remembered
            from ..ui.session import Opening, Start
            from ..ui.viewer import watch

            openings = [*map(Opening, names, sources, sinks)]
            start = Start(openings, choice, playback, remembers_places=uses_drawn)
            watch(window, start, pipeline, Remembered(look=style), needs_model=True)


def _run_interactively(
    names: Sequence[str],
    choice: Choice,
    models: Sequence[Model],
    mode: CaptureMode,
    options: Namespace,
    stack: ExitStack,
) -> None:
    """Open the window at once, and load the models in the background.

    A source or model that was not asked for by name may fail, and the window then offers others.
    """
    unused = stack.enter_context(ExitStack())
    is_asked = options.sources or mode != ANY_MODE
    sources = _opened(names, mode, True, unused) if is_asked else []
    window, pipeline = _open_window(stack), stack.enter_context(open_pipeline(options))
    with progress_bar() as progress:
        pipeline.calibrate(models, progress)
    pipeline.choose_decoders(sources, offline=False)
    from ..ui.remembered import Remembered
    from ..ui.session import Opening, Start
    from ..ui.viewer import watch

    remembered = Remembered.load()
    if options.models or choice != Choice():
        remembered.forget_models()
    try:
        (remembered.choice or choice).models()
    except ViewfinderError as error:
        logging.getLogger(__name__).warning("The last models are set aside. %s", error)
        remembered.forget_models()
    remembered.look = style_of(options, remembered.look)
    pipeline.redact(dict.fromkeys([*remembered.redacted, *pipeline.config.redact]))
    sinks = [stack.enter_context(closing(PluginSinks()))]
    openings = [Opening(name, source, sinks) for name, source in zip_longest(names, sources)]
    places = pipeline.config.places
    playback = Playback(
        stride=options.stride, places=lambda source: places or _drawn_if_any(source)
    )
    start = Start(openings, remembered.choice or choice, playback, mode, not places)
    unused.pop_all()
    # If the models lack a class that is remembered as hidden, the window stays for its tick.
    needs_model = bool(options.models or options.redact) and not remembered.redacted
    watch(window, start, pipeline, remembered, needs_model)


def _drawn(sources: Sequence[Source]) -> Callable[[Source], Places]:
    """The lines and zones that were drawn in the window, of which there must be some."""
    drawn = {source: drawn_for(source.key) for source in sources}
    if not any(drawn.values()):
        raise ViewfinderError(
            "--events and --counts are of lines and zones, and there are none. Add --line or "
            "--zone, or draw them first in the window's Count tab."
        )
    return drawn.__getitem__


def _drawn_if_any(source: Source) -> Places:
    try:
        return drawn_for(source.key) if source.name else ()
    except ViewfinderError as error:
        logging.getLogger(__name__).warning("Lines and zones are not remembered. %s", error)
        return ()


def _warn_of_untracked_pictures(sources: Sequence[Source], models: Sequence[Model]) -> None:
    has_folder = any(isinstance(source, Pictures) and source.duration for source in sources)
    if has_folder and any(model.settings.track for model in models):
        logging.getLogger(__name__).warning(
            "Each picture of a folder stands alone, so no id lasts. For a video's frames, name "
            "them as in 'gst:multifilesrc location=%06d.jpg index=1 caps=image/jpeg,framerate=30/1 "
            "! jpegdec'."
        )


def _opened(
    names: Sequence[str],
    mode: CaptureMode,
    lazy: bool,
    stack: ExitStack,
) -> list[Source]:
    with progress_bar() as progress:
        sources = open_all(names, progress, mode, lazy)
    for source in sources:
        stack.callback(source.close)
        if source.mode:
            say(f"Reading {source.name} as {source.mode}.")
    return sources


def _open_window(stack: ExitStack) -> "Window":
    from ..ui.window import Window

    return stack.enter_context(closing(Window()))
