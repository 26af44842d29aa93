"""Progress, failures and notices, in a strip of their own above the picture."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from slimgui import imgui

from ..core.geometry import Rect
from ..pipeline.switcher import Attempt
from . import theme
from .remedies import for_the_window
from .session import Session

_COLOURS = {logging.INFO: theme.TEXT, logging.WARNING: theme.WARNING}
_BUTTON_EMS, _BAR_EMS = 4.4, 14


def draw_banners(session: Session, area: Rect) -> int:
    """Draw them from the top of `area`, and return the height that they take."""
    strip = _Strip(area)
    if cause := session.tile.source.offline:
        with strip.banner():
            theme.note(f"Offline, and trying again. {for_the_window(cause)}", theme.WARNING)
    if len(session.tiles) > 1 and (cause := session.tile.player.failure):
        with strip.banner():
            theme.note(for_the_window(cause), theme.ERROR)
    for switcher in session.switchers:
        if attempt := switcher.attempt:
            with strip.banner():
                if _is_cancelled(attempt):
                    switcher.cancel()
        elif (last := switcher.last) and last.failure:
            with strip.banner():
                last.failure = None if _is_dismissed(last.failure) else last.failure
    for notice in session.notices.current():
        with strip.banner():
            if notice.level in _COLOURS:
                theme.note(for_the_window(notice.text), _COLOURS[notice.level])
            elif _is_dismissed(notice.text):
                session.notices.dismiss(notice)
    return strip.height


class _Strip:
    def __init__(self, area: Rect) -> None:
        self._area, self._count, self.height = area, 0, 0

    @contextmanager
    def banner(self) -> Iterator[None]:
        area, self._count = self._area, self._count + 1
        top_middle = area.left + area.width / 2, area.top + self.height
        with theme.card(f"banner {self._count}", top_middle, area.width, rounding=0):
            yield
            style = imgui.get_style()
            end = imgui.get_cursor_pos_y() - style.item_spacing[1] + style.window_padding[1]
            self.height += round(end)


def _text_before(ems: float, text: str, colour: theme.Rgba) -> None:
    """Draw wrapped text, and move to the last so many ems of its first line."""
    start = imgui.get_cursor_pos_x() + imgui.get_content_region_avail()[0] - theme.em(ems)
    imgui.align_text_to_frame_padding()
    theme.note(text, colour, until=max(start - theme.em(0.5), 1))
    imgui.same_line(start)


def _is_dismissed(failure: str) -> bool:
    _text_before(_BUTTON_EMS, for_the_window(failure), theme.ERROR)
    return imgui.button("Dismiss", (-imgui.FLT_MIN, 0))


def _is_cancelled(attempt: Attempt[Any]) -> bool:
    bar = min(_BAR_EMS, imgui.get_content_region_avail()[0] / theme.em(4))
    _text_before(bar + _BUTTON_EMS, attempt.activity, theme.TEXT)
    seconds = time.monotonic() - attempt.started
    overlay = f"{seconds // 60:.0f}:{int(seconds % 60):02}"
    if attempt.fraction is not None:
        overlay = f"{attempt.fraction:.0%}  ·  {overlay}"
    # A negative, falling fraction makes ImGui's bar sweep.
    fraction = -0.5 * seconds - 1 if attempt.fraction is None else attempt.fraction
    imgui.progress_bar(fraction, (-theme.em(_BUTTON_EMS), 0), overlay)
    imgui.same_line()
    return imgui.button("Cancel", (-imgui.FLT_MIN, 0))
