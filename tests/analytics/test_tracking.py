import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import markers, media, mot
from viewfinder import Objects, Pipeline
from viewfinder.analytics import motion
from viewfinder.analytics.tracking import Ids, Tracker, Update, follow_all

# The better of supervision 0.26.1 and trackers 2.6.1, as benchmarks/tracking.py prints them.
PEERS = {"TUD-Campus": (59.6, 66.6), "TUD-Stadtmitte": (71.4, 76.0)}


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


@pytest.mark.parametrize("sequence", mot.SEQUENCES)
def test_it_scores_as_published_trackers_do(extra_data, sequence):
    folder, tracker, tracks = extra_data / "tracking" / sequence, Tracker(Ids(), (640, 480)), []
    for number, rows in enumerate(mot.frames(folder / "det.txt")):
        found = tracker.follow(objects(rows * [1, 1, 1, 1, 1, 0]), number / mot.RATE, 0.25)
        tracks.append((found.boxes[found.tracks > 0], found.tracks[found.tracks > 0]))
    scores = mot.mota_and_idf1(mot.frames(folder / "gt.txt"), tracks)
    assert np.all(scores >= np.subtract(PEERS[sequence], 1)), scores


def test_a_weak_box_carries_a_track_on_but_starts_none():
    stray = [500, 500, 550, 600, 0.3, 0]
    frames = {n: [walker(n, 0.9 if n < 3 else 0.2), stray] for n in range(50)}
    assert ids_of(frames) == [[1]] * 50


def test_a_newcomer_is_shown_at_once_and_named_when_seen_again():
    frames = {0: [], 1: [walker(0)], 2: [], 3: [walker(9)], 4: [walker(10)], 5: [walker(11)]}
    assert ids_of(frames) == [[], [None], [], [None], [1], [1]]


def test_dropped_frames_are_bridged_by_time():
    numbers = [*range(10), 22, 23, 40]  # by then it has moved twice its width
    assert ids_of({n: [walker(n)] for n in numbers}) == [[1]] * len(numbers)


@pytest.mark.parametrize(("hidden", "last"), [(25, 1), (35, 2)])
def test_a_hidden_object_is_remembered_for_a_second(hidden, last):
    frames = {n: [] if 20 <= n < 20 + hidden else [walker(n)] for n in range(60)}
    assert ids_of(frames)[-1] == [last]


def test_two_that_cross_keep_their_ids_and_a_class_may_flicker():
    frames = {n: [walker(n, class_id=n == 30), walker(n - 41, speed=-8)] for n in range(40)}
    assert ids_of(frames) == [[1, 2]] * 40


def test_the_filter_is_opencvs_kalman_filter():
    random, sides = np.random.default_rng(0), np.array([50.0, 120] * 2)
    kalman = cv2.KalmanFilter(8, 4, 0, cv2.CV_64F)
    kalman.measurementMatrix, kalman.measurementNoiseCov = np.eye(4, 8), np.diag((sides / 20) ** 2)
    kalman.statePost = np.array([25.0, 60, 50, 120, 0, 0, 0, 0])[:, None]
    kalman.errorCovPost = np.diag(np.concatenate([sides / 10, sides / 16]) ** 2)
    states = motion.started(np.float32([[0, 0, 50, 120]]))
    for frames in random.integers(1, 5, 20):
        corner = states[motion.PLACE, :2, 0] + random.normal(0, 9, 2)
        kalman.transitionMatrix = np.eye(8) + frames * np.eye(8, k=4)
        kalman.processNoiseCov = frames * np.diag(np.concatenate([sides / 20, sides / 160]) ** 2)
        kalman.predict()
        kalman.correct(np.array([*corner + sides[:2] / 2, *sides[:2]])[:, None])
        motion.advance(states, frames / 30)
        motion.correct(states, np.float32([[*corner, *corner + sides[:2]]]))
        np.testing.assert_allclose(states[:2].ravel(), kalman.statePost.ravel(), atol=0.01)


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
        assert [one.track for one in pipeline(bright, "rgb")] == [None]


def test_the_flag_gives_ids_to_every_model(cli, model, real_models, photos, tmp_path):
    picture = np.ascontiguousarray(photos[0][:560, 350:950, ::-1])
    picture[:140, :75] = 255, 0, 0
    clip = media.write_video(tmp_path / "a.mkv", [picture] * 4)
    arguments = "-m", model, "-m", "pose", "--track", "--headless", "--results", "-"
    lines = cli("run", clip, *arguments)[1].splitlines()
    ids = [[(o["model"], o["track"]) for o in json.loads(line)["objects"]] for line in lines]
    assert ids == [[("markers", 1), ("markers", 2), ("pose", 3)]] * 4
