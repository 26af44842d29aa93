"""All that the window shows and controls, from its opening until it closes."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ..capture import is_camera
from ..capture.nvdec import choose_decoder
from ..capture.source import ANY_MODE, CaptureMode, NoSource, Source
from ..catalog.drawn_places import remember
from ..catalog.resolve import Choice, absolute_name
from ..core.errors import ViewfinderError
from ..core.places import Place, together
from ..core.progress import Progress
from ..pipeline.filters import filtered
from ..pipeline.model_group import ModelGroup
from ..pipeline.pipeline import Pipeline
from ..pipeline.player import Playback, Player
from ..pipeline.result import Result
from ..pipeline.run import Run, Sink
from ..pipeline.switcher import ModelSwitcher, SourceSwitcher, Switcher
from ..sinks.recording_controller import RecordingController
from .meter import Meter
from .notices import Notices
from .remembered import Remembered

FIXED_SOURCE = "This run has an end or an output of its own, so it keeps its source."


@dataclass(frozen=True)
class Opening:
    name: str = field(repr=False)
    source: Source | None = None  # None to open it once the window is there
    sinks: Sequence[Sink] = ()


@dataclass(frozen=True)
class Start:
    """What the command line asks of the window."""

    openings: Sequence[Opening]
    choice: Choice
    playback: Playback = field(default_factory=Playback)
    mode: CaptureMode = ANY_MODE
    remembers_places: bool = False  # whether the lines and zones are those of places.json


@dataclass(frozen=True)
class Tile:
    """One source's part of the window."""

    player: Player
    sources: SourceSwitcher | None  # None in a job, whose source cannot be switched
    meter: Meter

    @property
    def source(self) -> Source:
        return self.player.source

    @property
    def is_empty(self) -> bool:
        return isinstance(self.source, NoSource) or bool(self.player.failure)

    @property
    def latest(self) -> Result | None:
        return None if self.is_empty else self.player.latest


@dataclass
class Session:
    pipeline: Pipeline
    recording: RecordingController
    notices: Notices
    remembered: Remembered
    remembers_places: bool
    tiles: list[Tile] = field(default_factory=list)
    chosen: int = 0  # the tile that the panel and the toolbar act on
    is_enlarged: bool = False  # whether that tile has the whole area
    is_drawing: bool = False  # a line or a zone, so that clicks and Escape are for that
    filmed: int = 0  # a recording stays with the tile that it began on
    run: Run = field(init=False)
    models: ModelSwitcher = field(init=False)

    @property
    def tile(self) -> Tile:
        return self.tiles[self.chosen]

    @property
    def group(self) -> ModelGroup:
        return self.pipeline.group

    @property
    def players(self) -> list[Player]:
        return self.run.players

    @property
    def switchers(self) -> list[Switcher[Any]]:
        return [*(tile.sources for tile in self.tiles if tile.sources), self.models]

    def refresh(self) -> None:
        for player in self.players:
            player.refresh()

    def redact(self, labels: Sequence[str]) -> None:
        try:
            self.pipeline.redact(labels)
        except ViewfinderError as error:
            self.notices.tell(str(error), logging.ERROR)
        if (last := self.models.last) and last.failure and not self.models.running:
            self.models.switch(last.choice)  # which may have lacked a class that is now shown
        self.refresh()

    def set_places(self, places: Iterable[Place]) -> None:
        """Give the chosen tile these lines and zones. Raises if their names repeat."""
        player = self.tile.player
        player.places = together(places)
        player.refresh()
        if self.remembers_places:
            try:
                remember(player.source.key, player.places)
            except ViewfinderError as error:
                self.notices.tell(f"It is not remembered. {error}", logging.WARNING)

    def calibrate(self, choice: Choice) -> None:
        """Calibrate these models on the chosen tile's source, and then run them in INT8."""
        tile, backend = self.tile, self.group.backend
        name = tile.sources.running if tile.sources else None

        def calibrate_first(progress: Progress) -> None:
            from ..pipeline.tap import calibrate_on  # which loads ONNX

            self.pipeline.stop_building()
            for sentence in calibrate_on(tile.player, name, choice.models(), backend, progress):
                logging.getLogger(__name__).info("%s", sentence)
                self.notices.tell(sentence)

        self.models.switch(replace(choice, precision="int8"), calibrate_first)

    def start_filming(self) -> None:
        self.filmed = self.chosen
        self.recording.start(self.tile.source.rate or 30)

    def film(self, index: int, result: Result) -> None:
        if index == self.filmed:
            self.recording(result)

    def note_source(self) -> None:
        if self.tile.sources and (name := self.tile.sources.running):
            self.remembered.keep_source(name if name == "demo" else absolute_name(name))


@contextmanager
def open_session(
    start: Start, pipeline: Pipeline, remembered: Remembered, wake: Callable[[], None]
) -> Iterator[Session]:
    """Play the sources. With the models loaded it is a job, which plays them once and ends.

    With an empty pipeline the pictures start at once and repeat, and the models load meanwhile.
    """
    is_job = bool(pipeline.group.stages)
    with ExitStack() as stack:
        logger, notices = logging.getLogger("viewfinder"), Notices()
        logger.addHandler(notices)
        stack.callback(logger.removeHandler, notices)
        recording = stack.enter_context(closing(RecordingController(remembered.look, notices.tell)))
        session = Session(pipeline, recording, notices, remembered, start.remembers_places)
        session.models = ModelSwitcher(pipeline, start.choice if is_job else None)
        stack.callback(session.models.close)

        openings, meters = start.openings, [Meter() for _ in start.openings]
        sinks: list[list[Sink]] = [
            [*opening.sinks, partial(session.film, index), meters[index]]
            for index, opening in enumerate(openings)
        ]
        playback = start.playback._replace(realtime=True, loop=not is_job, interactive=not is_job)
        sources = [opening.source or NoSource() for opening in openings]
        run = pipeline.start(sources, sinks, playback, filtered, wake, outlives_sinks=True)
        session.run = stack.enter_context(run)

        def prepare(source: Source) -> None:
            gpu, wanted = pipeline.group.backend.gpu, pipeline.config.decoder
            choose_decoder(source, gpu, wanted, is_alone=len(openings) == 1)

        for player, opening, meter in zip(run.players, openings, meters, strict=True):
            playing = opening.name if opening.source else None
            mode = start.mode if is_camera(opening.name) else start.mode.without_mode()
            switcher = SourceSwitcher(player, playing, {opening.name: mode}, prepare)
            session.tiles.append(Tile(player, None if is_job else switcher, meter))
        if not is_job:
            session.models.switch(start.choice)
        for tile, opening in zip(session.tiles, start.openings, strict=True):
            if tile.sources:
                stack.callback(tile.sources.close)
                if not opening.source:
                    tile.sources.switch(opening.name)
        yield session
