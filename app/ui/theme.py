"""How the panel looks, and the small widgets that its sections share."""

from collections.abc import Iterator
from contextlib import contextmanager

from slimgui import imgui

from ..core.files import printable
from ..core.geometry import Rect
from ..render.style import font_file

Rgba = tuple[float, float, float, float]

BACKDROP: Rgba = 0.045, 0.05, 0.06, 1.0
PANEL: Rgba = 0.095, 0.105, 0.125, 1.0
FIELD: Rgba = 0.16, 0.175, 0.205, 1.0
HOVERED: Rgba = 0.22, 0.24, 0.28, 1.0
TEXT: Rgba = 0.91, 0.92, 0.94, 1.0
MUTED: Rgba = 0.6, 0.63, 0.68, 1.0
ACCENT: Rgba = 0.38, 0.9, 0.68, 1.0
CHOSEN: Rgba = 0.15, 0.4, 0.32, 1.0
WARNING: Rgba = 1.0, 0.76, 0.36, 1.0
ERROR: Rgba = 1.0, 0.5, 0.47, 1.0
RECORDING: Rgba = 0.66, 0.17, 0.17, 1.0

_FONT_SIZE = 18
_STILL = imgui.WindowFlags.NO_DECORATION | imgui.WindowFlags.NO_MOVE
_COLOURS = {
    PANEL: "WINDOW_BG POPUP_BG SCROLLBAR_BG TAB TAB_DIMMED",
    FIELD: "FRAME_BG BUTTON CHECKBOX_SELECTED_BG",
    HOVERED: "FRAME_BG_HOVERED FRAME_BG_ACTIVE BUTTON_HOVERED HEADER_HOVERED SEPARATOR BORDER",
    TEXT: "TEXT",
    MUTED: "TEXT_DISABLED",
    ACCENT: "CHECK_MARK",
    CHOSEN: "HEADER HEADER_ACTIVE BUTTON_ACTIVE SLIDER_GRAB SLIDER_GRAB_ACTIVE PLOT_HISTOGRAM",
}


def install() -> None:
    io, style = imgui.get_io(), imgui.get_style()
    io.ini_filename = None
    io.fonts.add_font_from_memory_ttf(font_file("Regular"), _FONT_SIZE)
    for colour, names in _COLOURS.items():
        for name in names.split():
            style.colors[imgui.Col[name]] = colour
    style.colors[imgui.Col.TAB_SELECTED] = style.colors[imgui.Col.TAB_HOVERED] = CHOSEN
    style.window_border_size = 0
    style.separator_text_border_size = 1


def set_scale(scale: float) -> None:
    style = imgui.get_style()
    style.font_scale_main = scale
    style.window_padding = 14 * scale, 10 * scale
    style.frame_padding = 8 * scale, 3 * scale
    style.item_spacing = 8 * scale, 5 * scale
    style.separator_text_padding = 0, 4 * scale
    style.frame_rounding = style.grab_rounding = 4 * scale
    style.popup_rounding = style.tab_rounding = 4 * scale
    style.grab_min_size = style.scrollbar_size = 12 * scale


def em(count: float) -> float:
    return count * imgui.get_font_size()


def note(text: str, colour: Rgba = MUTED, until: float = 0) -> None:
    """Draw wrapped text verbatim. Users' text goes here, since in a label ## has a meaning."""
    imgui.push_text_wrap_pos(until)
    imgui.text_colored(colour, printable(text))
    imgui.pop_text_wrap_pos()


def heading(text: str) -> None:
    imgui.push_style_color(imgui.Col.TEXT, MUTED)
    imgui.separator_text(text)
    imgui.pop_style_color()


def field(name: str, ems: float = 5) -> str:
    """Puts a name before the next widget, which then fills the row. Gives that widget's label."""
    imgui.align_text_to_frame_padding()
    imgui.text(name)
    imgui.same_line(em(ems))
    imgui.set_next_item_width(-imgui.FLT_MIN)
    return f"##{name}"


def tooltip(text: str) -> None:
    if text and imgui.begin_item_tooltip():
        imgui.push_text_wrap_pos(em(20))
        imgui.text(printable(text))
        imgui.pop_text_wrap_pos()
        imgui.end_tooltip()


def right(text: str, colour: Rgba = MUTED) -> None:
    spare = imgui.get_content_region_avail()[0] - imgui.calc_text_size(text)[0]
    imgui.set_cursor_pos_x(imgui.get_cursor_pos_x() + max(spare, 0))
    imgui.text_colored(colour, text)


def fitted(text: str, width: float) -> str:
    """Shorten text to fit `width`, by replacing its middle with an ellipsis."""
    whole = shown = printable(text)
    kept = min(len(whole), 120) // 2
    while kept > 1 and imgui.calc_text_size(shown)[0] > width:
        kept -= 1
        shown = f"{whole[:kept]}…{whole[-kept:]}"
    return shown


def literal(text: str) -> str:
    """Escape text for use in a label, where ## would hide the rest."""
    return printable(text).replace("##", "# #").replace("##", "# #")


@contextmanager
def large() -> Iterator[None]:
    imgui.push_font(None, 1.5 * _FONT_SIZE)
    yield
    imgui.pop_font()


@contextmanager
def fixed(name: str, place: Rect) -> Iterator[None]:
    imgui.set_next_window_pos(place[:2])
    imgui.set_next_window_size(place[2:])
    imgui.begin(
        name,
        flags=_STILL
        | imgui.WindowFlags.NO_BRING_TO_FRONT_ON_FOCUS
        | imgui.WindowFlags.NO_SCROLL_WITH_MOUSE,
    )
    yield
    imgui.end()


@contextmanager
def card(
    name: str, top_middle: tuple[float, float], width: float, rounding: float = 0.4
) -> Iterator[None]:
    """A window that is as tall as its content."""
    imgui.set_next_window_pos((round(top_middle[0] - width / 2), round(top_middle[1])))
    imgui.set_next_window_size((width, 0))
    imgui.push_style_var(imgui.StyleVar.WINDOW_ROUNDING, em(rounding))
    imgui.begin(name, flags=_STILL | imgui.WindowFlags.NO_FOCUS_ON_APPEARING)
    yield
    imgui.end()
    imgui.pop_style_var()
