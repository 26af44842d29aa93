"""Writing the counts of lines and zones as CSV, by interval."""

import csv
import io
import threading
import time
from collections.abc import Iterable, Sequence
from datetime import datetime, timezone

from ..analytics.tallies import Tallies
from ..core.events import Event
from ..core.places import Place
from ..core.scene import Scene
from .records import RecordWriter

FORMAT = 1
INTERVAL = 60.0  # seconds, by default
# The byte order mark tells Excel that this is UTF-8.
HEADER = "\ufeffformat,source,time,clock,name,label,in,out,occupancy,dwell\r\n"
_GRACE_SECONDS = 2.0  # after an interval's end, for live frames that are still on their way
_FORMULA_SIGNS = "=", "+", "-", "@", "\t", "\r"


class CountsWriter:
    """One source's sink. It writes an interval when that is over, and none that had no frame.

    A file's intervals are of its own time, and a live source's of the clock. The `table` may be
    shared, and is the caller's to close after this.
    """

    def __init__(self, table: "CountsTable", source: str, interval: float = INTERVAL) -> None:
        self._table, self._source, self._interval = table, source, interval
        self._tallies, self._places = Tallies(), list[Place]()
        self._number: int | None = None  # of the interval under way
        self._time, self._is_live = 0.0, False
        self._lock = threading.RLock()

    def __call__(self, result: Scene) -> None:
        frame = result.frame
        number = int((frame.clock or frame.time) / self._interval + 1e-9)
        with self._lock:
            if number != self._number:
                self.close()
                self._number, self._is_live = number, frame.clock is not None
                self._time = frame.time if self._is_live else number * self._interval
            self._places = [count.place for count in result.counts.values()]
            self._tallies.add(result.events)

    def take_events(self, events: Sequence[Event]) -> None:
        with self._lock:
            if self._number is None and self._is_live:  # an outage has been noticed late
                self._number, self._time = int(time.time() / self._interval), events[0].time
            self._tallies.add(events)

    def write_if_over(self) -> None:
        """From any thread: do not leave an offline camera's last interval until it is back."""
        with self._lock:
            present = int((time.time() - _GRACE_SECONDS) / self._interval)
            if self._is_live and self._number is not None and self._number < present:
                self.close()

    def close(self) -> None:
        """Write the interval under way."""
        with self._lock:
            if self._number is not None:
                self._table.add_rows([*self._rows(self._number * self._interval)], self._is_live)
            self._number = None
            self._tallies.restart()

    def _rows(self, start: float) -> Iterable[Sequence[object]]:
        # With no T and no zone, as spreadsheets read a date.
        clock = f"{datetime.fromtimestamp(start, timezone.utc):%F %T}" if self._is_live else ""
        when = FORMAT, _as_text(self._source), round(self._time, 3), clock
        for place in self._places:
            for label, tally in self._tallies.of(place.name):
                dwell = round(tally.dwell, 3) if tally.outs else ""
                of_zone = ("", "") if place.is_line else (tally.occupancy, dwell)
                yield *when, _as_text(place.name), _as_text(label), tally.ins, tally.outs, *of_zone


class CountsTable(RecordWriter):
    """The CSV file."""

    header = HEADER  # until it is written

    def add_rows(self, rows: Iterable[Sequence[object]], is_live: bool) -> None:
        csv.writer(text := io.StringIO()).writerows(rows)
        record, self.header = self.header + text.getvalue(), ""
        self.add(lambda: record, is_live)


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts as a formula does."""
    return f"'{name}" if name.lstrip(" ").startswith(_FORMULA_SIGNS) else name
