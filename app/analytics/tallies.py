"""Sums of events by source, line or zone, and class: for an interval, or for a whole run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..core.events import Event


@dataclass
class Tally:
    ins: int = 0
    outs: int = 0
    occupancy: int = 0  # of a zone, now
    seconds: float = 0.0  # of the visits that have ended

    @property
    def dwell(self) -> float:
        """The mean seconds of a visit."""
        return self.seconds / max(self.outs, 1)


class Tallies:
    """One source's."""

    def __init__(self) -> None:
        self._by_place = defaultdict[str, dict[str, Tally]](dict)

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            tally = self._by_place[event.name].setdefault(event.label, Tally())
            tally.ins += event.is_inward
            tally.outs += not event.is_inward
            tally.seconds += event.seconds or 0
            if event.direction is None:
                tally.occupancy += 1 if event.is_inward else -1

    def of(self, name: str) -> Iterator[tuple[str, Tally]]:
        """Each class that has ever been at that place, or else one empty tally with no label."""
        yield from sorted(self._by_place[name].items()) or [("", Tally())]

    def restart(self) -> None:
        """Begin a new interval. Whoever is in a zone stays there."""
        for tallies in self._by_place.values():
            tallies.update(
                {label: Tally(occupancy=one.occupancy) for label, one in tallies.items()}
            )
