"""The main thread's loop: the newest result on the right, the panel on the left."""

import logging
from contextlib import ExitStack
from pathlib import Path

from slimgui import imgui, implot

from ..catalog.resolve import Choice
from ..errors import ViewfinderError
from ..files import printable
from ..geometry import centred
from ..pipeline.result import Result
from ..pipeline.run import Run
from ..pipeline.switcher import Switcher
from ..render.gl import gl
from ..render.renderer import Renderer
from ..render.style import Look
from . import theme
from .banner import draw_banner
from .filters import Filters
from .input import Input
from .masks import draw_mask_controls
from .meter import PERIOD, Meter
from .painter import Painter
from .picker import Picker, title
from .plots import draw_plots
from .transport import Transport
from .window import Window

_PANEL_WIDTH = 310
_FIXED = imgui.WindowFlags.NO_TITLE_BAR | imgui.WindowFlags.NO_RESIZE | imgui.WindowFlags.NO_MOVE


class Viewer:
    def __init__(
        self, window: Window, run: Run, switcher: Switcher, meter: Meter, first: Choice, look: Look
    ) -> None:
        self._window, self._run, self._switcher, self._meter = window, run, switcher, meter
        self._cleanup = ExitStack()
        self._cleanup.callback(imgui.destroy_context, imgui.create_context())
        self._cleanup.callback(implot.destroy_context, implot.create_context())
        theme.install()
        self._input, self._painter, self._renderer = Input(window), Painter(), Renderer(look)
        self._picker, self._filters = Picker(switcher, first), Filters()
        self._transport = Transport(run.player)
        self._look = look
        self._quitting = False

    def loop(self, needs_model: bool) -> None:
        """Until the user or the run ends it. With `needs_model`, so does a failed first load."""
        self._window.show()
        first, reported = self._switcher.last, None
        while not (self._quitting or self._window.closing or self._run.finished.is_set()):
            animating = self._input.frames_owed or self._switcher.attempt
            self._window.wait(1 / 30 if animating else PERIOD)
            if (last := self._switcher.last) and last.failure and last is not reported:
                if needs_model and last is first:
                    raise ViewfinderError(last.failure)
                logging.getLogger(__name__).warning("%s", last.failure)  # where it can be copied
                reported = last
            self._draw()

    def close(self) -> None:
        self._cleanup.close()

    def _draw(self) -> None:
        window, latest = self._window, self._run.latest
        self._meter.sample(latest)
        self._input.begin_frame()
        pixels, scale = window.pixels, window.scale
        unit = scale / imgui.get_io().display_framebuffer_scale[0]
        theme.set_scale(unit)
        imgui.new_frame()  # type: ignore[no-untyped-call]
        self._obey_keys()
        self._lay_out_panel(latest, _PANEL_WIDTH * unit)
        draw_banner(self._switcher, _PANEL_WIDTH * unit, window.size[0])
        imgui.render()

        gl.glClearColor(*theme.BACKDROP)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)
        panel = round(_PANEL_WIDTH * scale)
        if latest is not None and pixels[0] > panel and pixels[1]:
            place = centred(latest.frame.shown_size, (pixels[0] - panel, pixels[1]))
            self._renderer.draw(latest, place._replace(left=place.left + panel), pixels, scale)
        self._painter.paint(imgui.get_draw_data(), pixels)
        window.present()
        running, source = self._switcher.running, Path(self._run.player.feed.source.name).name
        window.set_title(
            printable(f"{(running and title(running)) or 'No model'} on {source} - Viewfinder")
        )

    def _obey_keys(self) -> None:
        if not imgui.get_io().want_text_input:
            self._transport.obey_keys()
            self._quitting = imgui.is_key_pressed(imgui.Key.KEY_Q)

    def _lay_out_panel(self, latest: Result | None, width: float) -> None:
        ensemble = self._run.ensemble
        imgui.set_next_window_pos((0, 0))
        imgui.set_next_window_size((width, self._window.size[1]))
        imgui.begin("Viewfinder", flags=_FIXED)
        self._picker.draw(ensemble)
        if self._filters.draw(ensemble.stages):
            self._run.player.refresh()
        if latest and any(objects.masks is not None for objects in latest.objects.values()):
            draw_mask_controls(self._look)
        self._transport.draw(latest)
        theme.heading("Speed")
        theme.note(str(ensemble.backend.target))
        if ensemble.backend.reason:
            theme.note(f"On the CPU: {ensemble.backend.reason}.", theme.WARNING)
        draw_plots(self._meter)
        imgui.end()
