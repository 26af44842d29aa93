"""The panel's list of a model's classes, with a tick for each."""

from functools import lru_cache

from slimgui import imgui

from ..core.files import printable
from ..core.labels import is_background
from ..render.style import class_colour
from ..tasks.contract import Stage
from ..tasks.semantic import SemanticSegmenter
from . import theme

_ROWS = 10


@lru_cache(maxsize=16)
def _matches(labels: tuple[str, ...], search: str) -> list[int]:
    return [index for index, label in enumerate(labels) if search in label.casefold()]


def _shown(stage: Stage) -> frozenset[int] | None:
    """None for all. A semantic segmenter leaves the background out until that is ticked."""
    if stage.criteria.classes is None and isinstance(stage, SemanticSegmenter):
        return frozenset(i for i, label in enumerate(stage.labels) if not is_background(label))
    return stage.criteria.classes


class ClassList:
    def __init__(self) -> None:
        self._search = ""

    def draw_for(self, stage: Stage) -> list[int] | None:
        """Draw the list of the classes that a stage reports."""
        total, classes = len(stage.labels), _shown(stage)
        is_all = classes is None or len(classes) == total
        count = f"All {total:,}" if is_all else f"{len(classes or ()):,} of {total:,}"
        ticked = self.draw("Classes", count, stage.labels, classes)
        theme.tooltip(f"Those of {stage.name}.")
        return ticked

    def draw(
        self, title: str, summary: str, labels: tuple[str, ...], classes: frozenset[int] | None
    ) -> list[int] | None:
        """Draw the list, and return the ticked classes if the user has changed them."""
        total, flags = len(labels), imgui.ComboFlags.HEIGHT_LARGEST
        if not imgui.begin_combo(theme.field(title), theme.literal(summary), flags):
            return None
        ticked = None
        imgui.set_next_item_width(theme.em(7))
        _, self._search = imgui.input_text_with_hint("##search", "Search", self._search)
        for text, chosen in ("All", range(total)), ("None", range(0)):
            imgui.same_line()
            if imgui.button(text):
                ticked = list(chosen)
        if (clicked := self._draw_rows(labels, classes)) is not None:
            ticked = sorted(set(range(total) if classes is None else classes) ^ {clicked})
        imgui.end_combo()
        return ticked

    def _draw_rows(self, labels: tuple[str, ...], classes: frozenset[int] | None) -> int | None:
        """Draw only the rows in view, of maybe thousands. Returns the class that was clicked."""
        matches, clicked = _matches(labels, self._search.casefold()), None
        pitch = imgui.get_frame_height_with_spacing()
        imgui.begin_child("list", (0, min(len(labels), _ROWS) * pitch))
        first = int(imgui.get_scroll_y() / pitch)
        for row, index in enumerate(matches[first : first + _ROWS + 1], first):
            imgui.set_cursor_pos_y(row * pitch)
            imgui.push_style_color(imgui.Col.CHECK_MARK, class_colour(index))
            if imgui.checkbox(f"##class{index}", classes is None or index in classes)[0]:
                clicked = index
            imgui.pop_style_color()
            imgui.same_line()
            label = printable(labels[index])
            is_cut = imgui.calc_text_size(label)[0] > imgui.get_content_region_avail()[0]
            imgui.text(label)
            theme.tooltip(label if is_cut else "")
        imgui.set_cursor_pos_y(len(matches) * pitch)
        imgui.dummy((0, 0))  # so that the scroll bar spans all rows
        imgui.end_child()
        return clicked
