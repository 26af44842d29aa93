"""Several sources side by side, each with a caption. A click chooses one, and two enlarge it."""

from collections.abc import Sequence
from typing import NamedTuple

from slimgui import imgui

from ..core.geometry import Rect, centred, tiles
from ..pipeline.result import Result
from . import theme
from .session import Session, Tile

_GAP = 4
_SHADE = 0.0, 0.0, 0.0, 0.62


class Placed(NamedTuple):
    cell: Rect
    picture: Rect  # within it


def lay_out(
    session: Session, results: Sequence[Result | None], area: Rect, strip: int
) -> dict[int, Placed]:
    """Draw the tiles' borders and captions, handle clicks, and place each picture that is shown.

    The top `strip` of the area is taken by messages.
    """
    below = area._replace(top=area.top + strip, height=max(area.height - strip, 1))
    if len(results) == 1:
        if not (latest := results[0]):
            return {}
        # A picture that is clear of the messages stays where it is.
        placed = _placed(latest, area)
        return {0: placed if placed.picture.top >= below.top else _placed(latest, below)}
    cells = dict(enumerate(cell.within(below) for cell in tiles(len(results), below.size, _GAP)))
    if session.is_enlarged:
        cells = {session.chosen: below}
    for index, cell in cells.items():
        is_free = not (imgui.get_io().want_capture_mouse or session.is_drawing)
        if is_free and cell.contains(*imgui.get_mouse_pos()):
            if imgui.is_mouse_clicked(imgui.MouseButton.LEFT):
                session.chosen = index
            session.is_enlarged ^= imgui.is_mouse_double_clicked(imgui.MouseButton.LEFT)
        _draw_frame(cell, index == session.chosen)
        _draw_caption(session.tiles[index], cell)
    return {n: _placed(latest, cell) for n, cell in cells.items() if (latest := results[n])}


def _placed(result: Result, cell: Rect) -> Placed:
    return Placed(cell, centred(result.frame.shown_size, cell.size).within(cell))


def _draw_frame(place: Rect, is_chosen: bool) -> None:
    left, top, width, height = place
    colour = imgui.get_color_u32(theme.ACCENT if is_chosen else theme.FIELD)
    corners = (left, top), (left + width, top + height)
    imgui.get_background_draw_list().add_rect(*corners, colour, thickness=2 if is_chosen else 1)


def _state(tile: Tile) -> tuple[str, theme.Rgba]:
    if tile.player.failure:
        return "failed", theme.ERROR
    if tile.source.offline:
        return "offline", theme.WARNING
    if tile.latest is None:
        return "connecting", theme.MUTED
    dropped = f", {count:,} dropped" if (count := tile.player.queue.dropped) else ""
    return f"{tile.meter.rate:.{int(tile.meter.rate < 9.95)}f} fps{dropped}", theme.MUTED


def _draw_caption(tile: Tile, place: Rect) -> None:
    (state, colour), margin, pen = _state(tile), theme.em(0.35), imgui.get_background_draw_list()
    left, right, bottom = place.left + 1, place.left + place.width - 1, place.top + place.height - 1
    top, state_left = bottom - theme.em(1.2), right - margin - imgui.calc_text_size(state)[0]
    if state_left < left:
        return
    pen.add_rect_filled((left, top), (right, bottom), imgui.get_color_u32(_SHADE))
    pen.add_text((state_left, top + theme.em(0.1)), imgui.get_color_u32(colour), state)
    if (room := state_left - left - 2 * margin) > theme.em(2):
        title = theme.fitted(tile.source.title, room)
        pen.add_text((left + margin, top + theme.em(0.1)), imgui.get_color_u32(theme.TEXT), title)
