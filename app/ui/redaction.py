"""The panel's ticks for the classes to hide."""

from slimgui import imgui

from ..core.files import some
from ..pipeline.redacting import finders
from . import theme
from .classes import ClassList
from .session import Session

_MOST_TICKS = 3  # more classes go into a list


class RedactionControls:
    def __init__(self) -> None:
        self._list = ClassList()

    def draw(self, session: Session) -> None:
        redacted = session.pipeline.config.redact
        found = (label for built in finders(session.group.built_models) for label in built.labels)
        # With no model running, what is redacted must still be there to untick.
        labels = tuple({label.casefold(): label for label in (*found, *redacted)}.values())
        if not labels:
            return
        hidden = {label.casefold() for label in redacted}
        ticked = frozenset(n for n, label in enumerate(labels) if label.casefold() in hidden)
        theme.heading("Redaction")
        if len(labels) > _MOST_TICKS:
            changed = self._list.draw("Hide", some(redacted, 2) or "Nothing", labels, ticked)
        else:
            changed = _draw_ticks(labels, ticked)
        if changed is not None:
            session.redact([labels[index] for index in changed])


def _draw_ticks(labels: tuple[str, ...], ticked: frozenset[int]) -> list[int] | None:
    changed = None
    for index, label in enumerate(labels):
        if imgui.checkbox(f"Hide each {theme.literal(label)}##{index}", index in ticked)[0]:
            changed = sorted(ticked ^ {index})
        theme.tooltip("In the window, and in every recording and snapshot.")
    return changed
