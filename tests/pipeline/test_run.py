"""The capture and inference threads: what is dropped, what is not, and the controls."""

import threading
import time
from itertools import pairwise

import numpy as np
import pytest

from tests.support import markers
from tests.support.live import playing, watching
from tests.support.media import PacedSource, read_video
from tests.support.waiting import until
from viewfinder import Pipeline, ViewfinderError
from viewfinder.capture import open_source
from viewfinder.pipeline.frame_queue import READ_AHEAD

PICTURE = markers.picture()


def test_from_a_live_source_the_newest_frame_wins_and_drops_are_counted():
    source, numbers = PacedSource(PICTURE, 0.002, live=True, count=100), []
    with watching(source) as feed:
        while frame := feed.next():
            numbers.append(frame.number)
            until(lambda: source.given >= min(frame.number + 10, 100))  # a slow model
    assert all(later - earlier >= 8 for earlier, later in pairwise(numbers[:-2]))
    assert numbers[-1] == 99
    assert feed.dropped == 100 - len(numbers)
    assert source.closed


@pytest.mark.parametrize(
    ("side", "asked", "ahead"), [(64, 0, READ_AHEAD), (64, 16, 16), (1400, 16, 8), (4000, 16, 4)]
)
def test_a_file_waits_for_a_slow_model_with_at_most_48_mib_read_ahead(side, asked, ahead):
    source = PacedSource(np.zeros((side, side, 3), np.uint8), 0.001, live=False, count=20)
    with watching(source, read_ahead=asked) as feed:
        until(lambda: source.given == ahead)
        time.sleep(0.05)
        assert source.given == ahead
        assert [frame.number for frame in iter(feed.next, None)] == list(range(20))
    assert feed.dropped == 0


def test_a_fast_model_sees_each_live_frame_once():
    seen, camera = [], PacedSource(PICTURE, 0.05, live=True, count=5)
    with playing(camera, lambda result: seen.append(result.number)) as run:
        run.finished.wait()
    assert seen == sorted(set(seen))
    assert len(seen) + run.players[0].queue.dropped == 5


def test_a_read_that_never_returns_does_not_hold_up_the_end():
    source, released = PacedSource(PICTURE, 1, live=True), threading.Event()
    reading = threading.Event()
    source.read = lambda: reading.set() or (released.wait() and None)
    with playing(source) as run:
        reading.wait()
    assert run.finished.is_set() and not source.closed
    released.set()
    until(lambda: source.closed)


def test_a_sources_error_comes_after_its_good_frames():
    source = PacedSource(PICTURE, 0.001, live=False, count=3)

    def read(read=source.read):
        if frame := read():
            return frame
        raise ViewfinderError("unplugged")

    source.read = read
    with pytest.raises(ViewfinderError, match="unplugged"), playing(source) as run:
        run.finished.wait()
    assert run.players[0].count == 3


def test_a_paced_file_plays_no_faster_than_its_own_rate(video):
    start = time.perf_counter()
    with playing(open_source(str(video)), realtime=True) as run:
        run.finished.wait()
    assert run.players[0].count == 30
    assert time.perf_counter() - start >= 29 / 30


def paused_at_first(source):
    """Gives the source, and a function that lets its first frame come."""
    opened, read = threading.Event(), source.read
    source.read = lambda: opened.wait() and read()
    return source, opened.set


def operate(player, *controls):
    for control in controls:
        before = until(lambda: player.latest)
        control()
        until(lambda before=before: player.latest is not before)


def test_pause_step_seek_and_refresh(video):
    seen, (source, begin) = [], paused_at_first(open_source(str(video)))
    options = {"realtime": True, "interactive": True}
    with playing(source, lambda result: seen.append(result.number), **options) as run:
        [player] = run.players
        player.step()
        begin()
        operate(player, player.step, lambda: player.seek(0.9), player.refresh)
        assert seen == [0, 1, 27]
        player.pause(False)
        until(lambda: seen[-1] == 29)
        player.seek(0)
        until(lambda: len(seen) > 5)
        assert seen[:6] == [0, 1, 27, 28, 29, 0]


def test_frames_of_a_paused_camera_do_not_count_as_dropped():
    camera = PacedSource(PICTURE, 0.002, live=True)
    with playing(camera, realtime=True, interactive=True) as run:
        [player] = run.players
        player.step()
        until(lambda: player.latest and camera.given > player.latest.number + 300)
        dropped = player.queue.dropped
        operate(player, player.step)
        assert player.latest.number >= 300 and player.queue.dropped == dropped


def test_showing_a_paused_frame_anew_leaves_later_results_as_they_were(demo, real_models):
    [(_, picture)] = read_video(demo, count=1)

    def second_pose(refreshes):
        source = PacedSource(picture[:560, 350:950], 0.03, live=False, count=2)
        source, begin = paused_at_first(source)
        with (
            Pipeline("pose", backend="onnxruntime") as pipeline,
            playing(source, pipeline=pipeline, interactive=True) as run,
        ):
            [player] = run.players
            player.step()
            begin()
            operate(player, *[player.refresh] * refreshes, player.step)
        [pose] = player.latest
        return pose.keypoints

    assert second_pose(refreshes=3) == second_pose(refreshes=0)


def test_a_repeating_file_starts_over(video):
    with watching(open_source(str(video)), loop=True) as feed:
        assert [feed.next().number for _ in range(65)] == [number % 30 for number in range(65)]
