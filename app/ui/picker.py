"""The panel's choice of models and precision.

Clicking a name runs that model alone, and ticking several runs them together.
"""

import os
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from slimgui import imgui

from ..catalog.resolve import Choice
from . import choices, theme
from .model_list import Entry, entries
from .session import Session

_FIELD_EMS, _LIST_FONT_SIZE = 2.8, 16


def title(choice: Choice) -> str:
    return " + ".join(Path(name).name for name in choice.names)


class Picker:
    def __init__(self, session: Session, first: Choice) -> None:
        self._session, self._switcher, self._first = session, session.models, first
        self._own, self._typed = list(first.names), ""
        self._listed_for: object = None
        self.refresh()

    @property
    def _wanted(self) -> Choice | None:
        """The choice that is loading, or else the one that runs. A failed one leaves no trace."""
        attempt = self._switcher.attempt
        return attempt.choice if attempt else self._switcher.running

    def refresh(self) -> None:
        """Look again at what is on disk."""
        self._entries = entries(self._own)

    def run_alone(self, name: str) -> None:
        self._switch(choices.alone(self._first, name))

    def relabel(self, labels: Path) -> None:
        if choice := self._switcher.running or (self._switcher.last and self._switcher.last.choice):
            self._switcher.switch(replace(choice, labels=labels, origin=None))

    def draw(self) -> None:
        wanted = self._wanted
        names = wanted.names if wanted else ()
        # A switch that has ended may have downloaded something.
        if self._listed_for != (state := (names, self._switcher.attempt is None)):
            self._listed_for = state
            self._own = [name for name in dict.fromkeys([*self._own, *names]) if _exists(name)]
            self._own += [name for name in names if name not in self._own]
            self.refresh()
        self._draw_precision(wanted)
        self._draw_path_field()
        imgui.begin_child("list")
        # Small and close, so that the built-in ones fit a window of 720 pixels.
        imgui.push_font(None, _LIST_FONT_SIZE)
        imgui.push_style_var(imgui.StyleVar.FRAME_PADDING, (0, 0))
        imgui.push_style_var(imgui.StyleVar.ITEM_SPACING, (theme.em(1 / 2), theme.em(1 / 8)))
        imgui.push_style_var(imgui.StyleVar.SEPARATOR_TEXT_PADDING, (0, theme.em(1 / 16)))
        for group, own in groupby(self._entries.values(), lambda entry: entry.group):
            theme.heading(group)
            for entry in own:
                imgui.push_id(entry.name)
                self._draw_entry(entry, names)
                imgui.pop_id()
        imgui.pop_style_var(3)
        imgui.pop_font()
        imgui.end_child()

    def _draw_path_field(self) -> None:
        flags, hint = imgui.InputTextFlags.ENTER_RETURNS_TRUE, "A model's path, then Enter"
        entered, self._typed = imgui.input_text_with_hint(
            theme.field("Open", _FIELD_EMS), hint, self._typed, flags
        )
        # A file manager copies a path in quotes, if it has spaces.
        if entered and (path := self._typed.strip().strip("'\"")):
            self.run_alone(path)
            self._typed = ""

    def _draw_entry(self, entry: Entry, wanted: tuple[str, ...]) -> None:
        name, running = entry.name, self._switcher.running
        is_running = bool(running and name in running.names)
        ticked = [member for one in wanted for member in self._entries[one].members]
        if entry.members != (name,):
            imgui.dummy((imgui.get_frame_height(),) * 2)  # a preset ticks its members
        elif imgui.checkbox("##tick", name in ticked)[0]:
            others = tuple(member for member in ticked if member != name)
            self._switch(self._with_ticks(others if name in ticked else (*wanted, name)))
        else:
            theme.tooltip("Run it together with the others that are ticked.")
        imgui.same_line()
        start = imgui.get_cursor_pos_x()
        imgui.push_style_color(
            imgui.Col.HEADER_HOVERED, theme.CHOSEN if is_running else theme.HOVERED
        )
        if imgui.selectable("##alone", is_running)[0]:
            self.run_alone(name)
        imgui.pop_style_color()
        theme.tooltip(entry.summary)
        imgui.same_line()
        imgui.set_cursor_pos_x(start)
        room = imgui.get_content_region_avail()[0] - imgui.calc_text_size(f" {entry.files}")[0]
        imgui.text(theme.fitted(Path(name).name, room))
        imgui.same_line()
        theme.right(f"{entry.files} ", theme.ACCENT if entry.files == "on disk" else theme.MUTED)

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

    def _draw_precision(self, wanted: Choice | None) -> None:
        offered = self._session.group.backend.precisions
        asked = wanted.precision if wanted else self._precision_for(self._first)
        current = asked if asked in offered else offered[0]
        for precision in "fp16", "fp32", "int8":
            imgui.begin_disabled(precision not in offered or wanted is None)
            clicked = imgui.radio_button(precision.upper(), precision == current)
            imgui.end_disabled()
            theme.tooltip("" if precision in offered else "This needs TensorRT.")
            if clicked and wanted and precision != current:
                self._switch(wanted, precision)
            imgui.same_line()
        imgui.begin_disabled(wanted is None or self._session.tile.is_empty)
        if imgui.button("Calibrate", (-imgui.FLT_MIN, 0)) and wanted:
            self._session.calibrate(wanted)
        imgui.end_disabled()
        theme.tooltip("Calibrate INT8 on the source that is playing, and switch to it.")


def _exists(name: str) -> bool:
    """A path that was mistyped leaves the list once its switch has failed."""
    return os.path.exists(os.path.expanduser(name))  # noqa: PTH110, PTH111
