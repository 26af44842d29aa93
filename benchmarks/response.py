"""How soon the application answers, and how much memory it holds."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import cycle, islice
from subprocess import DEVNULL, PIPE

import cv2
import numpy as np

from tests.support import data
from tests.support.waiting import VIEWFINDER
from viewfinder import Mask, Objects, Pipeline, Result
from viewfinder.capture import open_source
from viewfinder.capture.nvdec import choose_decoder
from viewfinder.catalog.resolve import Choice
from viewfinder.core.geometry import Affine
from viewfinder.pipeline.config import Config
from viewfinder.pipeline.model_group import ModelGroup
from viewfinder.pipeline.player import Playback
from viewfinder.pipeline.switcher import ModelSwitcher
from viewfinder.render.canvas import Canvas
from viewfinder.runtime import open_backend

from .common import HEIGHT, KEPT, WIDTH, clip, race, seeded_yolov4
from .rows import Figure, at_most

_ROUNDS, _DRAWS = 3, 100


def measure() -> Iterator[Figure]:
    yield from drawing()
    yield from switching()
    yield from starting()


def _hundred_objects() -> Objects:
    random = np.random.default_rng(0)
    corners, sides = random.uniform(0, (1700, 880), (100, 2)), random.uniform(40, 200, (100, 2))
    disc = cv2.circle(np.zeros((28, 28), np.uint8), (14, 14), 11, 255, -1)
    places = np.hstack([sides / 28, corners]).tolist()
    return Objects(
        model="made up",
        labels=tuple((data.ROOT / "models" / "coco.txt").read_text().splitlines()),
        boxes=np.hstack([corners, corners + sides], dtype=np.float32),
        scores=np.linspace(0.99, 0.3, 100, dtype=np.float32),
        classes=random.integers(80, size=100, dtype=np.int32),
        masks=tuple(Mask(disc, Affine.scaling(*place), (WIDTH, HEIGHT)) for place in places),
    )


def _tracked(objects: Objects) -> Iterator[Objects]:
    """With full trails, and five new ids in each frame."""
    trails = objects.boxes[:, None, :2] + np.arange(30, dtype=np.float32)[:, None]
    tracks = np.arange(1, 101, dtype=np.int32)
    for first in cycle(range(0, 100, 5)):
        tracks[first : first + 5] += 100
        yield replace(objects, tracks=tracks.copy(), trails=trails)


def _by_opencv(picture: np.ndarray, objects: Objects) -> None:
    for found in objects:
        left, top, right, bottom = map(int, found.box)
        patch = picture[top:bottom, left:right]
        mask = cv2.resize(found.mask.grid, patch.shape[1::-1]) > 127
        cv2.copyTo(cv2.addWeighted(patch, 0.7, patch, 0, 60), mask.view(np.uint8), patch)
        cv2.rectangle(picture, (left, top), (right, bottom), (0, 255, 0), 3)
        cv2.putText(picture, f"{found.label} {found.score:.0%}", (left, top), 0, 0.8, (0, 255, 0))


def drawing() -> Iterator[Figure]:
    gpu, objects, shown = open_backend().gpu, _hundred_objects(), {}
    for decoder in "cpu", "nvdec" if gpu else "cpu":
        with closing(open_source(str(clip()))) as source:
            choose_decoder(source, gpu, decoder)
            shown[decoder] = [Result(source.read(), {"made up": objects}, {}, 0) for _ in range(2)]
    picture, size = shown["cpu"][0].image("bgr"), (WIDTH, HEIGHT)
    bare = Result(shown["cpu"][0].frame, {}, {}, 0)
    many = islice(_tracked(objects), (_ROUNDS + 1) * _DRAWS)
    tracked = iter([Result(bare.frame, {"made up": found}, {}, 0) for found in many])
    with closing(Canvas()) as canvas:
        draw = canvas._draw_and_wait  # on its own thread, as in the window
        contenders = {
            "bare": lambda call: draw(bare, size),
            "same": lambda call: draw(shown["cpu"][0], size),
            "tracked": lambda call: draw(next(tracked), size),
            **{
                name: lambda call, two=two: draw(two[call % 2], size) for name, two in shown.items()
            },
            "OpenCV": lambda call: _by_opencv(picture, objects),
        }
        raced = canvas._thread.submit(race, contenders, _ROUNDS, _DRAWS).result()
    took = {name: np.median(times) for name, times in raced.items()}
    beside = f"; OpenCV takes {took['OpenCV']:.1f} ms"
    what = "Drawing 100 boxes, masks and labels over a loaded 1080p picture"
    yield at_most(what, took["same"], 1, "{:.2f} ms", beside)
    yield Figure("The picture alone", f"{took['bare']:.2f} ms")
    yield Figure("All of it, with trails and five new ids a frame", f"{took['tracked']:.2f} ms")
    for name, origin in ("cpu", "from the host"), ("nvdec", "from NVDEC"):
        if name in took:
            yield Figure(f"All of it, with a new picture {origin}", f"{took[name]:.2f} ms")


def switching() -> Iterator[Figure]:
    tiny, large = (Choice((str(path),)) for path in (data.yolov4_tiny(), seeded_yolov4()))
    pipeline = Pipeline.from_config(Config())
    ModelGroup(pipeline.group.backend, large.models()).close()  # so that it is in the cache
    pipeline.load(tiny.models())
    seen = []  # when each frame was begun, and by which models

    def note(result: Result) -> None:
        seen.append((result.finished - result.latency, {*result.objects}))

    with (
        closing(ModelSwitcher(pipeline, tiny)) as switcher,
        pipeline.start([open_source(str(clip()))], [[note]], Playback(realtime=True)) as run,
    ):
        [player] = run.players

        def switch_to(choice: Choice) -> tuple[float, int]:
            """Seconds to its first result, and the frames begun meanwhile on the old model."""
            [model], start = choice.models(), time.perf_counter()
            switcher.switch(choice)
            while not (player.latest and model.name in player.latest.objects):
                assert not switcher.last.failure, switcher.last.failure
                time.sleep(0.0005)
            stale = [began > start for began, models in seen if model.name not in models]
            return player.latest.finished - start, sum(stale)

        cached, _ = switch_to(large)
        seconds, stale = np.max([*map(switch_to, [tiny, large] * 5)], axis=0)
    yield at_most("A switch to YOLOv4's cached engine, to its first result", cached, 1, "{:.2f} s")
    what = "Frames left to the old model by a switch to a loaded one, worst of ten"
    yield at_most(what, stale, 0, "{:.0f}", f"; a result within {seconds * 1000:.0f} ms")


def starting() -> Iterator[Figure]:
    arguments = clip(), "-m", seeded_yolov4()

    # Warm includes Python's bytecode, which some containers neither have nor write.
    warm = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(KEPT / "pyc")}

    def seconds_to_a_result() -> float:
        start, command = time.perf_counter(), [*VIEWFINDER, "run", *arguments, "--headless"]
        command += "--frames", "1", "--results", "-"
        with subprocess.Popen(command, stdout=PIPE, stderr=DEVNULL, env=warm) as process:
            assert process.stdout.readline()
            return time.perf_counter() - start

    def memory(frames: int) -> dict:
        command = [*VIEWFINDER, "bench", *arguments, "--frames", str(frames), "--json", "-"]
        output = subprocess.run(command, capture_output=True, check=True).stdout
        return json.loads(output)["peak_memory_mb"]

    seconds = np.median([seconds_to_a_result() for _ in range(4)][1:])
    yield at_most("A warm start with YOLOv4, to its first result", seconds, 3, "{:.2f} s")
    short, long = memory(600), memory(6000)
    held = long["gpu"] or long["whole_gpu"]
    yield at_most("GPU memory, YOLOv4 on one stream", held, 1500, "{:,.0f} MB")
    sizes = [
        f"{run['host']:,.0f} and {run['gpu'] or run['whole_gpu']:,.0f} MB" for run in (short, long)
    ]
    is_flat = all(long[place] < 1.05 * short[place] for place in long if long[place])
    what = "Peak host and GPU memory, after 600 and 6,000 frames"
    yield Figure(what, ", then ".join(sizes), "within 5%", is_flat)
