"""Ctrl-C, sent as a terminal sends it: to the whole process group."""

import fcntl
import json
import os
import signal
import struct
import subprocess
import termios
import time

import pytest

from tests.support import markers, media
from tests.support.waiting import VIEWFINDER, until


def interrupt(*arguments, when, times=1):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*VIEWFINDER, *arguments], start_new_session=True, **pipes) as process:
        try:
            until(lambda: when(process))
            time.sleep(0.1)  # Python misses a signal that comes just before a blocking call
            for _ in range(times):
                os.killpg(process.pid, signal.SIGINT)
                time.sleep(0.002)
            process.wait(timeout=10)
            messages = process.stderr.read()
        finally:
            process.kill()
    assert process.returncode == 130
    assert "Traceback" not in messages


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    pictures = [markers.picture((64, 64), red=(0, 0, 8, 8))] * 5000
    return media.write_video(tmp_path_factory.mktemp("long") / "long.mp4", pictures)


@pytest.mark.parametrize("times", [1, 2], ids=["once", "twice, as by timeout"])
def test_a_run_leaves_playable_video_and_whole_lines(model, long_video, tmp_path, times):
    results, video = tmp_path / "a.jsonl", tmp_path / "a.mp4"
    arguments = (
        "run",
        long_video,
        "-m",
        model,
        "--headless",
        "--results",
        results,
        "--record",
        video,
    )

    def has_begun(_):
        return results.exists() and results.read_text().count("\n") > 20

    interrupt(*arguments, when=has_begun, times=times)
    numbers = [json.loads(line)["frame"] for line in results.read_text().split("\n")[:-1]]
    assert results.read_text().endswith("\n")
    assert numbers == list(range(len(media.read_video(video))))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_even_a_killed_run_leaves_playable_video(model, long_video, tmp_path, name):
    outputs = "--results", "-", "--record", tmp_path / name
    command = *VIEWFINDER, "run", long_video, "-m", model, "--headless", *outputs
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        for _ in range(100):
            process.stdout.readline()
        process.kill()
    assert len(media.read_video(tmp_path / name)) >= 60


def test_a_run_whose_reader_has_stalled(model, long_video):
    def pipe_is_full(process):
        waiting = fcntl.ioctl(process.stdout, termios.FIONREAD, bytes(4))
        return struct.unpack("i", waiting)[0] > 60_000  # of 65,536

    interrupt("run", long_video, "-m", model, "--headless", "--results", "-", when=pipe_is_full)


def test_a_benchmark(model, video):
    arguments = "bench", video, "-m", model, "--frames", "100000000"
    interrupt(*arguments, when=lambda process: "Measuring" in process.stderr.readline())


def test_a_stalled_download(server, model, tmp_path, empty_cache):
    server.flowing.clear()
    interrupt("fetch", server.card(tmp_path, model), when=lambda _: server.requests)
    assert not list(empty_cache.glob("models/*/*"))


def test_a_build(tiny, empty_cache):
    interrupt("build", tiny, when=lambda process: "Reading" in process.stderr.readline())
    assert not list(empty_cache.glob("engines/*/*"))
