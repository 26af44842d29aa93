"""The panel's choice of models and precision. A name runs alone, and ticks run models together."""

from dataclasses import replace
from pathlib import Path

from slimgui import imgui

from ..catalog.resolve import Choice, catalogue, members, saved_presets, summary
from ..pipeline.ensemble import Ensemble
from ..pipeline.switcher import ModelSwitcher
from . import theme

# The other settings suit only their own model.
_CARRIED_OVER = "score", "overlap", "smooth", "mirrored", "track"
_COLUMNS = 0.42, 0.58


def title(choice: Choice) -> str:
    return " + ".join(Path(name).name for name in choice.names)


class Picker:
    def __init__(self, switcher: ModelSwitcher, first: Choice) -> None:
        self._switcher, self._first = switcher, first
        self._members = {
            name: members(name) for name in (*catalogue(), *saved_presets(), *first.names)
        }
        self._summaries = {name: summary(path) for name, path in catalogue().items()}
        self._precision = first.precision
        self._origin = first  # what ticks add to, or take from
        self._carried = {key: v for key, v in first.settings.items() if key in _CARRIED_OVER}

    def add(self, name: str) -> None:
        self._members[name] = members(name)

    def run_alone(self, name: str) -> None:
        self._origin = self._alone(name)
        self._switch((name,))

    def relabel(self, labels: Path) -> None:
        if choice := self._switcher.running or (self._switcher.last and self._switcher.last.choice):
            self._origin = replace(choice, labels=labels, origin=None)
            self._switcher.switch(self._origin)

    def draw(self, ensemble: Ensemble) -> None:
        running, attempt = self._switcher.running, self._switcher.attempt
        wanted = attempt.choice if attempt else running
        names = wanted.names if wanted else ()
        for name in names:
            if name not in self._members:
                self.add(name)
        if imgui.begin_table("models", len(_COLUMNS)):
            for share in _COLUMNS:
                imgui.table_setup_column("", imgui.TableColumnFlags.WIDTH_STRETCH, share)
            for index, name in enumerate(list(self._members)):
                imgui.table_next_column()
                imgui.push_id(index)
                self._draw_entry(name, names, is_running=bool(running and name in running.names))
                imgui.pop_id()
            imgui.end_table()
        self._draw_precision(ensemble, wanted)

    def _draw_entry(self, name: str, wanted: tuple[str, ...], is_running: bool) -> None:
        ticked = [member for one in wanted for member in self._members[one]]
        if self._members[name] != (name,):
            imgui.dummy((imgui.get_frame_height(),) * 2)  # a preset ticks its members
        elif imgui.checkbox("##tick", name in ticked)[0]:
            others = tuple(member for member in ticked if member != name)
            self._switch(others if name in ticked else (*wanted, name))
        else:
            theme.tooltip("Run it together with the others that are ticked.")
        imgui.same_line()
        start = imgui.get_cursor_pos_x()
        imgui.align_text_to_frame_padding()
        imgui.push_style_color(
            imgui.Col.HEADER_HOVERED, theme.CHOSEN if is_running else theme.HOVERED
        )
        if imgui.selectable("##alone", is_running)[0]:
            self.run_alone(name)
        imgui.pop_style_color()
        theme.tooltip(self._summaries.get(name, name))
        imgui.same_line()
        imgui.set_cursor_pos_x(start)
        imgui.text(theme.fitted(Path(name).name, imgui.get_content_region_avail()[0]))

    def _alone(self, name: str) -> Choice:
        first = self._first
        return first if first.names == (name,) else Choice((name,), settings=self._carried)

    def _switch(self, names: tuple[str, ...]) -> None:
        origin, attempt = self._origin, self._switcher.attempt
        with_ticks = Choice(names, settings=self._carried, origin=origin)
        choice = replace(origin if names == origin.names else with_ticks, precision=self._precision)
        if choice == self._switcher.running:
            self._switcher.cancel()
        elif attempt is None or choice != attempt.choice:
            self._switcher.switch(choice)

    def _draw_precision(self, ensemble: Ensemble, wanted: Choice | None) -> None:
        offered = ensemble.backend.precisions
        asked = wanted.precision if wanted else self._precision
        current = asked if asked in offered else offered[0]
        theme.field("Precision")
        for precision in "fp16", "fp32", "int8":
            imgui.begin_disabled(precision not in offered or wanted is None)
            clicked = imgui.radio_button(precision.upper(), precision == current)
            imgui.end_disabled()
            theme.tooltip("" if precision in offered else "This needs TensorRT.")
            self._precision = precision if clicked else self._precision
            if clicked and wanted and precision != current:
                self._switch(wanted.names)
            imgui.same_line()
        imgui.new_line()
