"""Writing results and events as JSON Lines."""

import json
from collections.abc import Sequence
from dataclasses import replace

from ..core.events import Event
from ..core.scene import Scene
from .records import RecordWriter


def json_lines(*things: Scene | Event) -> str:
    return "".join(f"{json.dumps(thing.to_json())}\n" for thing in things)


class ResultsWriter(RecordWriter):
    """A sink that writes a line for each frame."""

    def __call__(self, result: Scene) -> None:
        if self._background:  # a result may be queued for long, so its pixels are released
            result = replace(result, frame=result.frame.without_pixels())
        self.add(lambda: json_lines(result), result.frame.is_live)


class EventsWriter(RecordWriter):
    """A sink that writes a line for each event. A run in which nothing happens leaves no line."""

    _has_begun = False

    def __call__(self, result: Scene) -> None:
        if result.events or not self._has_begun:  # the first frame makes the file
            self.take_events(result.events)

    def take_events(self, events: Sequence[Event]) -> None:
        self._has_begun = True
        self.add(lambda: json_lines(*events), any(event.clock for event in events))
