"""Shows where objects have spent their time, as a heat map over the picture.

viewfinder run street.mp4 -m traffic --plugin plugins/heat_map.py
"""

import sys
from collections import defaultdict
from threading import Lock

from viewfinder import Overlay, Panel, Plugin, Result

COLUMNS, ROWS = 32, 18
LONGEST_STEP = 1.0  # seconds; a longer gap between frames is a seek or an outage
Cells = dict[tuple[int, int], float]


class HeatMap:
    def __init__(self) -> None:
        self.opacity = 0.6
        self._seconds = defaultdict[str, Cells](lambda: defaultdict(float))  # by source
        self._times: dict[str, float] = {}
        self._lock = Lock()  # the panel is drawn on another thread

    def take(self, result: Result) -> None:
        step = result.time - self._times.get(result.source, result.time)
        self._times[result.source] = result.time
        if not 0 < step <= LONGEST_STEP:
            return
        with self._lock:
            for left, _, right, bottom in result.boxes.tolist():
                column = int((left + right) / 2 / result.size[0] * COLUMNS)
                row = int(bottom / result.size[1] * ROWS)
                cell = min(column, COLUMNS - 1), min(row, ROWS - 1)
                self._seconds[result.source][cell] += step

    def paint(self, overlay: Overlay, result: Result) -> None:
        with self._lock:
            cells = dict(self._seconds[result.source])
        width, height = result.size[0] / COLUMNS, result.size[1] / ROWS
        most = max(cells.values(), default=0)
        for (column, row), seconds in cells.items():
            corners = (0, 0), (1, 0), (1, 1), (0, 1)
            square = [((column + x) * width, (row + y) * height) for x, y in corners]
            heat = (seconds / most) ** 0.5
            overlay.polygon(square, (255, 220 * (1 - heat), 0), width=0, fill=heat * self.opacity)

    def summary(self) -> str:
        with self._lock:
            cells = [cell for own in self._seconds.values() for cell in own.items()]
        if not cells:
            return "Nothing has been seen yet."
        (column, row), seconds = max(cells, key=lambda cell: cell[1])
        x, y = (column + 0.5) / COLUMNS, (row + 0.5) / ROWS
        return f"The busiest spot is at {x:.2f}, {y:.2f}, with {seconds:.1f} s."

    def draw(self, panel: Panel) -> None:
        self.opacity = panel.slider("Opacity", self.opacity, 0, 1)
        panel.text(self.summary())
        if panel.button("Start again"):
            with self._lock:
                self._seconds.clear()


def register(app: Plugin) -> None:
    heat = HeatMap()
    app.add_sink(heat.take, close=lambda: print(heat.summary(), file=sys.stderr))
    app.add_overlay(heat.paint)
    app.add_panel("Heat map", heat.draw)
