"""The panel's sliders, class filter and tracking switch, which act on the very next frame."""

import zlib
from collections.abc import Sequence
from functools import lru_cache

from slimgui import imgui

from ..pipeline.model_group import ModelGroup
from ..tasks.classify import Classifier
from ..tasks.contract import Stage
from . import theme
from .classes import ClassList
from .remembered import Remembered

# By its key among the remembered settings: each slider's criterion, and its help.
_SLIDERS = {
    "score": ("score", "Show objects that score above this."),
    "overlap": (
        "overlap",
        "Of two boxes of one class that overlap by more than this, keep the better.",
    ),
    "class_score": ("score", "Show a classifier's classes that score above this."),
}


@lru_cache(maxsize=16)
def _digest(labels: tuple[str, ...]) -> str:
    return f"{zlib.crc32(ascii(labels).encode()):08x}"


def _detectors(stages: Sequence[Stage]) -> list[Stage]:
    return [stage for stage in stages if not isinstance(stage, Classifier)]


class Filters:
    """The panel's detection settings: thresholds, classes and tracking.

    What the user has changed survives a switch of model. The rest follows the model's card.
    Classifiers have a Score of their own: shared among many classes, a right answer's is often low.
    """

    def __init__(self, remembered: Remembered) -> None:
        self._moved, self._ticked = remembered.moved, remembered.classes
        self._classes, self._is_reset = ClassList(), False

    def draw(self, stages: Sequence[Stage], is_counting: bool) -> None:
        if not stages:
            theme.heading("Detections")
            theme.note("No model is running.")
        if detectors := _detectors(stages):
            theme.heading("Detections")
            self._slider("score", detectors)
            self._slider("overlap", [stage for stage in detectors if stage.suppresses])
            self._class_filters(detectors)
            theme.field("Tracking")
            imgui.begin_disabled(is_counting)  # lines and zones need it
            is_on = is_counting or all(one.criteria.track for one in detectors)
            if imgui.checkbox("Ids and trails", is_on)[0]:
                self.toggle_tracking(stages)
            imgui.end_disabled()
        if classifiers := [stage for stage in stages if stage not in detectors]:
            theme.heading("Classification")
            imgui.push_id("classifiers")
            self._slider("class_score", classifiers)
            self._class_filters(classifiers)
            imgui.pop_id()

    def toggle_tracking(self, stages: Sequence[Stage]) -> None:
        if detectors := _detectors(stages):
            self._moved["track"] = not all(stage.criteria.track for stage in detectors)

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
            new = old if ticked is None else old._replace(classes=frozenset(ticked))
            if isinstance(stage, Classifier):
                stage.criteria = new._replace(score=self._moved.get("class_score", old.score))
                continue
            stage.criteria = new._replace(
                score=self._moved.get("score", old.score),
                overlap=self._moved.get("overlap", old.overlap),
                track=bool(self._moved.get("track", old.track)),
            )
        was_reset, self._is_reset = self._is_reset, False
        return was_reset or before != [stage.criteria for stage in stages]

    def _slider(self, key: str, stages: Sequence[Stage]) -> None:
        name, help_text = _SLIDERS[key]
        if not (values := [getattr(stage.criteria, name) for stage in stages]):
            return
        low, high, clamp = min(values), max(values), imgui.SliderFlags.ALWAYS_CLAMP
        shown = "%.2f" if low == high else f"%.2f to {high:.2f}"
        moved, value = imgui.slider_float(theme.field(name.title()), low, 0, 1, shown, clamp)
        remark = "" if low == high else " The models differ, until you move it."
        theme.tooltip(help_text + remark)
        if moved:
            self._moved[key] = value

    def _class_filters(self, stages: Sequence[Stage]) -> None:
        with_classes = {stage.labels: stage for stage in stages if len(stage.labels) > 1}
        for index, stage in enumerate(with_classes.values()):
            imgui.push_id(index)
            if (ticked := self._classes.draw_for(stage)) is not None:
                self._ticked[_digest(stage.labels)] = ticked
            imgui.pop_id()
