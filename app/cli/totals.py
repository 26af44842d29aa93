"""The table of each line's and zone's totals, with which a run ends."""

from collections.abc import Iterator, Sequence

from ..analytics.tallies import Tallies
from ..capture.source import Source
from ..core.events import Event
from ..core.scene import Scene
from .console import say_table


class Totals:
    """One source's sink."""

    def __init__(self) -> None:
        self._tallies, self._is_line = Tallies(), dict[str, bool]()

    def __call__(self, result: Scene) -> None:
        self._is_line = {name: count.place.is_line for name, count in result.counts.items()}
        self._tallies.add(result.events)

    def take_events(self, events: Sequence[Event]) -> None:
        self._tallies.add(events)

    def rows(self) -> Iterator[list[str]]:
        for name, is_line in self._is_line.items():
            for label, tally in self._tallies.of(name):
                dwell = "" if is_line or not tally.outs else f"{tally.dwell:.1f} s"
                yield [name, label or "-", f"{tally.ins:,}", f"{tally.outs:,}", dwell]


def say_totals(sources: Sequence[Source], totals: Sequence[Totals]) -> None:
    pairs = zip(sources, totals, strict=True)
    rows = [[source.title, *row] for source, own in pairs for row in own.rows()]
    if rows:
        table = [["Source", "Line or zone", "Class", "In", "Out", "Mean dwell"], *rows]
        say_table([row[len(sources) == 1 :] for row in table], numbers=3)
