"""How the panel looks, and the small widgets that its sections share."""

from slimgui import imgui

from ..files import printable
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

_FONT_SIZE = 18
_COLOURS = {
    PANEL: "WINDOW_BG POPUP_BG SCROLLBAR_BG",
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
    style.window_border_size = 0
    style.separator_text_border_size = 1


def set_scale(scale: float) -> None:
    style = imgui.get_style()
    style.font_scale_main = scale
    style.window_padding = 14 * scale, 10 * scale
    style.frame_padding = 8 * scale, 3 * scale
    style.item_spacing = 8 * scale, 5 * scale
    style.separator_text_padding = 0, 4 * scale
    style.frame_rounding = style.grab_rounding = style.popup_rounding = 4 * scale
    style.grab_min_size = style.scrollbar_size = 12 * scale


def em(count: float) -> float:
    return count * imgui.get_font_size()


def note(text: str, colour: Rgba = MUTED) -> None:
    """Wrapped text, shown as it is. Users' text goes here, since in a label ## has a meaning."""
    imgui.push_text_wrap_pos(0)
    imgui.text_colored(colour, printable(text))
    imgui.pop_text_wrap_pos()


def heading(text: str) -> None:
    imgui.push_style_color(imgui.Col.TEXT, MUTED)
    imgui.separator_text(text)
    imgui.pop_style_color()


def field(name: str) -> str:
    """Puts a name before the next widget, which then fills the row. Gives that widget's label."""
    imgui.align_text_to_frame_padding()
    imgui.text(name)
    imgui.same_line(em(5))
    imgui.set_next_item_width(-imgui.FLT_MIN)
    return f"##{name}"


def tooltip(text: str) -> None:
    if text and imgui.begin_item_tooltip():
        imgui.push_text_wrap_pos(em(20))
        imgui.text(printable(text))
        imgui.pop_text_wrap_pos()
        imgui.end_tooltip()
