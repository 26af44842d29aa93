"""The panel's Count tab: the chosen source's lines and zones, with their names and counts."""

import shlex
from collections.abc import Callable

from slimgui import imgui

from ..core.events import Count
from ..core.places import Place
from ..pipeline.redacting import finders
from . import theme
from .place_editor import PlaceEditor
from .session import Session

_HINTS = {
    "line": "Click the line's two ends on the picture.",
    "zone": "Click the zone's corners on the picture, and then the first one again.",
    "": "Drag a corner or an edge on the picture. The arrow points the way of in.",
}
_INTRODUCTION = (
    "A line counts the objects that cross it, and a zone those that are inside. "
    "An object stands at the middle of its box's bottom edge."
)


class CountingTab:
    def __init__(self, session: Session, copy: Callable[[str], None]) -> None:
        self.editor = PlaceEditor(session)
        self._session, self._copy = session, copy
        self._typed: dict[Place, str] = {}  # the name that is being edited

    def draw(self) -> None:
        session, editor = self._session, self.editor
        places, latest = session.tile.player.places, session.tile.latest
        imgui.begin_disabled(latest is None)
        for kind in "line", "zone":
            is_drawing = editor.drawing == kind
            title = "Cancel" if is_drawing else f"Draw a {kind}"
            if imgui.button(f"{title}###{kind}", (theme.em(6.5), 0)):
                editor.begin("" if is_drawing else kind)
            imgui.same_line()
        imgui.end_disabled()
        imgui.new_line()
        theme.note(_HINTS[editor.drawing] if places or editor.drawing else _INTRODUCTION)
        if session.group.stages and not finders(session.group.built_models):
            theme.note("No model that runs gives boxes, so nothing is counted.", theme.WARNING)
        for index, place in enumerate(places):
            imgui.push_id(index)
            self._draw_row(place, latest.counts.get(place.name) if latest else None)
            imgui.pop_id()
        if places:
            imgui.separator()
            if imgui.button("Copy as flags"):
                self._copy(shlex.join(map(_flag, places)))
            theme.tooltip("For --headless, for another machine, or for `viewfinder batch`.")
            if not session.remembers_places:
                theme.note("Changes last for this run only, since its command line sets them.")

    def _draw_row(self, place: Place, count: Count | None) -> None:
        imgui.separator()
        imgui.set_next_item_width(-theme.em(7.2))
        shown, flags = self._typed.get(place, place.name), imgui.InputTextFlags.AUTO_SELECT_ALL
        is_typed, name = imgui.input_text("##name", shown, flags)
        if is_typed:
            self._typed = {place: name}
        if imgui.is_item_deactivated() and (typed := self._typed.pop(place, None)) is not None:
            self.editor.replace(place, typed, place.points, place.kind)
        imgui.same_line()
        imgui.begin_disabled(not place.is_line)
        if imgui.button("Flip"):
            self.editor.replace(place, place.name, place.points[::-1], place.kind)
        imgui.end_disabled()
        theme.tooltip("Swap a line's in and out, from now on.")
        imgui.same_line()
        if imgui.button("Delete"):
            places = self._session.tile.player.places
            self._session.set_places(other for other in places if other != place)
        for label, (ins, outs) in sorted(count.by_label.items() if count else ()):
            rest = f"{outs:,} out" if place.is_line else f"{ins - outs:,} inside"
            theme.note(f"{label}: {ins:,} in, {rest}", theme.TEXT)
        if not (count and count.by_label):
            theme.note("Nothing has crossed it." if place.is_line else "Nothing has entered it.")


def _flag(place: Place) -> str:
    numbers = ",".join(f"{number:g}" for number in place.numbers)
    return f"--{place.kind}={place.name}={numbers}"
