"""Lines and zones with their counts, as shapes of the overlay."""

from collections.abc import Iterator

from ..core.events import Count
from ..core.geometry import Size
from ..core.scene import Scene
from ..core.shapes import Point, Polyline, Shape, Text

LINE_COLOUR, ZONE_COLOUR = (1.0, 0.86, 0.2), (0.45, 0.85, 1.0)
_ARROW = 0.025  # of the frame's longer side
_MOST_LETTERS = 18  # of a name, which leaves a plate room for the counts


def place_shapes(scene: Scene) -> Iterator[Shape]:
    for count in scene.counts.values():
        points = tuple((x * scene.size[0], y * scene.size[1]) for x, y in count.place.points)
        if count.place.is_line:
            yield from _line(count, points, scene.size)
        else:
            yield Polyline((*points, points[0]), ZONE_COLOUR, fill=0.22 if count.occupancy else 0.1)
            yield Text(f"{_name(count)}: {count.occupancy:,} inside", _top(points), ZONE_COLOUR)


def _line(count: Count, points: tuple[Point, ...], size: Size) -> Iterator[Shape]:
    """With an arrow in its middle, which points the way of `in`."""
    start, end = (complex(*point) for point in points)
    middle, inward = (start + end) / 2, 1j * (end - start) / abs(end - start) * _ARROW * max(size)
    tip = middle + inward
    for stroke in (middle, tip), (tip - inward * (0.4 + 0.3j), tip, tip - inward * (0.4 - 0.3j)):
        yield Polyline(tuple((point.real, point.imag) for point in stroke), LINE_COLOUR)
    yield Polyline(points, LINE_COLOUR, width=3)
    text = f"{_name(count)}: {count.in_count:,} in, {count.out_count:,} out"
    yield Text(text, _top(points), LINE_COLOUR)


def _name(count: Count) -> str:
    name = count.place.name
    return name if len(name) <= _MOST_LETTERS else f"{name[: _MOST_LETTERS - 1]}…"


def _top(points: tuple[Point, ...]) -> Point:
    return min(points, key=lambda point: point[::-1])
