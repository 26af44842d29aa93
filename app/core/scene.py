"""A frame with all that is known of it: what the renderer draws, and the sinks write."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .events import Count, Event, utc_text
from .frame import Frame
from .objects import Classification, Object, Objects
from .shapes import Shape

FORMAT = 1


class Redaction(NamedTuple):
    """What must not be seen of a frame."""

    classes: dict[str, frozenset[int]]  # by model
    boxes: NDArray[np.int32]  # within the upright frame
    hides_all: bool = False  # since no working model has looked at it


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    """The part of a `Result` that needs no pipeline."""

    frame: Frame = field(repr=False)  # for the renderer; programs use `image`
    objects: dict[str, Objects]  # by model
    _: KW_ONLY
    classifications: tuple[Classification, ...] = ()  # of the whole frame, each model's best first
    events: tuple[Event, ...] = ()  # at lines and zones, since the source's last result
    counts: Mapping[str, Count] = field(default_factory=dict)  # of each line and zone, by name
    redaction: Redaction | None = field(default=None, repr=False)
    shapes: tuple[Shape, ...] = field(default=(), repr=False)  # that plugins add to the overlay

    @property
    def source(self) -> str:
        """The source's name with no password, or a picture's path. It is empty for an array.

        >>> result.source
        'street.jpg'
        """
        return self.frame.source

    @property
    def number(self) -> int:
        """The frame's number, from 0. Dropped and skipped frames leave gaps.

        >>> [result.number for result in pipeline.run("street.mp4", stride=5)]
        [0, 5]
        """
        return self.frame.number

    @property
    def time(self) -> float:
        """Seconds since the source's first frame.

        >>> pipeline(image, "bgr", time=2.5).time
        2.5
        """
        return self.frame.time

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of the upright frame.

        >>> result.size
        (1768, 994)
        """
        return self.frame.size

    def __iter__(self) -> Iterator[Object]:
        """Every object, model by model and best first.

        >>> [found.label for found in result]
        ['person', 'person']
        """
        for objects in self.objects.values():
            yield from objects

    def __len__(self) -> int:
        return sum(map(len, self.objects.values()))

    def __bool__(self) -> bool:
        return True  # even with no objects, so that `while result := ...` goes on

    def to_json(self) -> dict[str, Any]:
        """A line of `--results`, as a dictionary.

        >>> result.to_json()["objects"][0]["label"]
        'person'
        """
        line = {
            "format": FORMAT,
            "source": self.source,
            "frame": self.number,
            "time": round(self.time, 6),
            "size": list(self.size),
            "objects": [found.to_json() for found in self],
        }
        if self.frame.clock is not None:
            line["clock"] = utc_text(self.frame.clock)
        if self.classifications:
            line["classifications"] = [one.to_json() for one in self.classifications]
        return line
