"""The panel's sliders, class filter and tracking switch, which act on the very next frame."""

import zlib
from collections.abc import Sequence
from functools import lru_cache

from slimgui import imgui

from ..core.files import printable
from ..pipeline.model_group import ModelGroup
from ..render.style import class_colour
from ..tasks.contract import Stage
from . import theme
from .remembered import Remembered

_SLIDERS = {
    "score": "Show objects that score above this.",
    "overlap": "Of two boxes of one class that overlap by more than this, keep the better.",
}


@lru_cache(maxsize=16)
def _digest(labels: tuple[str, ...]) -> str:
    return f"{zlib.crc32(ascii(labels).encode()):08x}"


class Filters:
    """The panel's detection settings: thresholds, classes and tracking.

    What the user has changed survives a switch of model. The rest follows the model's card.
    """

    def __init__(self, remembered: Remembered) -> None:
        self._moved, self._ticked = remembered.moved, remembered.classes
        self._search, self._is_reset = "", False

    def draw(self, stages: Sequence[Stage]) -> None:
        theme.heading("Detections")
        if not stages:
            theme.note("No model is running.")
            return
        for name, help_text in _SLIDERS.items():
            affected = [stage for stage in stages if name == "score" or stage.suppresses]
            if not affected:
                continue
            values = [getattr(stage.criteria, name) for stage in affected]
            low, high, clamp = min(values), max(values), imgui.SliderFlags.ALWAYS_CLAMP
            shown = "%.2f" if low == high else f"%.2f to {high:.2f}"
            moved, value = imgui.slider_float(theme.field(name.title()), low, 0, 1, shown, clamp)
            remark = "" if low == high else " The models differ, until you move it."
            theme.tooltip(help_text + remark)
            if moved:
                self._moved[name] = value
        with_classes = {stage.labels: stage for stage in stages if len(stage.labels) > 1}
        for index, stage in enumerate(with_classes.values()):
            imgui.push_id(index)
            self._class_filter(stage)
            imgui.pop_id()
        theme.field("Tracking")
        if imgui.checkbox("Ids and trails", all(stage.criteria.track for stage in stages))[0]:
            self.toggle_tracking(stages)

    def toggle_tracking(self, stages: Sequence[Stage]) -> None:
        self._moved["track"] = not all(stage.criteria.track for stage in stages)

    def reset(self, group: ModelGroup) -> None:
        self._ticked.clear()
        self._moved.clear()
        self._is_reset = True
        group.reset_criteria()

    def apply(self, stages: Sequence[Stage]) -> bool:
        """Apply the user's settings to the stages, and return whether any criteria changed."""
        before = [stage.criteria for stage in stages]
        for stage, old in zip(stages, before, strict=True):
            ticked = self._ticked.get(_digest(stage.labels))
            stage.criteria = old._replace(
                score=self._moved.get("score", old.score),
                overlap=self._moved.get("overlap", old.overlap),
                classes=old.classes if ticked is None else frozenset(ticked),
                track=bool(self._moved.get("track", old.track)),
            )
        was_reset, self._is_reset = self._is_reset, False
        return was_reset or before != [stage.criteria for stage in stages]

    def _class_filter(self, stage: Stage) -> None:
        labels, everything = stage.labels, frozenset(range(len(stage.labels)))
        shown = everything if stage.criteria.classes is None else stage.criteria.classes
        count = f"All {len(labels)}" if shown == everything else f"{len(shown)} of {len(labels)}"
        if not imgui.begin_combo(theme.field("Classes"), count, imgui.ComboFlags.HEIGHT_LARGEST):
            return
        imgui.set_next_item_width(theme.em(7))
        _, self._search = imgui.input_text_with_hint("##search", "Search", self._search)
        for text, classes in ("All", everything), ("None", frozenset[int]()):
            imgui.same_line()
            if imgui.button(text):
                self._ticked[_digest(labels)] = sorted(classes)
        imgui.begin_child("list", (0, min(len(labels), 10) * imgui.get_frame_height_with_spacing()))
        for index, label in enumerate(labels):
            if self._search.casefold() in label.casefold():
                imgui.push_style_color(imgui.Col.CHECK_MARK, class_colour(index))
                if imgui.checkbox(f"##class{index}", index in shown)[0]:
                    self._ticked[_digest(labels)] = sorted(shown ^ {index})
                imgui.pop_style_color()
                imgui.same_line()
                imgui.text(printable(label))
        imgui.end_child()
        imgui.end_combo()
