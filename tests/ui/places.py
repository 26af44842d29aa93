"""Where things are in a window of 1280 x 720."""

import numpy as np

from viewfinder.catalog.resolve import catalogue
from viewfinder.render.style import class_colour

PANEL = 350


def row_of(name):
    """Where the picker has a model's name. The user's own comes last."""
    row, column = divmod([*catalogue(), name].index(name), 2)
    return 90 + 137 * column, 139 + 22 * row


def tick_of(name):
    x, y = row_of(name)
    return x - 64, y


def where(pixels, colour):
    return (np.abs(pixels - np.multiply(colour[:3], 255)) < 2).all(axis=-1)


def shows_class(desktop, class_id):
    return where(desktop.screen()[:, PANEL:], class_colour(class_id)).sum() > 200


def marker_place(desktop):
    """The red marker's left, top, width and height on the screen."""
    rows, columns = np.nonzero(np.abs(desktop.screen() - [255, 0, 0]).sum(axis=-1) < 30)
    return len(rows) and (columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)
