"""The panel's pause, step and seek."""

from pathlib import Path

from slimgui import imgui

from ..capture.source import Source
from ..pipeline.player import Player
from ..pipeline.result import Result
from . import theme


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


class Transport:
    def __init__(self, player: Player) -> None:
        self._player = player
        self._dragged_to: float | None = None

    def draw(self, latest: Result | None) -> None:
        player, source = self._player, self._player.feed.source
        theme.heading("Source")
        if latest is None:
            theme.note(f"Waiting for {source.name}")
            return
        name = source.name if source.name == "demo" else Path(latest.source).name
        dropped = f"  ·  {player.feed.dropped:,} dropped" if source.live else ""
        theme.note(f"{name}  ·  {latest.size[0]} x {latest.size[1]}{dropped}", theme.TEXT)
        if not (source.live or source.duration):
            return
        if imgui.button("Play###pause" if player.paused else "Pause###pause", (theme.em(3.1), 0)):
            player.pause(not player.paused)
        theme.tooltip("Space")
        imgui.same_line()
        if imgui.button("Step"):
            player.step()
        theme.tooltip("Right arrow")
        if source.duration:
            imgui.same_line()
            self._seek_bar(latest.time, source, source.duration)

    def _seek_bar(self, now: float, source: Source, duration: float) -> None:
        # While it is held, the handle stays under the mouse and does not follow the video.
        shown = now if self._dragged_to is None else self._dragged_to
        last = max(duration - 1 / (source.rate or 1), 0)
        text = f"{_clock(shown)} / {_clock(duration)}"
        if len(source.files) > 1:
            text = f"{int(shown) + 1} / {len(source.files)}"
        imgui.set_next_item_width(-imgui.FLT_MIN)
        flags = imgui.SliderFlags.NO_INPUT | imgui.SliderFlags.NO_ROUND_TO_FORMAT
        moved, target = imgui.slider_float("##seek", shown, 0, last, text, flags)
        if moved:
            self._player.seek(target)
        self._dragged_to = target if imgui.is_item_active() else None

    def obey_keys(self) -> None:
        if imgui.is_key_pressed(imgui.Key.KEY_SPACE, repeat=False):
            self._player.pause(not self._player.paused)
        if imgui.is_key_pressed(imgui.Key.KEY_RIGHT_ARROW):
            self._player.step()
