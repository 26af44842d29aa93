"""Kalman filters for boxes that move at a steady speed, all in one array of [5, 4, boxes].

A box is its centre and sides. The four are independent, so each has a filter of two states, and the
matrices of the usual eight-state filter come down to a few products. The process noise is adaptive:
it is low, which carries a walker through an occlusion, and rises for a box that darts about.
"""

import numpy as np
from numpy.typing import NDArray

from ..core.frame import Floats

Doubles = NDArray[np.float64]

SHAPE = 5, 4
PLACE, SPEED, PLACE_VARIANCE, COVARIANCE, SPEED_VARIANCE = range(5)


def _variances(centre: float, sides: float) -> Doubles:
    return np.square([[centre], [centre], [sides], [sides]])


# From standard deviations in parts of a box's size, the root of its area. Time is in seconds.
_MEASUREMENT_NOISE = _variances(0.07, 0.1)
_PLACE_NOISE = _variances(0.15, 0.2)
_SPEED_NOISE = _variances(0.15, 0.03)
_FIRST_SPEED_VARIANCE = _variances(1.5, 0.15)
# How much of a correction's square is added to the variances of the place and the speed.
_ADAPTATION = np.array([2.0, 1.0])[:, None, None]

_TO_CENTRED = np.array([[0.5, 0, 0.5, 0], [0, 0.5, 0, 0.5], [-1, 0, 1, 0], [0, -1, 0, 1]])
_TO_CORNERS = np.linalg.inv(_TO_CENTRED)
_LEAST = np.array([[-np.inf], [-np.inf], [0], [0]])


def centred(corners: Floats) -> Doubles:
    """The places of boxes, which are their centres and sides. Both are [4, boxes]."""
    places: Doubles = _TO_CENTRED @ corners
    return places


def corners(places: Doubles) -> Doubles:
    """The left, top, right and bottom of places, as [4, boxes]."""
    edges: Doubles = _TO_CORNERS @ np.maximum(places, _LEAST)
    return edges


def areas(places: Doubles) -> Doubles:
    """Each place's area, and at least one pixel."""
    products: Doubles = np.maximum(places[2] * places[3], 1)
    return products


def started(places: Doubles) -> Doubles:
    """The states of boxes whose speed is unknown, before their first correction."""
    states, area = np.zeros((*SHAPE, places.shape[1])), areas(places)
    states[PLACE], states[PLACE_VARIANCE] = places, area
    states[SPEED_VARIANCE] = _FIRST_SPEED_VARIANCE * area
    return states


def advance(states: Doubles, seconds: Doubles | float) -> None:
    """Kalman's prediction. Modifies the states in place."""
    place, speed, place_variance, covariance, speed_variance = states
    exposure, drift = seconds * areas(place), seconds * speed_variance
    place += speed * seconds
    place_variance += seconds * (2 * covariance + drift) + exposure * _PLACE_NOISE
    covariance += drift
    speed_variance += exposure * _SPEED_NOISE


def correct(states: Doubles, measured: Doubles) -> None:
    """Kalman's update, with a measured place for each state. Modifies the states in place."""
    place, _, place_variance, covariance, speed_variance = states
    spreads = states[PLACE_VARIANCE : COVARIANCE + 1]
    gains = spreads / (place_variance + areas(place) * _MEASUREMENT_NOISE)
    corrections = gains * (measured - place)
    states[PLACE : SPEED + 1] += corrections
    speed_variance -= gains[1] * covariance
    spreads *= 1 - gains[0]
    states[PLACE_VARIANCE::2] += _ADAPTATION * np.square(corrections)
