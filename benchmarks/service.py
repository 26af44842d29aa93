"""A service on loopback: its delay to Chromium, its cost with no viewer, and its memory with many.

It needs what `make test-all` installs. Exits 1 if a target is missed.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from tests.support import data, markers
from tests.support.mjpeg import MjpegCamera
from tests.support.service import Served, chromium, write_config
from tests.support.waiting import VIEWFINDER, until

from .rows import Figure, at_least, at_most

BITS, VIEWERS = 16, 20
# Reads the stamp of each frame as it is presented, for so many seconds.
_DELAYS = """
    const [seconds, bits, done] = arguments, video = document.querySelector("video"), delays = [];
    const pen = new OffscreenCanvas(bits, 1).getContext("2d", { willReadFrequently: true });
    video.requestVideoFrameCallback(function read() {
        const now = Date.now();
        pen.drawImage(video, 0, 0, bits, 1);
        const levels = pen.getImageData(0, 0, bits, 1).data;
        let stamp = 0;
        for (let bit = 0; bit < bits; bit++) stamp |= (levels[4 * bit] > 127) << bit;
        delays.push((now - stamp) % (1 << bits));
        video.requestVideoFrameCallback(read);
    });
    setTimeout(() => done(delays), 1000 * seconds);
"""


def stamped() -> np.ndarray:
    """A picture of 640 x 360 with the clock's milliseconds as bars."""
    bits = (int(1000 * time.time()) >> np.arange(BITS)) & 1
    return np.broadcast_to(np.uint8(255 * bits).repeat(640 // BITS)[:, None], (360, 640, 3))


def delay(folder: Path) -> Iterator[Figure]:
    with MjpegCamera(period=1 / 15) as camera, chromium() as browser:
        camera.picture = stamped
        config = write_config(folder, data.yolov4_tiny(), {"door": f'source = "{camera.url}"'})
        with Served("serve", config) as service:
            browser.get(service.url)
            until(
                lambda: browser.execute_script(
                    "return document.querySelector('video')?.currentTime"
                )
            )
            time.sleep(3)
            median, worst = np.percentile(browser.execute_async_script(_DELAYS, 20, BITS), [50, 99])
            name = "viewfinder_latency_seconds"
            floor = service.metric(f"{name}_sum") / service.metric(f"{name}_count")
    beside = f" at p99, median {median / 1000:.2f} s; to the objects alone, {floor:.2f} s"
    yield at_most("From capture to the browser", worst / 1000, 0.5, "{:.2f} s", beside)


def overhead(folder: Path) -> Iterator[Figure]:
    """Cameras that come faster than the model goes, so that any cost shows in the rate."""

    def rate(command: tuple, results: Path) -> float:
        def lines() -> int:
            return sum(path.read_bytes().count(b"\n") for path in results.glob("*.jsonl"))

        with subprocess.Popen(
            [*VIEWFINDER, *map(str, command)], stderr=subprocess.DEVNULL
        ) as process:
            before = lines()
            until(lambda: lines() > before + 20)
            before, start = lines(), time.perf_counter()
            time.sleep(8)
            fps = (lines() - before) / (time.perf_counter() - start)
            process.terminate()
        return fps

    with MjpegCamera(period=1 / 30) as camera:
        camera.picture, model = markers.picture(), data.yolov4_tiny()
        cameras = dict.fromkeys("ab", f'source = "{camera.url}"')
        served = ("serve", write_config(folder, model, cameras)), folder / "viewfinder-data/results"
        flags = "-m", model, "--backend", "onnxruntime", "--headless"
        runs = (
            (("run", camera.url, camera.url, *flags, "--results", folder / f"{n}.jsonl"), folder)
            for n in range(4)
        )
        ours, plain = np.median([(rate(*served), rate(*run)) for run in runs], axis=0)
    beside = f": {ours:.1f} fps against {plain:.1f}"
    yield at_least("With no viewer, of a headless run's rate", ours / plain, 0.95, "{:.0%}", beside)


def soak(folder: Path, minutes: float) -> Iterator[Figure]:
    def come_and_go(seed: int) -> None:
        chance = random.Random(seed)
        while not is_over.wait(chance.uniform(0, 60)):
            with service.video(chance.randrange(2), chance.choice([300, 400, 600])) as stream:
                for _ in range(chance.randrange(10, 100)):
                    stream.recv()
            visits.append(seed)

    def never_read() -> None:
        while not is_over.is_set():
            with suppress(OSError), service.video():
                is_over.wait(90)

    def sample() -> tuple[float, int]:
        status = Path(f"/proc/{service.process.pid}/status").read_text().splitlines()
        fields = {key: value for key, _, value in (line.partition(":") for line in status)}
        return int(fields["VmRSS"].split()[0]) / 1000, int(fields["Threads"])

    is_over, visits, samples = threading.Event(), [], []
    with MjpegCamera(period=1 / 15) as camera:
        camera.picture = stamped
        cameras = dict.fromkeys("ab", f'source = "{camera.url}"')
        with Served("serve", write_config(folder, markers.write_model(folder), cameras)) as service:
            until(lambda: service.states() == ["online"] * 2)
            threads = [threading.Thread(target=come_and_go, args=[n]) for n in range(VIEWERS - 1)]
            for thread in (threads := [*threads, threading.Thread(target=never_read)]):
                thread.start()
            while len(samples) < 60 * minutes and not is_over.wait(1):
                samples.append(sample())
            is_over.set()
            for thread in threads:
                thread.join()
    fifths = np.array_split(np.array(samples), 5)
    megabytes, most = [np.median(one[:, 0]) for one in fifths], [one[:, 1].max() for one in fifths]
    beside = (
        f" in {len(visits)} visits, by fifths: {', '.join(f'{size:.0f}' for size in megabytes)} MB"
    )
    yield at_most(
        "Growth after the first fifth", megabytes[-1] / megabytes[1] - 1, 0.05, "{:.1%}", beside
    )
    beside = f", by fifths: {', '.join(f'{count:.0f}' for count in most)}"
    yield at_most("Threads gained", most[-1] - max(most[:2]), 0, "{:.0f}", beside)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("delay", "overhead", "soak"), action="append")
    parser.add_argument("--minutes", type=float, default=10, help="of the soak")
    options, figures = parser.parse_args(), []
    parts = {"delay": delay, "overhead": overhead, "soak": lambda at: soak(at, options.minutes)}
    for part in options.only or parts:
        with tempfile.TemporaryDirectory() as scratch:
            for figure in parts[part](Path(scratch)):
                print(figure, flush=True)
                figures.append(figure)
    sys.exit(int(not all(figure.is_met for figure in figures)))
