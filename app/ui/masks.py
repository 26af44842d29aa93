"""The panel's row for how masks are drawn."""

from slimgui import imgui

from ..render.style import Look
from . import theme


def draw_mask_controls(look: Look) -> None:
    label, clamp = theme.field("Masks"), imgui.SliderFlags.ALWAYS_CLAMP
    imgui.set_next_item_width(-theme.em(5))
    _, percent = imgui.slider_float(label, look.mask_opacity * 100, 0, 100, "%.0f%%", clamp)
    theme.tooltip("How opaque they are.")
    look.mask_opacity = percent / 100
    imgui.same_line()
    _, look.mask_outline = imgui.checkbox("Outline", look.mask_outline)
