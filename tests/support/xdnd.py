"""Dropping a file on a window, as a file manager does by X's drag-and-drop protocol."""

from contextlib import closing

from Xlib import X
from Xlib.display import Display
from Xlib.protocol import event

from .waiting import until

_VERSION = 5


def drop(display_name, window_id, path):
    with closing(Display(display_name)) as display:
        atom, target = display.intern_atom, display.create_resource_object("window", window_id)
        own = display.screen().root.create_window(0, 0, 1, 1, 0, X.CopyFromParent)
        own.set_selection_owner(atom("XdndSelection"), X.CurrentTime)
        for name, words in (
            ("XdndEnter", [_VERSION << 24, atom("text/uri-list"), 0, 0]),
            ("XdndPosition", [0, 800 << 16 | 400, 0, atom("XdndActionCopy")]),
            ("XdndDrop", [0, 0, 0, 0]),
        ):
            data = 32, [own.id, *words]
            target.send_event(event.ClientMessage(window=target, client_type=atom(name), data=data))
        display.flush()

        def awaited(condition):
            events = iter(lambda: until(display.pending_events) and display.next_event(), None)
            return next(filter(condition, events))

        asked = awaited(lambda came: came.type == X.SelectionRequest)
        target.change_property(asked.property, asked.target, 8, f"{path.as_uri()}\r\n".encode())
        fields = {
            name: getattr(asked, name) for name in ("time", "selection", "target", "property")
        }
        target.send_event(event.SelectionNotify(requestor=target, **fields))
        display.flush()
        awaited(lambda came: getattr(came, "client_type", None) == atom("XdndFinished"))
