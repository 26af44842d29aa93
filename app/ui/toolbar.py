"""The bar along the bottom, and the keys that do the same."""

import time
from collections.abc import Callable
from typing import NamedTuple

from slimgui import imgui

from ..core.geometry import Rect
from ..pipeline.result import Result
from ..render.style import OVERLAYS
from . import theme
from .filters import Filters
from .session import Session
from .transport import Transport
from .window import Window

HEIGHT = 44


class Action(NamedTuple):
    key: str  # as ImGui names it
    meaning: str
    act: Callable[[], None]

    @property
    def key_title(self) -> str:
        return self.key.replace("_", " ").capitalize()


class Toolbar:
    def __init__(self, window: Window, session: Session, filters: Filters) -> None:
        self.shows_panel, self._shows_keys = True, False
        self._window, self._session = window, session
        self._transport = Transport()
        self._actions = {
            "pause": Action("SPACE", "Pause or play", self._pause),
            "step": Action("RIGHT_ARROW", "One frame on", self._step),
            "record": Action("R", "Start or stop recording", self._record),
            "snapshot": Action("S", "Save the picture", self._snapshot),
            "track": Action(
                "T", "Ids and trails", lambda: filters.toggle_tracking(session.group.stages)
            ),
            "overlay": Action("O", "Full overlay, boxes or none", self._next_overlay),
            "mirror": Action("M", "Mirror the picture", self._mirror),
            "full": Action("F", "Full screen", window.toggle_full_screen),
            "panel": Action("P", "Hide or show the panel", self._toggle_panel),
            "keys": Action("H", "These keys", self._toggle_keys),
            "back": Action("ESCAPE", "Leave this, a tile or full screen", self._go_back),
            "quit": Action("Q", "Quit", window.ask_to_close),
        }

    def obey_keys(self) -> None:
        io = imgui.get_io()
        if not (io.want_text_input or io.key_ctrl):
            for name, action in self._actions.items():
                if imgui.is_key_pressed(imgui.Key[f"KEY_{action.key}"], repeat=name == "step"):
                    action.act()

    def draw(self, latest: Result | None, place: Rect) -> None:
        session, since = self._session, self._session.recording.since
        with theme.fixed("toolbar", place):
            imgui.begin_disabled(all(tile.source.is_still for tile in session.tiles))
            self._button("pause", "Play" if session.tile.player.paused else "Pause", 3.1)
            self._button("step", "Step", 2.8)
            imgui.end_disabled()
            buttons = theme.em(22.1) + 5 * imgui.get_style().item_spacing[0]
            room = imgui.get_content_region_avail()[0] - buttons
            self._transport.draw(session.tile.player, latest, room)
            imgui.same_line()
            imgui.begin_disabled(latest is None and since is None)
            if since is None:
                self._button("record", "Record", 5)
            else:
                minutes, seconds = divmod(int(time.monotonic() - since), 60)
                self._button("record", f"Stop {minutes}:{seconds:02}", 5, theme.RECORDING)
            self._button("snapshot", "Snapshot", 4.8)
            imgui.end_disabled()
            self._button("mirror", "Mirror", 3.8, session.remembered.look.mirrored and theme.CHOSEN)
            self._button("full", "Full screen", 5.3, self._window.is_full_screen and theme.CHOSEN)
            self._button("keys", "Keys", 3.2, self._shows_keys and theme.CHOSEN)

    def draw_keys(self, area: Rect) -> None:
        if not self._shows_keys:
            return
        top = area.top + max(area.height - theme.em(19), 0) / 2
        with theme.card("keys", (area.left + area.width / 2, top), theme.em(20)):
            theme.heading("Keys")
            for action in self._actions.values():
                imgui.text_colored(theme.ACCENT, action.key_title)
                imgui.same_line(theme.em(6.5))
                imgui.text(action.meaning)

    def _button(self, name: str, title: str, ems: float, lit: theme.Rgba | bool = False) -> None:
        action = self._actions[name]
        for part, usual in (
            (imgui.Col.BUTTON, theme.FIELD),
            (imgui.Col.BUTTON_HOVERED, theme.HOVERED),
        ):
            imgui.push_style_color(part, lit if isinstance(lit, tuple) else usual)
        if imgui.button(f"{title}###{name}", (theme.em(ems), 0)):
            action.act()
        imgui.pop_style_color(2)
        theme.tooltip(f"{action.meaning} ({action.key_title})")
        imgui.same_line()

    def _pause(self) -> None:
        paused = not self._session.tile.player.paused
        for player in self._session.players:
            player.pause(paused)

    def _step(self) -> None:
        for player in self._session.players:
            player.step()

    def _record(self) -> None:
        recording = self._session.recording
        if recording.since is None:
            self._session.start_filming()
        else:
            recording.stop()

    def _snapshot(self) -> None:
        if latest := self._session.tile.player.latest:
            self._session.recording.snapshot(latest)

    def _mirror(self) -> None:
        self._session.remembered.look.mirrored ^= True

    def _next_overlay(self) -> None:
        look = self._session.remembered.look
        look.overlay = OVERLAYS[(OVERLAYS.index(look.overlay) + 1) % len(OVERLAYS)]

    def _toggle_panel(self) -> None:
        self.shows_panel ^= True
        if not self.shows_panel:
            self._session.notices.tell("P brings the panel back.")

    def _toggle_keys(self) -> None:
        self._shows_keys ^= True

    def _go_back(self) -> None:
        if self._session.is_drawing:
            return
        if self._shows_keys:
            self._shows_keys = False
        elif self._session.is_enlarged:
            self._session.is_enlarged = False
        elif self._window.is_full_screen:
            self._window.toggle_full_screen()
