"""The progress or failure of a switch. It floats over the picture, so the panel never shifts."""

import time

from slimgui import imgui

from ..pipeline.switcher import Attempt, Switcher
from . import theme

_FLAGS = imgui.WindowFlags.NO_DECORATION | imgui.WindowFlags.NO_MOVE


def draw_banner(switcher: Switcher, left: float, right: float) -> None:
    attempt, last = switcher.attempt, switcher.last
    if last is None or not (attempt or last.failure):
        return
    width = min(right - left - theme.em(2), theme.em(28 if attempt else 44))
    imgui.set_next_window_pos(((left + right - width) // 2, theme.em(1)))
    imgui.set_next_window_size((width, 0))
    imgui.push_style_var(imgui.StyleVar.WINDOW_ROUNDING, theme.em(0.4))
    imgui.begin("Switch", flags=_FLAGS | imgui.WindowFlags.NO_FOCUS_ON_APPEARING)
    if attempt:
        _progress(attempt)
        if imgui.button("Cancel", (-imgui.FLT_MIN, 0)):
            switcher.cancel()
    else:
        theme.note(last.failure or "", theme.ERROR)
        if imgui.button("Dismiss"):
            last.failure = None
    imgui.end()
    imgui.pop_style_var()


def _progress(attempt: Attempt) -> None:
    theme.note(attempt.activity, theme.TEXT)
    seconds = time.monotonic() - attempt.started
    overlay = f"{seconds // 60:.0f}:{int(seconds % 60):02}"
    if attempt.fraction is not None:
        overlay = f"{attempt.fraction:.0%}  ·  {overlay}"
    # A negative, falling fraction makes ImGui's bar sweep.
    fraction = -0.5 * seconds - 1 if attempt.fraction is None else attempt.fraction
    imgui.progress_bar(fraction, (-theme.em(4), 0), overlay)
    imgui.same_line()
