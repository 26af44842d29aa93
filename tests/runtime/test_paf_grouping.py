"""From OpenPose's maps to people: the lane's peaks and limbs, and their grouping."""

from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.runtime.conftest import Bench
from tests.support.bodies import FIGURE, maps_of
from viewfinder.runtime.contract import MAX_PEAKS
from viewfinder.tasks.openpose.grouping import group


def linked(bench, maps):
    step = bench.stream.paf_grouping(bench.tensor(maps))
    graph = bench.stream.capture({"paf_grouping": step})
    for _ in range(2):  # nothing may be left from one frame to the next
        graph.launch()
        graph.wait()
    return step.read()


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(7, 27)), max_size=5))
def test_figures_come_back_to_a_tenth_of_a_cell(backend, places):
    figures = [FIGURE + np.add(place, (6 + 10 * n, 0)) for n, place in enumerate(places)]
    with closing(Bench(backend)) as bench:
        points, scores = group(linked(bench, maps_of(figures)))
    from_left = points[np.argsort(points[:, 1, 0])]
    np.testing.assert_allclose(from_left[..., :2], np.reshape(figures, (-1, 18, 2)), atol=0.1)
    assert (scores > 0.7).all()


def test_a_head_joins_its_body_by_the_ears_and_scraps_are_dropped(bench):
    noseless, arm = FIGURE + 15.2, np.full((18, 2), np.nan)
    noseless[0], arm[2:5] = np.nan, FIGURE[2:5] + 35
    [person], _ = group(linked(bench, maps_of([noseless, arm])))
    np.testing.assert_allclose(person[:, :2], np.nan_to_num(noseless), atol=0.1)


def test_a_plateau_is_one_peak_and_overflow_is_counted(bench):
    maps = maps_of([])
    maps[0, 0, 4, 6:8], maps[0, 0, 0, 0], maps[0, 1, 9, 9:11] = 0.9, 0.5, (np.nan, np.inf)
    found = linked(bench, maps)
    np.testing.assert_allclose(found.peaks[0, :3], [[7, 4.5, 0.9], [0.5, 0.5, 0.5], [0, 0, 0]])
    assert found.invalid == 2 and not found.peaks[1].any() and (found.partners == -1).all()


@pytest.mark.parametrize("shape", [(46, 54), (7, 11), (1, 1)])
def test_the_kernels_match_their_reference(benches, shape):
    maps = np.random.default_rng(0).uniform(-0.3, 1, (1, 57, *shape)).astype(np.float16)  # ties
    found, expected = (linked(bench, maps) for bench in benches)
    assert shape[0] < 46 or np.count_nonzero(expected.peaks[0, :, 2]) == MAX_PEAKS
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
