"""The panel's button that saves what runs as a preset."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from slimgui import imgui

from ..catalog.model import Model
from ..catalog.presets import save_preset
from ..core.errors import ViewfinderError, explain
from ..engines.built import BuiltModel
from ..pipeline.model_group import ModelGroup
from ..runtime.contract import Criteria
from . import theme


class PresetSaver:
    def __init__(self) -> None:
        self._name = self._problem = ""

    def draw(self, group: ModelGroup) -> Path | None:
        """Draw the button and its popup. Returns the preset's path once it has been saved."""
        if imgui.button("Save as a preset"):
            self._name = self._problem = ""
            imgui.open_popup("preset")
        if not imgui.begin_popup("preset"):
            return None
        if imgui.is_window_appearing() or (self._problem and not imgui.is_any_item_active()):
            imgui.set_keyboard_focus_here()
        imgui.set_next_item_width(theme.em(16))
        flags, saved = imgui.InputTextFlags.ENTER_RETURNS_TRUE, None
        entered, self._name = imgui.input_text_with_hint(
            "##name", "Its name, then Enter", self._name, flags
        )
        if entered:
            running = zip(group.built_models, group.stages, strict=False)
            try:
                saved = save_preset(self._name, [_as_it_runs(b, s.criteria) for b, s in running])
                imgui.close_current_popup()
            except (ViewfinderError, OSError) as error:
                self._problem = explain(error)
        if self._problem:
            theme.note(self._problem, theme.ERROR)
        imgui.end_popup()
        return saved


def _as_it_runs(built: BuiltModel, criteria: Criteria) -> Model:
    model, labels = built.model, built.labels
    settings = replace(model.settings, score=round(criteria.score, 3), track=criteria.track)
    if criteria.overlap != built.criteria.overlap:
        settings = replace(settings, overlap=round(criteria.overlap, 3))
    if criteria.classes != built.criteria.classes:
        ids, uses = sorted(criteria.classes or ()), Counter(labels)
        names = tuple(labels[i] if uses[labels[i]] == 1 else str(i) for i in ids)
        # With no classes named, a semantic segmenter would leave the background out.
        is_all = len(ids) == len(labels) and built.spec.kind != "semantic"
        is_all = is_all or criteria.classes is None
        settings = replace(settings, classes=None if is_all else names)
    return replace(model, settings=settings)
