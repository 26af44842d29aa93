"""Lines and zones, in fractions of the upright frame."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np

from .errors import ViewfinderError
from .shapes import Point

MAX_PLACES, MAX_CORNERS, MAX_NAME = 64, 64, 64
_LEAST = 1e-9  # a length or an area below this is none


class Place(NamedTuple):
    """A line, which has two points, or a zone, which has more. `line` and `zone` make them."""

    name: str
    points: tuple[Point, ...]

    @property
    def is_line(self) -> bool:
        return len(self.points) == 2

    @property
    def kind(self) -> str:
        return "line" if self.is_line else "zone"

    @property
    def numbers(self) -> list[float]:
        """As after `--line` or `--zone`."""
        return [round(number, 4) for point in self.points for number in point]


Places = tuple[Place, ...]


def line(name: str, numbers: Any) -> Place:
    """`numbers` are x1, y1, x2 and y2, or two points."""
    place = _place("line", name, numbers)
    if len(place.points) != 2:
        raise _refusal("line", name, "must have two ends. Give X1,Y1,X2,Y2")
    if _is_same(*place.points):
        raise _refusal("line", name, "has no length. Move its ends apart")
    return place


def zone(name: str, numbers: Any) -> Place:
    """`numbers` are the x and y of each corner in turn, or points. The first may be repeated."""
    place = _place("zone", name, numbers)
    corners = tuple(a for a, b in edges(place.points) if not _is_same(a, b))
    if not 3 <= len(corners) <= MAX_CORNERS:
        raise _refusal("zone", name, f"must have 3 to {MAX_CORNERS} corners. Give X1,Y1,X2,Y2,...")
    if all(abs(turn(corners[0], corners[1], corner)) < _LEAST for corner in corners):
        raise _refusal("zone", name, "has no area. Move a corner off the line of the others")
    for (first, ours), (second, theirs) in combinations(enumerate(edges(corners)), 2):
        if _meet(ours, theirs, are_neighbours=second - first in (1, len(corners) - 1)):
            raise _refusal("zone", name, "crosses itself. Give its corners in order around it")
    return place._replace(points=corners)


def places_of(lines: Mapping[str, Any] | None, zones: Mapping[str, Any] | None) -> Places:
    """From the numbers of each by its name."""
    places = list[Place]()
    for make, given in (line, lines), (zone, zones):
        if not isinstance(given, Mapping | None):
            raise ViewfinderError(f"{make.__name__}s must be a dictionary of points by name.")
        places += (make(name, numbers) for name, numbers in (given or {}).items())
    return together(places)


def together(places: Iterable[Place]) -> Places:
    """One source's lines and zones, whose names must differ."""
    if len(places := tuple(places)) > MAX_PLACES:
        raise ViewfinderError(f"A source takes {MAX_PLACES} lines and zones at most. Use fewer.")
    uses = Counter(place.name.casefold() for place in places)
    if repeated := [place.name for place in places if uses[place.name.casefold()] > 1]:
        raise ViewfinderError(f"Two lines or zones are named {repeated[-1]!r}. Rename one.")
    return places


def edges(corners: tuple[Point, ...]) -> Iterable[tuple[Point, Point]]:
    return pairwise((*corners, *corners[:1]))


def turn(start: Point, end: Point, point: Point) -> float:
    """A cross product: above 0 where the point is to the right of the way, on the screen."""
    (x0, y0), (x1, y1), (x, y) = start, end, point
    return (x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)


def contains(corners: tuple[Point, ...], point: Point) -> bool:
    """Whether a polygon holds the point, by the number of its edges to the right of that."""
    is_inside = False
    for start, end in edges(corners):
        if (start[1] > point[1]) != (end[1] > point[1]):
            is_inside ^= (turn(start, end, point) > 0) == (end[1] > start[1])
    return is_inside


def distance(start: Point, end: Point, point: Point) -> float:
    """From the point to the nearest one of a segment."""
    way, offset = complex(*end) - complex(*start), complex(*point) - complex(*start)
    along = min(max((offset / way).real, 0), 1) if way else 0
    return abs(offset - along * way)


def _place(kind: str, name: str, numbers: Any) -> Place:
    if not (isinstance(name, str) and 0 < len(name.strip()) <= MAX_NAME and name.isprintable()):
        raise ViewfinderError(f"The name of a {kind} must be 1 to {MAX_NAME} printable letters.")
    try:
        points = np.array(numbers, float).reshape(-1, 2)
    except (TypeError, ValueError):
        raise _refusal(kind, name, "must be pairs of numbers. Give each point's x and y") from None
    if not ((points >= 0) & (points <= 1)).all():
        raise _refusal(kind, name, "lies off the frame. Give fractions from 0 to 1, not pixels")
    return Place(name.strip(), tuple(map(tuple, points.tolist())))


def _refusal(kind: str, name: str, problem: str) -> ViewfinderError:
    return ViewfinderError(f"The {kind} {name!r} {problem}.")


def _is_same(a: Point, b: Point) -> bool:
    return abs(complex(*a) - complex(*b)) < _LEAST


def _meet(ours: tuple[Point, Point], theirs: tuple[Point, Point], are_neighbours: bool) -> bool:
    """Whether two edges of a polygon share more than the corner between neighbours."""
    pairs = (ours, theirs), (theirs, ours)
    touching = sum(distance(*edge, end) < _LEAST for edge, other in pairs for end in other)
    if are_neighbours:
        return touching > 2
    return bool(touching) or all(turn(*edge, a) * turn(*edge, b) < 0 for edge, (a, b) in pairs)
