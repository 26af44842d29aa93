"""The panel's sections that plugins draw."""

from slimgui import imgui

from ..core.files import printable
from ..core.registry import LOADED
from . import theme


class Panel:
    """The widgets that a plugin's panel function may draw.

    A failure between calls to them cannot corrupt ImGui's state.

    >>> app.add_panel("Mine", lambda panel: panel.text("Hello"))
    """

    __slots__ = ()

    def text(self, text: str) -> None:
        """Draw wrapped text.

        >>> panel.text("3 people")
        """
        theme.note(printable(str(text)), theme.TEXT)

    def button(self, label: str) -> bool:
        """Draw a button, and return whether it was clicked.

        >>> if panel.button("Start again"):
        ...     count = 0
        """
        return imgui.button(theme.literal(str(label)))

    def checkbox(self, label: str, value: bool) -> bool:
        """Draw a checkbox, and return its new value.

        >>> is_on = panel.checkbox("On", True)
        """
        return imgui.checkbox(theme.literal(str(label)), bool(value))[1]

    def slider(self, label: str, value: float, least: float, most: float) -> float:
        """Draw a slider, and return its new value.

        >>> share = panel.slider("Share", 0.5, 0, 1)
        """
        numbers = float(value), float(least), float(most)
        return imgui.slider_float(theme.field(printable(str(label))), *numbers, "%.2f")[1]


def has_sections() -> bool:
    return any(plugin.panels or plugin.has_failed for plugin in LOADED)


def draw_sections() -> bool:
    """Draw the plugins' sections, and return whether the user is changing something.

    Such a change may alter the picture.
    """
    for index, plugin in enumerate(LOADED):
        imgui.push_id(index)
        if plugin.has_failed:
            theme.heading(printable(plugin.name))
            theme.note(plugin.failure, theme.ERROR)
        else:
            with plugin.guarded():
                for title, draw in plugin.panels:
                    theme.heading(printable(title))
                    draw(Panel())
        imgui.pop_id()
    return imgui.is_any_item_active() or imgui.is_mouse_released(imgui.MouseButton.LEFT)
