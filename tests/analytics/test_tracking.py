import json
from copy import deepcopy

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import markers, media, mot
from viewfinder import Objects, Pipeline
from viewfinder.analytics import motion
from viewfinder.analytics.tracking import Ids, Tracker, Update, follow_all

# IDF1 on the second half of MOT17-10, by the step between frames: the best of trackers 2.6.1.
PEERS = {1: 71.2, 6: 58.9, 15: 39.2}


def objects(rows):
    """Rows are left, top, right, bottom, score and class."""
    rows = np.reshape(rows, (-1, 6)).astype(np.float32)
    arrays = {"boxes": rows[:, :4], "scores": rows[:, 4], "classes": rows[:, 5].astype(np.int32)}
    return Objects(model="m", labels=("a", "b"), **arrays)


def walker(number, score=0.9, class_id=0, speed=8):
    return [100 + speed * number, 50, 150 + speed * number, 170, score, class_id]


def ids_of(frames):
    """`frames` are rows by the frame's number."""
    tracker = Tracker(Ids(), (1920, 1080))
    return [
        [found.track for found in tracker.follow(objects(rows), number / 30, 0.5)]
        for number, rows in frames.items()
    ]


def traffic(random, time):
    """Rows and names of cars in two lanes, at two lengths a second."""
    cars = [(lane, number) for lane in (0, 1) for number in range(8)]
    rows, names = [], []
    for lane, number in cars:
        driven = 240 * (time - 2.5 * number - lane)
        if 0 < driven < 1700:
            left, top = (1700 - driven if lane else driven), 300 + 110 * lane
            box = np.add([left, top, left + 120, top + 60], random.normal(0, 2, 4))
            rows.append([*box, random.uniform(0.55, 0.9), 0])
            names.append((lane, number))
    return rows, names


@pytest.mark.parametrize("sequence", mot.TUD)
def test_it_keeps_its_scores_on_tud(extra_data, sequence):
    clip = mot.tud(sequence)
    scores = mot.mota_and_idf1(clip.truths, mot.tracked(clip))
    assert np.all(scores >= mot.TUD[sequence]), scores


@pytest.mark.parametrize("step", PEERS)
def test_it_scores_as_the_best_peer_does_on_mot17(extra_data, step):
    clip = mot.mot17("MOT17-10").thinned(step)
    assert mot.mota_and_idf1(clip.truths, mot.tracked(clip))[1] >= PEERS[step] - 1


@pytest.mark.parametrize("gaps", [(1 / 30,), (0.2,), (0.5,), (1 / 30, 0.1, 0.3, 0.6)])
@pytest.mark.parametrize("seed", range(3))
def test_each_car_has_one_id_at_low_and_uneven_rates(gaps, seed):
    random, tracker, time = np.random.default_rng(seed), Tracker(Ids(), (1920, 1080)), 0
    sightings = []
    while (time := time + random.choice(gaps)) < 25:
        rows, names = traffic(random, time)
        sightings += zip(names, tracker.follow(objects(rows), time, 0.5).tracks, strict=True)
    named = [(name, track) for name, track in sightings if track]
    assert len(set(named)) == len({track for _, track in named}) == 16
    assert len(named) > 0.9 * len(sightings)


@pytest.mark.parametrize("rate", [30, 10])
def test_a_box_that_darts_about_keeps_its_id(rate):
    tracker = Tracker(Ids(), (1920, 1080))
    for time in np.arange(0, 5, 1 / rate):
        left, top = 500 + 120 * np.sin(4 * time), 500 + 80 * np.sin(5 * time)
        found = tracker.follow(objects([left, top, left + 100, top + 100, 0.9, 0]), time, 0.5)
        assert list(found.tracks) == [1]


@pytest.mark.parametrize("step", [1, 15, 30, 150])
def test_a_track_outlives_a_miss_at_any_rate(step):
    frames = {n * step: [] if n == 4 else [walker(n * step, speed=1)] for n in range(7)}
    assert ids_of(frames) == [[1]] * 4 + [[]] + [[1]] * 2


