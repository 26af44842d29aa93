"""Kalman filters for boxes that move at a steady speed, all in one array of [5, 4, boxes].

A box is its centre and sides. The four are independent, so each has a filter of two states, and the
matrices of the usual eight-state filter come down to a few products.
"""

import numpy as np

from ..core.frame import Floats

PLACE, SPEED, PLACE_VARIANCE, COVARIANCE, SPEED_VARIANCE = range(5)
# Standard deviations, in parts of a box's side. Time counts in frames of 30 a second.
_PLACE_NOISE, _SPEED_NOISE = 1 / 20, 1 / 160

_TO_CENTRED = np.array(
    [[0.5, 0, 0.5, 0], [0, 0.5, 0, 0.5], [-1, 0, 1, 0], [0, -1, 0, 1]], np.float32
)
_TO_CORNERS = np.linalg.inv(_TO_CENTRED)
_LEAST = np.array([[-np.inf], [-np.inf], [0], [0]], np.float32)
_SIDES = np.array([2, 3, 2, 3])
_FIRST_NOISE = np.array([0, 0, 2 * _PLACE_NOISE, 0, 10 * _SPEED_NOISE], np.float32)[:, None, None]


def _squared_sides(places: Floats) -> Floats:
    return np.square(np.maximum(places.take(_SIDES, 0), 1))


def started(boxes: Floats) -> Floats:
    """The states of boxes at rest."""
    places = _TO_CENTRED @ boxes.T
    states = _FIRST_NOISE**2 * _squared_sides(places)
    states[PLACE] = places
    return states


def advance(states: Floats, seconds: Floats | float) -> None:
    """Kalman's prediction. Modifies the states in place."""
    place, speed, place_variance, covariance, speed_variance = states
    frames, sides = 30 * seconds, _squared_sides(place)
    drift = frames * speed_variance
    place += speed * frames
    place_variance += frames * (2 * covariance + drift + sides * _PLACE_NOISE**2)
    covariance += drift
    speed_variance += frames * _SPEED_NOISE**2 * sides


def correct(states: Floats, boxes: Floats) -> None:
    """Kalman's update, with a measured box for each state. Modifies the states in place."""
    place, _, place_variance, covariance, speed_variance = states
    spreads = states[PLACE_VARIANCE : COVARIANCE + 1]
    gains = spreads / (place_variance + _squared_sides(place) * _PLACE_NOISE**2)
    states[PLACE : SPEED + 1] += gains * (_TO_CENTRED @ boxes.T - place)
    speed_variance -= gains[1] * covariance
    spreads *= 1 - gains[0]


def expected_boxes(states: Floats) -> Floats:
    corners: Floats = _TO_CORNERS @ np.maximum(states[PLACE], _LEAST)
    return corners.T
