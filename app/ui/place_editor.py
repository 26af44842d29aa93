"""Drawing and dragging lines and zones on the picture, with the mouse."""

import logging
from collections.abc import Sequence
from itertools import count, pairwise
from math import dist
from typing import NamedTuple

from slimgui import imgui

from ..core.errors import ViewfinderError
from ..core.geometry import Rect
from ..core.places import Place, distance, edges, line, zone
from ..core.shapes import Point
from ..render.places import LINE_COLOUR, ZONE_COLOUR
from . import theme
from .session import Session

_LEFT, _RIGHT = imgui.MouseButton.LEFT, imgui.MouseButton.RIGHT
_REACH = 0.6  # ems, within which the pointer is on a corner or an edge


class _View(NamedTuple):
    """Where the frame is on the screen."""

    picture: Rect
    mirrored: bool

    def to_screen(self, point: Point) -> Point:
        left, top, width, height = self.picture
        return left + width * (1 - point[0] if self.mirrored else point[0]), top + height * point[1]

    def to_frame(self, pixel: Point) -> Point:
        left, top, width, height = self.picture
        x, y = min(max((pixel[0] - left) / width, 0), 1), min(max((pixel[1] - top) / height, 0), 1)
        return round(1 - x if self.mirrored else x, 4), round(y, 4)

    def snapped(self, pixel: Point) -> Point | None:
        """The point of a click, on the frame's edge if it is near that. None if it is far outside.

        An object that is cut off stands on the very edge, which a hand would never hit.
        """
        (left, top, width, height), reach = self.picture, theme.em(_REACH)
        x, y = (
            _snapped(pixel[0], left, left + width, reach),
            _snapped(pixel[1], top, top + height, reach),
        )
        is_inside = left <= x <= left + width and top <= y <= top + height
        return self.to_frame((x, y)) if is_inside else None


def _snapped(position: float, start: float, end: float, reach: float) -> float:
    return next((edge for edge in (start, end) if abs(position - edge) < reach), position)


class _Grip(NamedTuple):
    place: Place
    corner: int | None  # None for the whole of it
    start: Point  # where it was taken, in the frame


class PlaceEditor:
    """Acts on the chosen tile. A change takes effect when the button is released."""

    def __init__(self, session: Session) -> None:
        self.drawing = ""  # "line" or "zone", while a new one is being drawn
        self._session, self._points = session, list[Point]()
        self._grip: _Grip | None = None

    def begin(self, kind: str) -> None:
        """Start to draw a "line" or a "zone". An empty `kind` cancels."""
        self.drawing, self._points, self._grip = kind, [], None

    def replace(self, old: Place | None, name: str, points: Sequence[Point], kind: str) -> None:
        """Put a new place where the old one is in the list, or at its end. A mistake is told."""
        places = self._session.tile.player.places
        try:
            new = (line if kind == "line" else zone)(name, points)
            changed = [new if one == old else one for one in places] if old else [*places, new]
            self._session.set_places(changed)
        except ViewfinderError as error:
            self._session.notices.tell(str(error), logging.WARNING)

    def draw(self, picture: Rect) -> None:
        view, pointer = (
            _View(picture, self._session.remembered.look.mirrored),
            imgui.get_mouse_pos(),
        )
        is_free = not imgui.get_io().want_capture_mouse
        if self.drawing:
            self._draw_new(view, pointer, is_free)
            return
        hovered = self._grip_at(view, pointer) if is_free else None
        if imgui.is_mouse_clicked(_LEFT):
            self._grip = hovered
        for place in self._session.tile.player.places:
            is_held = self._grip and self._grip.place == place
            points = (
                _dragged(self._grip, view.to_frame(pointer)) if self._grip and is_held else None
            )
            is_lit = bool(is_held or (hovered and hovered.place == place))
            _sketch(view, points or place.points, place.kind, has_edges=is_lit)
            if points and not imgui.is_mouse_down(_LEFT) and points != place.points:
                self.replace(place, place.name, points, place.kind)
        if not imgui.is_mouse_down(_LEFT):
            self._grip = None

    def _draw_new(self, view: _View, pointer: Point, is_free: bool) -> None:
        points, snapped = self._points, view.snapped(pointer)
        here, is_over = snapped or view.to_frame(pointer), is_free and snapped is not None
        is_back = any(
            dist(view.to_screen(end), pointer) < theme.em(_REACH) for end in _ends(points)
        )
        is_clicked = is_over and imgui.is_mouse_clicked(_LEFT)
        has_dragged = self.drawing == "line" and points and imgui.is_mouse_released(_LEFT)
        if (is_clicked or has_dragged) and not is_back:
            points.append(here)
        is_closed = len(points) > 2 and (
            (is_clicked and is_back)
            or imgui.is_mouse_clicked(_RIGHT)
            or imgui.is_key_pressed(imgui.Key.KEY_ENTER)
        )
        _sketch(view, [*points, here] if is_over else points, self.drawing, has_edges=True)
        if is_closed or (self.drawing == "line" and len(points) == 2):
            taken = {place.name.casefold() for place in self._session.tile.player.places}
            name = next(name for n in count(1) if (name := f"{self.drawing} {n}") not in taken)
            self.replace(None, name, points, self.drawing)
            self.begin("")

    def _grip_at(self, view: _View, pointer: Point) -> _Grip | None:
        """A corner under the pointer, or else an edge."""
        places, start = self._session.tile.player.places, view.to_frame(pointer)
        outlines = [(place, tuple(map(view.to_screen, place.points))) for place in places]
        for place, corners in outlines:
            for index, corner in enumerate(corners):
                if dist(corner, pointer) < theme.em(_REACH):
                    return _Grip(place, index, start)
        for place, corners in outlines:
            if any(distance(*edge, pointer) < theme.em(_REACH) for edge in edges(corners)):
                return _Grip(place, None, start)
        return None


def _ends(points: Sequence[Point]) -> Sequence[Point]:
    """A click on the first point closes a zone, and so does a second click on the last."""
    return [*points[:1], *points[-1:]]


def _dragged(grip: _Grip, pointer: Point) -> tuple[Point, ...]:
    """The points with the grip moved as the pointer has, as far as they stay in the frame."""
    points = grip.place.points
    moving = range(len(points)) if grip.corner is None else [grip.corner]
    across, down = (
        min(max(pointer[axis] - grip.start[axis], -min(held)), 1 - max(held))
        for axis, held in enumerate(zip(*(points[index] for index in moving), strict=True))
    )
    return tuple(
        (round(x + across, 4), round(y + down, 4)) if index in moving else (x, y)
        for index, (x, y) in enumerate(points)
    )


def _sketch(view: _View, points: Sequence[Point], kind: str, has_edges: bool) -> None:
    """Draw the handles of a place, over the overlay."""
    pen, corners = imgui.get_background_draw_list(), [*map(view.to_screen, points)]
    white, colour = imgui.get_color_u32(theme.TEXT), LINE_COLOUR if kind == "line" else ZONE_COLOUR
    for start, end in pairwise([*corners, *corners[:1]] if has_edges else []):
        pen.add_line(start, end, white, 2)
    for corner in corners:
        pen.add_circle_filled(corner, theme.em(0.38), imgui.get_color_u32(theme.BACKDROP))
        pen.add_circle_filled(corner, theme.em(0.28), imgui.get_color_u32((*colour, 1)))