def test_a_weak_box_carries_a_track_on_but_starts_none():
    stray = [500, 500, 550, 600, 0.3, 0]
    frames = {n: [walker(n, 0.9 if n < 3 else 0.2), stray] for n in range(50)}
    assert ids_of(frames) == [[1]] * 50


@pytest.mark.parametrize(("score", "step", "waits"), [(0.95, 1, 1), (0.32, 1, 20), (0.32, 15, 1)])
def test_a_newcomer_is_shown_at_once_and_named_the_sooner_the_surer(score, step, waits):
    tracker = Tracker(Ids(), (1920, 1080))
    tracker.follow(objects([]), 0, 0.25)
    numbers = range(step, 60, step)
    found = [tracker.follow(objects(walker(n, score, speed=3)), n / 30, 0.25) for n in numbers]
    assert [one.tracks[0] for one in found] == [0] * waits + [1] * (len(found) - waits)
    np.testing.assert_allclose(found[waits].trails[0, 0], [125 + 3 * step, 110])


def test_a_flicker_gets_no_id():
    frames = {n: [walker(0, 0.6)] if n % 8 > 3 else [] for n in range(60)}
    assert not any(track for frame in ids_of(frames) for track in frame)


def test_dropped_frames_are_bridged_by_time():
    numbers = [*range(10), 22, 23, 40]  # by then it has moved twice its width
    assert ids_of({n: [walker(n)] for n in numbers}) == [[1]] * len(numbers)


@pytest.mark.parametrize(("hidden", "last"), [(25, 1), (35, 2)])
def test_a_hidden_object_is_remembered_for_a_second(hidden, last):
    frames = {n: [] if 20 <= n < 20 + hidden else [walker(n)] for n in range(60)}
    assert ids_of(frames)[-1] == [last]


@pytest.mark.parametrize("step", [1 / 30, 0, -1])
def test_an_id_is_alive_until_its_track_ends_whatever_the_clock_does(step):
    tracker, alive = Tracker(Ids(), (1920, 1080)), []
    for number in range(150):
        tracker.follow(objects([] if number else walker(0)), number * step, 0.5)
        alive.append(tracker.alive())
    assert alive[:30] == [{1}] * 30 and alive[-1] == set()


def test_another_class_nearby_does_not_inherit_an_id():
    frames = {n: [walker(0)] if n < 10 else [walker(3, class_id=1)] for n in range(20)}
    assert ids_of(frames)[-1] == [2]


def test_a_box_leaves_the_frame_no_further_than_its_detection():
    tracker = Tracker(Ids(), (200, 200))
    for number in range(20):
        box = [max(100 - 10 * number, 0), 150, 250 - 10 * number, 230]
        [[left, _, _, bottom]] = tracker.follow(objects([*box, 0.9, 0]), number / 30, 0.5).boxes
        assert left >= 0 and bottom == pytest.approx(230)


def test_a_copy_goes_on_by_itself():
    tracker = Tracker(Ids(), (1920, 1080))
    tracker.follow(objects(walker(0)), 0, 0.5)
    twins = deepcopy(tracker), tracker
    first, second = (one.follow(objects(walker(1)), 0.1, 0.5) for one in twins)
    np.testing.assert_array_equal(first.trails, second.trails)


def test_two_that_cross_keep_their_ids_and_a_class_may_flicker():
    frames = {n: [walker(n, class_id=n == 30), walker(n - 41, speed=-8)] for n in range(40)}
    assert ids_of(frames) == [[1, 2]] * 40


