"""The panel on the left: the source above, tabs in the middle, and the speed below."""

from collections.abc import Callable
from functools import partial

from slimgui import imgui

from ..capture.camera import Camera
from ..catalog.resolve import Choice
from ..core.geometry import Rect
from ..pipeline.result import Result
from . import plugins, theme
from .camera import CameraControls
from .counting import CountingTab
from .filters import Filters
from .overlay import draw_overlay_controls
from .picker import Picker
from .plots import draw_plots
from .presets import PresetSaver
from .redaction import RedactionControls
from .session import Session
from .sources import SourcePicker

WIDTH = 350


class Panel:
    def __init__(self, session: Session, first: Choice, copy: Callable[[str], None]) -> None:
        self.sources, self.models = SourcePicker(session), Picker(session, first)
        self.filters, self._redaction = Filters(session.remembered), RedactionControls()
        self._session, self._camera, self._presets = session, CameraControls(), PresetSaver()
        self.counting, self.open_tab = CountingTab(session, copy), ""

    def draw(self, latest: Result | None, place: Rect) -> None:
        with theme.fixed("panel", place):
            self.sources.draw(latest)
            imgui.spacing()
            if imgui.begin_tab_bar("tabs"):
                for title, draw_tab in self._tabs().items():
                    if imgui.begin_tab_item(title)[0]:
                        self.open_tab = title
                        imgui.begin_child(title, (0, -theme.em(3.6)))
                        draw_tab()
                        imgui.end_child()
                        imgui.end_tab_item()
                imgui.end_tab_bar()
            self._draw_speed()

    def _tabs(self) -> dict[str, Callable[[], None]]:
        tabs = {"Models": self.models.draw, "View": self._draw_view}
        tabs |= {"Count": self.counting.draw, "Speed": self._draw_plots}
        if isinstance(source := self._session.tile.source, Camera):
            tabs["Camera"] = partial(self._camera.draw, source)
        if plugins.has_sections():
            tabs["Plugins"] = self._draw_plugins
        return tabs

    def _draw_view(self) -> None:
        session, group, latest = self._session, self._session.group, self._session.tile.latest
        self.filters.draw(group.stages, any(tile.player.places for tile in session.tiles))
        if group.stages:
            if saved := self._presets.draw(group):
                self.models.refresh()
                session.notices.tell(f"Saved {saved}. It is under Models, among the presets.")
            imgui.same_line()
            if imgui.button("Reset"):
                self.filters.reset(group)
            theme.tooltip("Take the sliders and classes from the model's card again.")
        models = latest.objects.values() if latest else ()
        draw_overlay_controls(session.remembered.look, any(m.masks is not None for m in models))
        self._redaction.draw(session)

    def _draw_plots(self) -> None:
        backend = self._session.group.backend
        theme.note(str(backend.target))
        if backend.reason:
            theme.note(f"On the CPU: {backend.reason}.", theme.WARNING)
        draw_plots(self._session.tile.meter)

    def _draw_plugins(self) -> None:
        if plugins.draw_sections():
            self._session.refresh()

    def _draw_speed(self) -> None:
        session, group = self._session, self._session.group
        imgui.separator()
        with theme.large():
            imgui.text_colored(
                theme.ACCENT, f"{sum(tile.meter.rate for tile in session.tiles):.1f} fps"
            )
        theme.tooltip("All frames finished, over wall time. A video plays no faster than its rate.")
        imgui.same_line()
        is_fallback = bool(group.backend.reason)
        where = "CPU" if group.backend.target.backend == "onnxruntime" else "GPU"
        theme.right(
            f"{where}, {group.precision.upper()}", theme.WARNING if is_fallback else theme.MUTED
        )
        because = f", because {group.backend.reason}" if is_fallback else ""
        theme.tooltip(f"{group.backend.target}{because}.")
        if (delay := session.tile.meter.delay) is not None:
            is_live = session.tile.source.live
            span = "from capture to display" if is_live else "to process and show a frame"
            imgui.text_colored(theme.MUTED, f"{1000 * delay:.0f} ms {span}")
            if is_live:
                imgui.same_line()
                theme.right(f"{session.tile.player.queue.dropped:,} dropped")
