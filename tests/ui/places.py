"""Where things are in a window of 1280 x 720."""

import numpy as np

from viewfinder.render.style import class_colour
from viewfinder.ui.model_list import entries

PANEL = 350
VIEW_TAB, OPEN_FIELD, INT8, CALIBRATE = (100, 111), (200, 169), (158, 139), (270, 139)
COUNT_TAB, PLUGINS_TAB = (155, 111), (275, 111)
SCORE_ROW = 171  # in the View tab


def row_of(name, own=()):
    """Where the picker has a model's name, when the user's `own` files are listed too."""
    top, group = 184, None
    for entry in entries(map(str, own)).values():
        top += 18 + 20 * (entry.group != group)
        group = entry.group
        if entry.name == str(name):
            return 120, top - 9
    raise KeyError(name)


def tick_of(name, own=()):
    return 22, row_of(name, own)[1]


def where(pixels, colour):
    return (np.abs(pixels - np.multiply(colour[:3], 255)) < 2).all(axis=-1)


def shows_class(desktop, class_id):
    return where(desktop.screen()[:, PANEL:], class_colour(class_id)).sum() > 200


def marker_place(desktop):
    """The red marker's left, top, width and height on the screen."""
    rows, columns = np.nonzero(np.abs(desktop.screen() - [255, 0, 0]).sum(axis=-1) < 30)
    return len(rows) and (columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)
