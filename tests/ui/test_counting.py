"""Lines and zones under a real mouse."""

import numpy as np
import pytest

from tests.support.waiting import until
from tests.ui.places import COUNT_TAB, PANEL, marker_place, where
from viewfinder.catalog.drawn_places import drawn_for
from viewfinder.render.places import LINE_COLOUR

DRAW_A_LINE, DRAW_A_ZONE = (70, 139), (200, 139)
FIRST_NAME, FIRST_DELETE = (100, 216), (305, 216)


@pytest.mark.slow
def test_drawing_dragging_naming_and_deleting_in_a_mirror(desktop, model, picture):
    def drawn(count):
        return len(places := drawn_for(str(picture))) == count and places

    def start():
        desktop.open(picture, "-m", model)
        desktop.wait_for_title("markers")
        until(lambda: marker_place(desktop))
        desktop.click(*COUNT_TAB)

    def on_screen(x, y):
        return round(480 + 674 * x - 2), round(674 * y)  # the picture is square, and centred

    start()
    desktop.click(*DRAW_A_LINE)
    desktop.drag(on_screen(0.25, 0.5), on_screen(0.75, 0.5))
    [first] = until(lambda: drawn(1))
    assert first.name == "line 1"
    assert first.numbers == pytest.approx([0.25, 0.5, 0.75, 0.5], abs=0.01)

    desktop.press("m")
    desktop.click(*DRAW_A_ZONE)
    for corner in (0.1, 0.7), (0.4, 0.7), (0.4, 0.9), (0.1, 0.7):
        desktop.click(*on_screen(*corner))
    assert until(lambda: drawn(2))[0] == first
    assert drawn(2)[1].numbers == pytest.approx([0.9, 0.7, 0.6, 0.7, 0.6, 0.9], abs=0.01)

    desktop.drag(on_screen(0.25, 0.5), on_screen(0.1, 0.6))  # its second end, in the mirror
    until(lambda: drawn(2)[0].numbers == pytest.approx([0.25, 0.5, 0.9, 0.6], abs=0.01))
    desktop.click(*FIRST_NAME)
    desktop.type("door")
    until(lambda: drawn(2)[0].name == "door")
    desktop.press("q")
    assert desktop.process.wait(30) == 0

    start()
    until(lambda: np.sum(where(desktop.screen()[:, PANEL:], LINE_COLOUR)) > 500)
    desktop.click(*FIRST_DELETE)
    assert until(lambda: drawn(1))[0].name == "zone 1"
