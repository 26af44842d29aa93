"""The main thread's loop: the newest result, with the panel beside it and the toolbar below."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from slimgui import imgui, implot

from ..capture import MODEL_SUFFIXES
from ..catalog.resolve import Choice
from ..core.errors import ViewfinderError
from ..core.files import printable
from ..core.geometry import Rect
from ..pipeline.pipeline import Pipeline
from ..pipeline.result import Result
from ..render.gl import gl
from ..render.renderer import Renderer
from ..render.style import overlay_scale
from . import mosaic, panel, theme, toolbar
from .banner import draw_banners
from .input import Input
from .meter import PERIOD
from .painter import Painter
from .picker import title
from .remembered import Remembered
from .session import FIXED_SOURCE, Session, Start, open_session
from .window import Window

_LABEL_SUFFIXES = ".txt", ".names", ".pbtxt"
_ESCAPE = imgui.Key.KEY_ESCAPE


def watch(
    window: Window, start: Start, pipeline: Pipeline, remembered: Remembered, needs_model: bool
) -> None:
    with (
        open_session(start, pipeline, remembered, window.wake) as session,
        closing(Viewer(window, session, start.choice)) as viewer,
    ):
        viewer.loop(needs_model)


class Viewer:
    def __init__(self, window: Window, session: Session, first: Choice) -> None:
        self._window, self._session = window, session
        self._cleanup = ExitStack()
        self._cleanup.callback(imgui.destroy_context, imgui.create_context())
        self._cleanup.callback(implot.destroy_context, implot.create_context())
        theme.install()
        self._input, self._painter = Input(window), Painter()
        self._renderer, self._panel = (
            Renderer(session.remembered.look),
            panel.Panel(session, first, window.copy),
        )
        self._cleanup.callback(self._renderer.close)
        self._toolbar = toolbar.Toolbar(window, session, self._panel.filters)
        self._logged: dict[object, object] = {}  # what last failed, of each switcher and player

    def loop(self, needs_model: bool) -> None:
        """Draw until the user quits, the run ends or, with `needs_model`, the first load fails."""
        session, first = self._session, self._session.models.last
        switchers = session.switchers
        self._window.show()
        while not (self._window.closing or self._is_over()):
            animating = self._input.frames_owed or any(switcher.attempt for switcher in switchers)
            self._window.wait(1 / 30 if animating else PERIOD)
            if needs_model and first and first.failure:
                raise ViewfinderError(first.failure)
            self._log_new_failures()
            self._draw()

    def close(self) -> None:
        session = self._session
        session.note_source()
        session.remembered.keep_redacted(
            session.pipeline.config.redact, is_accepted=bool(session.models.running)
        )
        if session.models.running:
            session.remembered.keep_choice(session.models.running)
        session.remembered.save()
        self._cleanup.close()

    def _is_over(self) -> bool:
        return self._session.run.finished.is_set()

    def _log_new_failures(self) -> None:
        """Log each new failure to the terminal too, where it can be copied."""
        for switcher in self._session.switchers:
            last = switcher.last
            if last and last.failure and last is not self._logged.get(switcher):
                logging.getLogger(__name__).warning("%s", last.failure)
                self._logged[switcher] = last
        for player in self._session.players:
            queue, failure = player.queue, player.failure
            if failure and queue is not self._logged.get(player):
                logging.getLogger(__name__).warning("%s", failure)
                self._logged[player] = queue

    def _draw(self) -> None:
        window, session = self._window, self._session
        results = [tile.latest for tile in session.tiles]
        for tile, latest in zip(session.tiles, results, strict=True):
            tile.meter.sample(latest)
        self._input.begin_frame()
        pixels, scale = window.pixels, window.scale
        per_unit = imgui.get_io().display_framebuffer_scale[0]
        theme.set_scale(scale / per_unit)
        imgui.new_frame()  # type: ignore[no-untyped-call]
        places = self._lay_out(results, scale / per_unit)
        imgui.render()

        gl.glClearColor(*theme.BACKDROP)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)
        for index, (cell, picture) in places.items():
            place = Rect(*(round(number * per_unit) for number in picture))
            own_scale = scale * overlay_scale([side * per_unit / scale for side in cell.size])
            if (latest := results[index]) and min(place.size) > 0:
                self._renderer.draw(latest, place, pixels, own_scale, index)
        self._painter.paint(imgui.get_draw_data(), pixels)
        window.present()
        for tile, latest in zip(session.tiles, results, strict=True):
            tile.meter.shown(latest)
        models = (session.models.running and title(session.models.running)) or "No model"
        subject = session.tile.source.title if len(results) == 1 else f"{len(results)} sources"
        window.set_title(printable(f"{models} on {subject or 'nothing'} - Viewfinder"))

    def _lay_out(self, results: Sequence[Result | None], unit: float) -> dict[int, mosaic.Placed]:
        """Handle keys and dropped files, draw the widgets, and return each picture's place."""
        session, (width, height) = self._session, self._window.size
        tile = session.tile
        self._toolbar.obey_keys()
        while self._input.dropped:
            self._open_dropped(self._input.dropped.pop(0))
        area = Rect(0, 0, width, height)
        if self._toolbar.shows_panel:
            left, bar = round(panel.WIDTH * unit), round(toolbar.HEIGHT * unit)
            area = Rect(left, 0, width - left, height - bar)
            self._panel.draw(tile.latest, Rect(0, 0, left, area.height))
            self._toolbar.draw(tile.latest, Rect(0, area.height, width, bar))
        if self._panel.filters.apply(session.group.stages):
            session.refresh()
        is_alone = len(session.tiles) == 1
        if is_alone and tile.is_empty and not (tile.sources and tile.sources.attempt):
            self._panel.sources.draw_empty_state(area)
        strip = draw_banners(session, area)
        self._toolbar.draw_keys(area)
        placed = mosaic.lay_out(session, results, area, strip)
        editor = self._panel.counting.editor
        is_counting = self._toolbar.shows_panel and self._panel.open_tab == "Count"
        if is_counting and session.chosen in placed and not imgui.is_key_pressed(_ESCAPE):
            editor.draw(placed[session.chosen].picture)
        else:
            editor.begin("")
        session.is_drawing = bool(editor.drawing)
        return placed

    def _open_dropped(self, name: str) -> None:
        if Path(name).suffix.lower() in MODEL_SUFFIXES:
            self._panel.models.run_alone(name)
        elif Path(name).suffix.lower() in _LABEL_SUFFIXES:
            self._panel.models.relabel(Path(name))
        elif self._session.tile.sources:
            self._session.note_source()
            self._session.tile.sources.switch(name)
        else:
            self._session.notices.tell(FIXED_SOURCE)
