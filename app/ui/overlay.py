"""The panel's controls for what is drawn over the picture."""

from slimgui import imgui

from ..render.style import OVERLAYS, Style
from . import theme


def draw_overlay_controls(style: Style, has_masks: bool) -> None:
    theme.heading("Overlay")
    for overlay in OVERLAYS:
        if imgui.radio_button(overlay.title(), overlay == style.overlay):
            style.overlay = overlay
        imgui.same_line()
    imgui.new_line()
    imgui.begin_disabled(style.overlay != "full")
    _, style.scores = imgui.checkbox("Scores", style.scores)
    imgui.same_line()
    _, style.keypoints = imgui.checkbox("Keypoints", style.keypoints)
    imgui.same_line()
    _, style.trails = imgui.checkbox("Trails", style.trails)
    if has_masks:
        _draw_mask_controls(style)
    imgui.end_disabled()


def _draw_mask_controls(style: Style) -> None:
    label, clamp = theme.field("Masks"), imgui.SliderFlags.ALWAYS_CLAMP
    imgui.set_next_item_width(-theme.em(5))
    _, percent = imgui.slider_float(label, style.mask_opacity * 100, 0, 100, "%.0f%%", clamp)
    theme.tooltip("How opaque they are.")
    style.mask_opacity = percent / 100
    imgui.same_line()
    _, style.mask_outline = imgui.checkbox("Outline", style.mask_outline)