def test_the_filter_is_opencvs_kalman_filter_with_adaptive_noise():
    random, sides = np.random.default_rng(0), np.array([50.0, 120])

    def noise(*deviations):
        return np.diag(np.repeat(deviations, 2) ** 2 * sides.prod())

    kalman = cv2.KalmanFilter(8, 4, 0, cv2.CV_64F)
    kalman.measurementMatrix, kalman.measurementNoiseCov = np.eye(4, 8), noise(0.07, 0.1)
    kalman.statePost = np.array([25.0, 60, *sides, 0, 0, 0, 0])[:, None]
    kalman.errorCovPost = noise(1, 1, 1.5, 0.15)
    states = motion.started(kalman.statePost[:4])
    for seconds in random.uniform(0.03, 0.5, 20):
        centre = states[motion.PLACE, :2, 0] + random.normal(0, 9, 2)
        measured = np.array([*centre, *sides])[:, None]
        kalman.transitionMatrix = np.eye(8) + seconds * np.eye(8, k=4)
        kalman.processNoiseCov = seconds * noise(0.15, 0.2, 0.15, 0.03)
        expected = kalman.predict().copy()
        corrections = (kalman.correct(measured) - expected).ravel()
        kalman.errorCovPost = kalman.errorCovPost + np.diag(np.repeat([2, 1], 4) * corrections**2)
        motion.advance(states, seconds)
        motion.correct(states, measured)
        np.testing.assert_allclose(states[:2].ravel(), kalman.statePost.ravel(), atol=1e-6)


ROW = st.tuples(*[st.floats(0, 99)] * 4, st.floats(0.1, 1), st.integers(0, 1))


@given(st.lists(st.tuples(st.floats(-1, 3), st.lists(ROW, max_size=6)), max_size=12))
def test_no_strong_object_is_lost_and_no_id_is_doubled(frames):
    tracker, time = Tracker(Ids(), (100, 100)), 0
    for step, rows in frames:
        time += step
        given = objects(
            [[*np.minimum(r[:2], r[2:4]), *np.maximum(r[:2], r[2:4]), *r[4:]] for r in rows]
        )
        found = tracker.follow(given, time, 0.5)
        assert list(found.scores[found.scores > 0.5]) == list(given.scores[given.scores > 0.5])
        assert len(set(ids := found.tracks[found.tracks > 0])) == len(ids)
        assert ((found.boxes >= 0) & (found.boxes <= 100)).all()


@given(st.lists(st.lists(st.lists(ROW, max_size=5), min_size=3, max_size=3), max_size=8))
def test_trackers_that_step_together_give_what_each_gives_alone(frames):
    alone, together = ([Tracker(Ids(), (100 + n, 100)) for n in range(3)] for _ in range(2))
    for number, sources in enumerate(frames):
        given = [
            objects([[*r[:2], r[0] + r[2] + 40, r[1] + r[3] + 40, *r[4:]] for r in rows])
            for rows in sources
        ]
        times = [number / rate for rate in (30, 5, 0.5)]
        found = follow_all([*map(Update, together, given, times)], 0.5)
        for tracker, own, time, ours in zip(alone, given, times, found, strict=True):
            expected = tracker.follow(own, time, 0.5)
            for field in "tracks", "scores", "boxes", "trails":
                np.testing.assert_array_equal(getattr(ours, field), getattr(expected, field))


def test_a_detector_hands_its_weak_boxes_to_the_tracker(backend, model):
    bright = markers.picture(red=(40, 80, 80, 120))
    dim = np.where(bright == 255, 163, bright).astype(np.uint8)
    with Pipeline(model, backend=backend.target.backend, track=True) as pipeline:
        found = [list(pipeline(picture, "rgb")) for picture in (bright, bright, dim)]
        assert [[one.track for one in frame] for frame in found] == [[1]] * 3
        assert 0.1 < found[2][0].score < 0.25
        pipeline.reset()
        assert not len(pipeline(dim, "rgb"))
        assert [one.track for one in pipeline(bright, "rgb")] == [2]


def test_the_flag_gives_ids_to_every_model(cli, model, real_models, photos, tmp_path):
    picture = np.ascontiguousarray(photos[0][:560, 350:950, ::-1])
    picture[:140, :75] = 255, 0, 0
    clip = media.write_video(tmp_path / "a.mkv", [picture] * 4)
    arguments = "-m", model, "-m", "pose", "--track", "--headless", "--results", "-"
    lines = cli("run", clip, *arguments)[1].splitlines()
    ids = [[(o["model"], o["track"]) for o in json.loads(line)["objects"]] for line in lines]
    assert ids == [[("markers", 1), ("markers", 2), ("pose", 3)]] * 4
