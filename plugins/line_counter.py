"""Counts tracked objects that cross a vertical line, by class and direction.

viewfinder run street.mp4 -m traffic --track --plugin plugins/line_counter.py
"""

import sys
from collections import Counter
from threading import Lock

from viewfinder import Overlay, Panel, Plugin, Result

BAND = 0.01  # of the width; an object must leave it, so one that wavers on the line counts once
FORGOTTEN_AFTER = 2.0  # seconds


class LineCounter:
    def __init__(self) -> None:
        self.place, self.is_tracked = 0.5, True
        self.counts = Counter[tuple[str, str]]()
        # By source and then by track: its side, and when it was seen.
        self._sides: dict[str, dict[int, tuple[str, float]]] = {}
        self._lock = Lock()  # the panel is drawn on another thread

    def take(self, result: Result) -> None:
        self.is_tracked = all(objects.tracks is not None for objects in result.objects.values())
        with self._lock:
            recent = self._sides.pop(result.source, {}).items()
            sides = {t: s for t, s in recent if abs(result.time - s[1]) < FORGOTTEN_AFTER}
            for found in result:
                if found.track is None:
                    continue
                offset = (found.box[0] + found.box[2]) / 2 / result.size[0] - self.place
                before, _ = sides.get(found.track, ("", 0))
                side = "left" if offset < -BAND else "right" if offset > BAND else before
                if before and side != before:
                    self.counts[found.label, side] += 1
                sides[found.track] = side, result.time
            if sides:
                self._sides[result.source] = sides

    def paint(self, overlay: Overlay, result: Result) -> None:
        column = self.place * result.size[0]
        overlay.line([(column, 0), (column, result.size[1])])

    def lines(self) -> list[str]:
        if not self.is_tracked:
            return ["Counting needs tracking: pass --track, or press T."]
        with self._lock:
            counts = sorted(self.counts.items())
        lines = [f"{label}: {count} to the {side}" for (label, side), count in counts]
        return lines or ["Nothing has crossed."]

    def draw(self, panel: Panel) -> None:
        place = panel.slider("Line", self.place, 0, 1)
        for line in self.lines():
            panel.text(line)
        is_reset = panel.button("Start again")
        if is_reset or abs(place - self.place) > 1e-6:
            with self._lock:
                self.place, self._sides = place, {}
                self.counts = Counter() if is_reset else self.counts


def register(app: Plugin) -> None:
    counter = LineCounter()
    app.add_sink(counter.take, close=lambda: print(*counter.lines(), sep="\n", file=sys.stderr))
    app.add_overlay(counter.paint)
    app.add_panel("Crossings", counter.draw)
