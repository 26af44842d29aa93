"""The panel's choice of source, and what stands in for the picture while there is none."""

import re
from pathlib import Path

from slimgui import imgui

from ..capture import camera_path
from ..capture.v4l2.discovery import default_camera
from ..capture.v4l2.node import cameras
from ..core.geometry import Rect
from ..core.passwords import redacted
from ..pipeline.result import Result
from . import theme
from .remedies import for_the_window
from .session import FIXED_SOURCE, Session

_HINT = "A path, rtsp://, http://, gst: or csi:0"
_HALF_A_PASSWORD = re.compile(r"://[^/]*:\d*[^\d/]")  # what follows the colon is no port


class SourcePicker:
    def __init__(self, session: Session) -> None:
        self._session, self._typed = session, ""
        self._offered: dict[str, str] = {}  # titles by name

    def draw(self, latest: Result | None) -> None:
        session, source = self._session, self._session.tile.source
        theme.heading("Source")
        imgui.begin_disabled(session.tile.sources is None)
        imgui.set_next_item_width(-imgui.FLT_MIN)
        title = theme.literal(theme.fitted(session.tile.source.title or "Choose one", theme.em(15)))
        if imgui.begin_combo("##source", title, imgui.ComboFlags.HEIGHT_LARGEST):
            self._draw_list()
            imgui.end_combo()
        imgui.end_disabled()
        theme.tooltip("" if session.tile.sources else FIXED_SOURCE)
        facts = source.mode if camera_path(source.name) else ""
        if latest and not facts:
            size = f"{latest.size[0]} x {latest.size[1]}"
            picture = Path(latest.source).name if len(source.files) > 1 else ""
            is_video = source.count != len(source.files)
            rate = f"{round(source.rate, 2):g} fps" if source.rate and is_video else ""
            facts = ", ".join(filter(None, (size, rate, source.mode, picture)))
        theme.note(theme.fitted(facts, imgui.get_content_region_avail()[0]))

    def draw_empty_state(self, area: Rect) -> None:
        sources, failure = self._session.tile.sources, self._session.tile.player.failure
        middle = area.left + area.width / 2, area.top + area.height * 0.38
        with theme.card("empty", middle, min(theme.em(24), area.width - theme.em(2))):
            with theme.large():
                imgui.text("Nothing is playing")
            if failure:
                theme.note(for_the_window(failure), theme.ERROR)
            theme.note("Drop a video, a picture, a folder or a model on this window.")
            theme.note("For a stream or another camera, open Source in the panel.")
            imgui.spacing()
            if sources and imgui.button("Play the demo"):
                sources.switch("demo")
            imgui.same_line()
            if sources and imgui.button("Try the camera"):
                sources.switch(str(default_camera() or 0))

    def _draw_list(self) -> None:
        if imgui.is_window_appearing():
            self._offered = self._list()
            imgui.set_keyboard_focus_here()
        is_secret = redacted(self._typed) != self._typed or _HALF_A_PASSWORD.search(self._typed)
        flags = imgui.InputTextFlags.ENTER_RETURNS_TRUE
        flags |= imgui.InputTextFlags.PASSWORD if is_secret else imgui.InputTextFlags.NONE
        imgui.set_next_item_width(-imgui.FLT_MIN)
        entered, self._typed = imgui.input_text_with_hint("##typed", _HINT, self._typed, flags)
        if entered and self._typed.strip():
            self._choose(self._typed.strip())
            self._typed = ""
            imgui.close_current_popup()
        for index, (name, title) in enumerate(self._offered.items()):
            label = theme.literal(theme.fitted(title, theme.em(16)))
            if imgui.selectable(f"{label}##{index}", name == self._session.tile.source.name)[0]:
                self._choose(name)

    def _list(self) -> dict[str, str]:
        found = {
            str(path): f"{path.name}  {it.name if it else ''}" for path, it in cameras().items()
        }
        self._session.note_source()
        recent = (name for name in self._session.remembered.sources if not camera_path(name))
        titles = {
            name: Path(name).name if name.startswith("/") else redacted(name) for name in recent
        }
        return found | titles | {"demo": "The demo clip"}

    def _choose(self, name: str) -> None:
        sources, playing = self._session.tile.sources, self._session.tile.source
        assert sources
        if playing.live and str(camera_path(name) or name) in (sources.running, playing.name):
            sources.cancel()  # opening a camera that we already hold would fail as busy
        else:
            sources.switch(name)
