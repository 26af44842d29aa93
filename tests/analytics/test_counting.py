"""Lines and zones, on tracks whose answers are known."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.support import mot
from tests.support.counting import frame, our_counts, true_counts, with_ids
from viewfinder.analytics.counting import PlaceCounter
from viewfinder.analytics.twins import TrackBox, Twins
from viewfinder.core.places import line, zone

SIZE = 1000, 1000
DOOR = line("door", [0.2, 0.5, 0.8, 0.5])  # walked to the right, so in is downwards
YARD = zone("yard", [0.3, 0.3, 0.7, 0.3, 0.7, 0.7, 0.3, 0.7])


def person(x, y):
    """40 pixels a side, so its band is 12."""
    return with_ids([x - 20, y - 40, x + 20, y], [7])


def walk(points, *places, counter=None, start=0):
    """The events of one object at 10 fps. None is a frame in which it is missed."""
    counter, events = counter or PlaceCounter(), []
    for number, point in enumerate(points, start):
        found = person(*point) if point else with_ids([], [])
        events += counter.update(places, frame(number, 10, SIZE), [found], lambda: {7})
    return events


def directions(points, place=DOOR):
    return [event.direction for event in walk(points, place)]


def test_in_is_to_the_right_of_the_way_from_the_first_point():
    down = [(500, 400), (500, 600)]
    assert directions(down) == ["in"] and directions(down[::-1]) == ["out"]
    assert directions(down, DOOR._replace(points=DOOR.points[::-1])) == ["out"]
    assert directions([(400, 500), (600, 500)], line("up", [0.5, 1, 0.5, 0])) == ["in"]


def test_only_a_crossing_within_the_ends_counts():
    assert directions([(100, 400), (100, 600), (500, 600), (500, 400)]) == ["out"]
    assert directions([(100, 400), (400, 600)]) == ["in"]  # at x = 250
    assert directions([(0, 400), (300, 600)]) == []  # at x = 150


def test_dithering_counts_once_and_the_way_back_balances():
    dither = [(500, 400), *[(500, 503), (500, 500), (500, 497)] * 20]
    assert directions([*dither, (500, 600)]) == ["in"]
    assert directions([*dither, (500, 400)]) == ["in", "out"]


pixels = st.tuples(st.integers(45, 955), st.integers(45, 955))


@given(st.lists(pixels, min_size=2, max_size=30), st.floats(0, 1), st.floats(0, 1))
def test_a_line_across_the_frame_nets_the_change_of_side(points, left, right):
    def offset(x, y):
        return y - 1000 * (left + (right - left) * x / 1000)

    assume(min(abs(offset(*points[0])), abs(offset(*points[-1]))) > 15)
    seen = directions(points, line("a", [0, left, 1, right]))
    net = seen.count("in") - seen.count("out")
    assert net == (offset(*points[-1]) > 0) - (offset(*points[0]) > 0)
    assert all(first != second for first, second in pairwise(seen))


@given(st.lists(pixels | st.none(), max_size=30))
def test_visits_pair_up_and_their_dwell_fits_between_their_events(points):
    events = walk(points, YARD, counter=(counter := PlaceCounter())) + counter.end_visits("end")
    assert [event.event for event in events] == ["entered", "left"] * (len(events) // 2)
    assert counter.counts == {} or counter.counts["yard"].occupancy == 0
    for entered, left in zip(events[::2], events[1::2], strict=True):
        assert 0 <= left.seconds <= left.time - entered.time + 1e-3
    inside = [point for point in points if point and all(300 < side < 700 for side in point)]
    assert events or not inside


def test_a_visit_outlasts_misses_and_a_wobble_over_the_edge():
    inside, wobble = [(500, 500)] * 5, [(500, 703), (500, 698)] * 5
    entered, left = walk([(500, 100), *inside, None, None, *wobble, *inside, (500, 900)], YARD)
    assert (entered.frame, left.frame, left.seconds, left.reason) == (1, 23, 2.2, "exit")


def test_who_stands_just_outside_has_left_after_a_second():
    _, left = walk([(500, 690)] * 3 + [(500, 703)] * 20, YARD)
    assert (left.frame, left.seconds) == (13, 0.3)


def test_a_visit_ends_with_its_track_an_outage_or_a_seek():
    def left(**fields):
        walk([(500, 500)] * 4, YARD, counter=(counter := PlaceCounter()))
        [event] = counter.update((YARD,), frame(50, 10, SIZE, **fields), [with_ids([], [])], set)
        return event.reason, event.frame, event.seconds

    assert left() == ("lost", 50, 0.3)
    assert left(shot=1, arrival=1.0) == ("outage", 3, 0.3)
    assert left(shot=1) == ("cut", 3, 0.3)


def test_a_zone_at_the_frames_edge_holds_a_box_that_is_cut_off_there():
    assert len(walk([(500, 1000)], zone("all", [0, 0, 1, 0, 1, 1, 0, 1]))) == 1


def two_tracks(steps, model="", label="truck"):
    """A person and another track over the door and through the yard. None is a miss."""
    counter, events = PlaceCounter(), []
    for number, (first, second) in enumerate(steps):
        found = [person(*first)] if first else []
        if second:
            found += [replace(person(*second), model=model, labels=(label,), tracks=np.int64([8]))]
        alive = partial(set, [7, 8] if first or number < 5 else [8])
        events += counter.update((DOOR, YARD), frame(number, 10, SIZE), found, alive)
    return [(event.event, event.track) for event in events]


DOWN = [(500, y) for y in range(200, 900, 50)]
ONCE = [("entered", 7), ("crossed", 7), ("left", 7)]


def test_one_object_under_two_labels_or_two_models_counts_once():
    assert two_tracks((point, point) for point in DOWN) == ONCE
    beside = [((x, y), (x + 10, y)) for x, y in DOWN]  # at an IoU of 0.6
    assert two_tracks(beside, model="pose", label="Person") == ONCE
    assert len(two_tracks(beside, label="bicycle")) == 6
    assert len(two_tracks(beside, label="person")) == 6


def test_a_twin_carries_on_when_the_older_track_is_missed_or_ends():
    assert two_tracks((point if n < 3 else None, point) for n, point in enumerate(DOWN)) == ONCE
    assert two_tracks([(DOWN[0], None), (None, DOWN[0]), *((one, one) for one in DOWN)]) == ONCE


def test_one_bad_box_neither_parts_twins_nor_keeps_them_apart():
    for bad in 0, 4:
        steps = (((x, y), (x + 100 * (n == bad), y)) for n, (x, y) in enumerate(DOWN))
        assert two_tracks(steps) == ONCE


def test_twins_are_held_to_each_other_once_their_leader_has_ended():
    def seen(label, left, time):
        return TrackBox("", label, (left, 0, left + 40, 40), time)

    twins = Twins()
    assert twins.update({n: seen(label, 0, 0) for n, label in enumerate("abc", 1)}) == {1: 1}
    assert twins.forget_ended({2, 3}) == set()
    assert twins.update({2: seen("b", 0, 1), 3: seen("c", 99, 1)}) == {1: 2}
    assert twins.update({2: seen("b", 0, 2), 3: seen("c", 99, 2)}) == {1: 2, 3: 3}


def test_twins_that_part_and_objects_that_pass_each_other_are_two():
    parting = [((x, y), (x + 10 * n, y)) for n, (x, y) in enumerate(DOWN)]
    passing = [((x, y), (x + 20 * (n - 6), y)) for n, (x, y) in enumerate(DOWN)]
    for steps in parting, passing:
        assert sorted(two_tracks(steps)) == sorted([*ONCE, *((event, 8) for event, _ in ONCE)])


def test_moving_or_renaming_keeps_the_counts_and_counts_nothing():
    walk([(500, 400), (500, 600)], DOOR, YARD, counter=(counter := PlaceCounter()))
    moved, renamed = line("door", [0.2, 0.9, 0.8, 0.9]), YARD._replace(name="court")
    assert walk([(500, 600)], moved, renamed, counter=counter, start=2) == []
    assert (counter.counts["door"].in_count, counter.counts["court"].occupancy) == (1, 1)
    [left] = walk([(500, 600)], moved, counter=counter, start=3)
    assert (left.name, left.reason, [*counter.counts]) == ("court", "cut", ["door"])


@pytest.mark.parametrize("step", [1, 6])
def test_counts_on_mot17_are_within_a_tenth_of_the_true_tracks(extra_data, step):
    clips = [mot.mot17(name) for name in mot.MOT17]
    true = np.sum([*map(true_counts, clips)])
    assert true > 100
    assert np.sum([our_counts(clip.thinned(step)) for clip in clips]) == pytest.approx(
        true, rel=0.1
    )
