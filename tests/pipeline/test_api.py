import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import viewfinder
from tests.support import markers
from tests.support.media import PacedSource
from viewfinder import Pipeline, ViewfinderError

RED = 40, 80, 80, 120


def found_in(result):
    return [(found.label, tuple(map(round, found.box))) for found in result]


@pytest.fixture(scope="module")
def pipeline(backend, model):
    with Pipeline(model, backend=backend.target.backend) as opened:
        yield opened


def test_the_public_names_exist():
    assert viewfinder.__all__ == [
        "Classification",
        "Count",
        "Event",
        "Layer",
        "Mask",
        "Object",
        "Objects",
        "Overlay",
        "Panel",
        "Pipeline",
        "Plugin",
        "Recorder",
        "Result",
        "ViewfinderError",
        "load_plugin",
    ]
    assert all(callable(getattr(viewfinder, name)) for name in viewfinder.__all__)


def test_results_of_a_video_stay_valid(pipeline, video):
    results = list(pipeline.run(video))
    assert [result.number for result in results] == list(range(30))
    for result, picture in zip(results, markers.clip(30), strict=True):
        assert dict(found_in(result))["red"] == markers.moving_box(result.number)
        assert np.abs(result.image("bgr")[..., ::-1].astype(int) - picture).mean() < 2


def test_the_channel_order_is_the_callers(pipeline):
    picture = markers.picture(red=RED)
    assert found_in(pipeline(picture, "rgb")) == [("red", RED)]
    assert found_in(pipeline(picture, "BGR")) == [("blue", RED)]
    assert found_in(pipeline(picture[..., ::-1], "bgr")) == [("red", RED)]
    assert found_in(pipeline(picture[..., 0], "gray")) == []


def test_the_caller_may_reuse_its_array(pipeline):
    picture = markers.picture(red=RED)
    result = pipeline(picture, "rgb")
    picture[:] = 0
    assert pipeline(picture, "rgb").objects["markers"].boxes.shape == (0, 4)
    assert np.array_equal(result.image("rgb"), markers.picture(red=RED))
    assert found_in(result) == [("red", RED)]


@pytest.mark.parametrize("image", [None, np.zeros((9, 9, 3)), np.zeros((3, 9, 9), "u1")])
def test_a_wrong_array_is_explained(pipeline, image):
    with pytest.raises(ViewfinderError, match=r"Pass a uint8 array of shape \(height, width, 3\)"):
        pipeline(image, "rgb")


def test_slips_are_caught_at_once(pipeline):
    with pytest.raises(ViewfinderError, match="no file named"):
        pipeline.run("absent.mp4")
    with pytest.raises(ViewfinderError, match="For an array, call the pipeline"):
        pipeline.run(markers.picture())
    for nothing in "", []:
        with pytest.raises(ViewfinderError, match="is empty"):
            pipeline.run(nothing)
    with pytest.raises(ViewfinderError, match=r"\(width, height\)"):
        pipeline.run(0, size=640)
    with pytest.raises(ViewfinderError, match="a number of seconds"):
        pipeline(markers.picture(), "rgb", time=float("nan"))
    with pytest.raises(AttributeError):
        pipeline.score = 0.9
    assert pipeline(markers.picture(), "rgb"), "an empty result is still a result"


def test_the_callers_cuda_context_is_left_alone(gpu, model):
    from viewfinder.runtime.gpu.device import check, cu

    def use():
        with Pipeline(model, backend="tensorrt") as pipeline:
            assert len(pipeline(markers.picture(red=RED), "rgb")) == 1
        return int(check(cu.cuCtxGetCurrent()))

    with ThreadPoolExecutor(1) as fresh_thread:
        assert fresh_thread.submit(use).result() == 0


def test_leaving_a_run_early_stops_its_capture(pipeline, video):
    before = set(threading.enumerate())
    for _ in pipeline.run(video):
        [capture] = set(threading.enumerate()) - before
        break
    capture.join(30)
    assert not capture.is_alive()


def test_any_path_like_is_a_source(pipeline, video):
    [entry] = (entry for entry in os.scandir(video.parent) if entry.name == video.name)
    assert len(list(pipeline.run(entry))) == 30


def test_closing_ends_a_run_that_waits_for_its_source(backend, model, monkeypatch):
    is_read, released = threading.Event(), threading.Event()

    def wait():
        is_read.set()
        released.wait()

    silent = PacedSource(markers.picture(), 1, live=True)
    silent.read, silent.interrupt = wait, released.set
    monkeypatch.setattr("viewfinder.pipeline.sources.open_source", lambda *_: silent)
    pipeline = Pipeline(model, backend=backend.target.backend)
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(list, pipeline.run("0"))
        assert is_read.wait(30)
        pipeline.close()
        was_released = released.wait(30)
        released.set()
    assert was_released and "closed" in str(waiting.exception())
    with pytest.raises(ViewfinderError, match="closed"):
        next(pipeline.run("0"))


def test_threads_may_share_a_pipeline(pipeline):
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda picture: pipeline(picture, "rgb"), markers.clip(64))
    boxes = [dict(found_in(result))["red"] for result in results]
    assert boxes == [markers.moving_box(number) for number in range(64)]


def test_several_models_with_settings(backend, model):
    picture = markers.picture(red=RED, blue=(0, 0, 40, 40))
    with Pipeline(model, model, backend=backend.target.backend, classes=["red"]) as both:
        found = [(found.model, found.label) for found in both(picture, "rgb")]
    assert found == [("markers", "red"), ("markers#2", "red")]
    with pytest.raises(ViewfinderError, match="closed"):
        both(picture, "rgb")


THREE_THREADS = """
import sys, numpy, viewfinder
from concurrent.futures import ThreadPoolExecutor

def on_a_new_thread(function, *arguments, **keywords):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *arguments, **keywords).result()

pipeline = on_a_new_thread(viewfinder.Pipeline, sys.argv[1], backend=sys.argv[2])
picture = numpy.zeros((64, 64, 3), "u1")
picture[8:16, 8:16, 1] = 255
print(*((found.label, found.box) for found in on_a_new_thread(pipeline, picture, "rgb")))
on_a_new_thread(pipeline.close)
left_open = viewfinder.Pipeline(sys.argv[1], backend=sys.argv[2])
kept = left_open(picture, "rgb")
"""


def test_load_run_and_close_on_three_threads(backend, model):
    command = [sys.executable, "-c", THREE_THREADS, model, backend.target.backend]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == "('green', (8.0, 8.0, 16.0, 16.0))\n"
