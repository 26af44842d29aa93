"""What happens at lines and zones, and the counts that come of it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime, timezone
from typing import Any

from .places import Place

FORMAT = 1


def utc_text(clock: float) -> str:
    """Seconds since 1970 in ISO 8601."""
    return datetime.fromtimestamp(clock, timezone.utc).isoformat(timespec="milliseconds")


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """A tracked object has `crossed` a line, or `entered` or `left` a zone.

    >>> for result in pipeline.run("street.mp4", zones={"all": [0, 0, 1, 0, 1, 1, 0, 1]}):
    ...     for event in result.events:
    ...         print(event.event, event.name, event.track, event.reason)
    entered all 1 None
    entered all 2 None
    left all 1 end
    left all 2 end
    """

    event: str
    name: str  # of the line or zone
    direction: str | None = None  # of a crossing: "in" or "out"
    source: str
    frame: int
    time: float
    clock: str | None = None  # of a live source
    track: int
    label: str
    seconds: float | None = None  # that a visit has lasted
    reason: str | None = None  # why it has ended: "exit", "lost", "outage", "cut" or "end"

    @property
    def is_inward(self) -> bool:
        """Whether it counts as `in`, as an entry into a zone does.

        >>> zones = {"all": [0, 0, 1, 0, 1, 1, 0, 1]}
        >>> next(pipeline.run("street.mp4", zones=zones)).events[0].is_inward
        True
        """
        return self.event == "entered" or self.direction == "in"

    def to_json(self) -> dict[str, Any]:
        """A line of `--events`, as a dictionary.

        >>> zones = {"all": [0, 0, 1, 0, 1, 1, 0, 1]}
        >>> next(pipeline.run("street.mp4", zones=zones)).events[0].to_json()["event"]
        'entered'
        """
        given = {key: value for key, value in asdict(self).items() if value is not None}
        return {"format": FORMAT, **given}


@dataclass(frozen=True, slots=True)
class Count:
    """A line's crossings each way so far, or a zone's entries and exits.

    >>> last = [*pipeline.run("street.mp4", lines={"door": (0.5, 0, 0.5, 1)})][-1]
    >>> last.counts["door"].in_count, last.counts["door"].by_label
    (0, {})
    """

    place: Place = field(repr=False)
    in_count: int = 0
    out_count: int = 0
    by_label: Mapping[str, tuple[int, int]] = field(default_factory=dict)  # in and out

    @property
    def occupancy(self) -> int:
        """How many objects are in the zone. It is 0 for a line.

        >>> zones = {"all": [0, 0, 1, 0, 1, 1, 0, 1]}
        >>> next(pipeline.run("street.mp4", zones=zones)).counts["all"].occupancy
        2
        """
        return 0 if self.place.is_line else self.in_count - self.out_count


def counting(count: Count, event: Event) -> Count:
    """The count with one more event."""
    more_in, more_out = (1, 0) if event.is_inward else (0, 1)
    ins, outs = count.by_label.get(event.label, (0, 0))
    by_label = {**count.by_label, event.label: (ins + more_in, outs + more_out)}
    return Count(count.place, count.in_count + more_in, count.out_count + more_out, by_label)
