"""A source playing in the window, from its first frame until the window closes."""

from collections.abc import Sequence
from contextlib import closing

from ..capture.source import Source
from ..catalog.resolve import Choice
from ..pipeline.ensemble import Ensemble
from ..pipeline.feed import Feed
from ..pipeline.player import Player
from ..pipeline.run import Run, Sink
from ..pipeline.switcher import Switcher
from ..render.style import Look
from .meter import Meter
from .viewer import Viewer
from .window import Window


def watch(
    window: Window,
    source: Source,
    ensemble: Ensemble,
    choice: Choice,
    sinks: Sequence[Sink],
    look: Look,
    limit: int | None,
    needs_model: bool,
) -> None:
    """With `choice` loaded in `ensemble`, the source plays once and the window closes.

    With an empty ensemble the picture starts at once and repeats, and `choice` loads meanwhile.
    If that fails the panel says why, unless `needs_model` makes it an error.
    """
    loaded, meter = bool(ensemble.stages), Meter()
    feed = Feed(source, ensemble.backend.pin, repeat=not loaded and source.duration is not None)
    player = Player(feed, paced=True, stay=not loaded)
    run = Run(player, ensemble, [*sinks, meter], limit, on_change=window.wake)
    with closing(Switcher(run, choice if loaded else None)) as switcher, run:
        if not loaded:
            switcher.switch(choice)
        with closing(Viewer(window, run, switcher, meter, choice, look)) as viewer:
            viewer.loop(needs_model)
