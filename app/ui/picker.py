"""The panel's choice of models and precision.

Clicking a name runs that model alone, and ticking several runs them together.
"""

from dataclasses import replace
from pathlib import Path

from slimgui import imgui

from ..catalog.resolve import Choice, catalogue, members, saved_presets, summary
from ..pipeline.model_group import ModelGroup
from ..pipeline.switcher import ModelSwitcher
from . import choices, theme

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

    @property
    def _wanted(self) -> Choice | None:
        """The choice that is loading, or else the one that runs. A failed one leaves no trace."""
        attempt = self._switcher.attempt
        return attempt.choice if attempt else self._switcher.running

    def add(self, name: str) -> None:
        self._members[name] = members(name)

    def run_alone(self, name: str) -> None:
        self._switch(choices.alone(self._first, name))

    def relabel(self, labels: Path) -> None:
        if choice := self._switcher.running or (self._switcher.last and self._switcher.last.choice):
            self._switcher.switch(replace(choice, labels=labels, origin=None))

    def draw(self, group: ModelGroup) -> None:
        running, wanted = self._switcher.running, self._wanted
        names = wanted.names if wanted else ()
        for name in names:
            if name not in self._members:
                self.add(name)
        # Close rows, so that the sliders below them fit a window of 720 pixels.
        imgui.push_style_var(imgui.StyleVar.FRAME_PADDING, (0, theme.em(1 / 18)))
        imgui.push_style_var(imgui.StyleVar.CELL_PADDING, (theme.em(2 / 9), theme.em(1 / 18)))
        imgui.push_style_var(imgui.StyleVar.ITEM_SPACING, (theme.em(4 / 9), theme.em(1 / 9)))
        if imgui.begin_table("models", len(_COLUMNS)):
            for share in _COLUMNS:
                imgui.table_setup_column("", imgui.TableColumnFlags.WIDTH_STRETCH, share)
            for index, name in enumerate(list(self._members)):
                imgui.table_next_column()
                imgui.push_id(index)
                self._draw_entry(name, names, is_running=bool(running and name in running.names))
                imgui.pop_id()
            imgui.end_table()
        imgui.pop_style_var(3)
        imgui.spacing()
        self._draw_precision(group, wanted)

    def _draw_entry(self, name: str, wanted: tuple[str, ...], is_running: bool) -> None:
        ticked = [member for one in wanted for member in self._members[one]]
        if self._members[name] != (name,):
            imgui.dummy((imgui.get_frame_height(),) * 2)  # a preset ticks its members
        elif imgui.checkbox("##tick", name in ticked)[0]:
            others = tuple(member for member in ticked if member != name)
            self._switch(self._with_ticks(others if name in ticked else (*wanted, name)))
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

    def _with_ticks(self, names: tuple[str, ...]) -> Choice:
        if (wanted := self._wanted) is None:
            return choices.alone(self._first, *names)
        return choices.with_ticks(self._first, wanted, names)

    def _precision_for(self, choice: Choice) -> str | None:
        """The precision to run a choice in.

        It is the current one, except that INT8 stays with the models that were calibrated for it.
        """
        running = self._switcher.running
        if running and running.names == choice.names:
            return running.precision
        precision = (self._wanted or self._first).precision
        return None if precision == "int8" else precision

    def _switch(self, choice: Choice, precision: str | None = None) -> None:
        choice = replace(choice, precision=precision or self._precision_for(choice))
        attempt = self._switcher.attempt
        if choice == self._switcher.running:
            self._switcher.cancel()
        elif attempt is None or choice != attempt.choice:
            self._switcher.switch(choice)

    def _draw_precision(self, group: ModelGroup, wanted: Choice | None) -> None:
        offered = group.backend.precisions
        asked = wanted.precision if wanted else self._precision_for(self._first)
        current = asked if asked in offered else offered[0]
        theme.field("Precision")
        for precision in "fp16", "fp32", "int8":
            imgui.begin_disabled(precision not in offered or wanted is None)
            clicked = imgui.radio_button(precision.upper(), precision == current)
            imgui.end_disabled()
            theme.tooltip("" if precision in offered else "This needs TensorRT.")
            if clicked and wanted and precision != current:
                self._switch(wanted, precision)
            imgui.same_line()
        imgui.new_line()
