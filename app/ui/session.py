"""All that the window shows and controls, from its opening until it closes."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import heap
from ..capture.source import ANY_MODE, NoSource, Source, Wishes
from ..catalog.resolve import Choice, absolute_name
from ..pipeline.ensemble import Ensemble
from ..pipeline.feed import Feed
from ..pipeline.filters import filtered
from ..pipeline.player import Player
from ..pipeline.run import Run, Sink
from ..pipeline.switcher import ModelSwitcher, SourceSwitcher, Switcher
from ..sinks.camcorder import Camcorder
from .meter import Meter
from .notices import Notices
from .remembered import Remembered


@dataclass(frozen=True)
class Start:
    """What the command line asks of the window."""

    source_name: str = field(repr=False)
    source: Source | None  # None to open it once the window is there
    choice: Choice
    wishes: Wishes = ANY_MODE
    sinks: Sequence[Sink] = ()
    limit: int | None = None


@dataclass(frozen=True)
class Session:
    run: Run
    models: ModelSwitcher
    sources: SourceSwitcher | None  # a job keeps its source
    meter: Meter
    camcorder: Camcorder
    notices: Notices
    remembered: Remembered

    @property
    def source(self) -> Source:
        return self.run.player.feed.source

    @property
    def source_title(self) -> str:
        source = self.source
        is_on_disk = source.files and Path(source.name).exists()
        return (Path(source.name).name if is_on_disk else "") or source.name

    @property
    def switchers(self) -> list[Switcher[Any]]:
        return [self.sources, self.models] if self.sources else [self.models]

    def note_source(self) -> None:
        if self.sources and (name := self.sources.running):
            self.remembered.keep_source(name if name == "demo" else absolute_name(name))


@contextmanager
def open_session(
    start: Start, ensemble: Ensemble, remembered: Remembered, wake: Callable[[], None]
) -> Iterator[Session]:
    """With its models loaded in `ensemble` it is a job: the source plays once, and the run ends.

    With an empty ensemble the picture starts at once and repeats, and the models load meanwhile.
    """
    heap.share_among_threads()  # every switch starts some
    is_job, source = bool(ensemble.stages), start.source or NoSource()
    with ExitStack() as stack:
        logger, notices, meter = logging.getLogger("viewfinder"), Notices(), Meter()
        logger.addHandler(notices)
        stack.callback(logger.removeHandler, notices)
        camcorder = stack.enter_context(closing(Camcorder(remembered.look, notices.tell)))
        feed = Feed(source, ensemble.backend.pin, repeat=not is_job and source.can_repeat)
        player = Player(feed, paced=True, stay=not is_job)
        sinks: list[Sink] = [*start.sinks, camcorder, meter]
        run = Run(player, ensemble, sinks, start.limit, wake, source.live, filtered)
        models = stack.enter_context(closing(ModelSwitcher(run, start.choice if is_job else None)))
        stack.enter_context(run)
        sources = None
        if not is_job:
            models.switch(start.choice)
            playing = start.source_name if start.source else None
            sources = SourceSwitcher(run, playing, {start.source_name: start.wishes})
            stack.callback(sources.close)
            if not playing:
                sources.switch(start.source_name)
        yield Session(run, models, sources, meter, camcorder, notices, remembered)
