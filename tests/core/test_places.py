"""The geometry of lines and zones, against OpenCV and exact arithmetic."""

from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from viewfinder import ViewfinderError
from viewfinder.core.places import contains, distance, edges, line, places_of, zone

cells = st.tuples(st.integers(0, 8), st.integers(0, 8))
polygons = st.lists(cells, min_size=3, max_size=7, unique=True)


def gaps(corners):
    """How near each two edges come, found by walking along both in small steps."""
    walks = [np.linspace(a, b, 400) for a, b in edges(tuple(corners))]
    for (first, ours), (second, theirs) in combinations(enumerate(walks), 2):
        if second - first == 1:  # away from the corner that they share
            ours, theirs = ours[:-100], theirs[100:]
        elif second - first == len(walks) - 1:
            ours, theirs = ours[100:], theirs[:-100]
        yield np.linalg.norm(ours[:, None] - theirs, axis=2).min()


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=3, max_size=6, unique=True)
)
def test_a_zone_is_refused_exactly_if_its_outline_meets_itself(corners):
    try:
        zone("a", np.divide(corners, 4))
    except ViewfinderError:
        assert min(gaps(corners)) < 0.012 or any(folds_back(corners))
    else:
        assert min(gaps(corners)) > 0.012 and not any(folds_back(corners))


def folds_back(corners):
    ways = [complex(*b) - complex(*a) for a, b in edges(tuple(corners))]
    return (abs((b / a).imag) < 1e-9 and (b / a).real < 0 for a, b in edges(tuple(ways)))


@given(polygons, st.floats(-1, 9), st.floats(-1, 9))
def test_inside_and_distance_are_opencvs(corners, x, y):
    theirs = cv2.pointPolygonTest(np.float32(corners), (x, y), True)
    ours = min(distance(*edge, (x, y)) for edge in edges(tuple(corners)))
    assert ours == pytest.approx(abs(theirs), abs=1e-4)
    assert ours < 1e-3 or contains(tuple(corners), (x, y)) == (theirs > 0)


def test_numbers_points_and_a_closed_ring_are_the_same_zone():
    corners = [(0, 0), (1, 0), (0.5, 1)]
    flat, ring = np.ravel(corners), [*corners, (0, 0)]
    assert zone("a", corners) == zone(" a ", flat) == zone("a", ring) == zone("a", flat.astype(str))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: line("a", [0.5, 0.5, 0.5, 0.5]), "line 'a' has no length"),
        (lambda: line("a", [0, 0, 1]), "pairs of numbers"),
        (lambda: line("a", [0, 0, 1, 1, 0, 1]), "two ends"),
        (lambda: line("a", [10, 20, 300, 20]), "not pixels"),
        (lambda: line("a", [0, 0, 1, float("nan")]), "off the frame"),
        (lambda: line("", [0, 0, 1, 1]), "name of a line"),
        (lambda: line("a\nb", [0, 0, 1, 1]), "printable"),
        (lambda: zone("a", [0, 0, 1, 1, 1, 0, 0, 1]), "zone 'a' crosses itself"),
        (lambda: zone("a", [0, 0, 0.5, 0.5, 1, 1]), "no area"),
        (lambda: zone("a", [0, 0, 1, 1]), "3 to 64 corners"),
        (lambda: zone("a", np.random.default_rng(0).random(20_000)), "3 to 64 corners"),
        (lambda: places_of({"a": [0, 0, 1, 1]}, {"A": [0, 0, 1, 0, 1, 1]}), "named 'A'"),
        (lambda: places_of([0, 0, 1, 1], None), "dictionary"),
    ],
)
def test_mistakes(make, message):
    with pytest.raises(ViewfinderError, match=message):
        make()
