"""The one rule for outputs, and what is left of them when a run fails."""

import json
import resource
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import av
import numpy as np
import pytest

from tests.support import markers, media
from tests.support.waiting import VIEWFINDER, until

RUN = "run in.mp4 -m markers.cfg --headless"
STALL = """
import pathlib, threading
def register(app):
    def stall(result):
        if result.number == 20:
            threading.Event().wait()
    app.add_sink(stall)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, video):
    monkeypatch.chdir(tmp_path)
    markers.write_model(tmp_path)
    shutil.copy(video, "in.mp4")
    shutil.copy(video, "old.mp4")
    for name in "old.jsonl", "old.png", "old.onnx":
        Path(name).write_text("precious\n")
    Path("stall.py").write_text(STALL)
    Path("plugin.json").symlink_to("stall.py")
    Path("twin.mp4").hardlink_to("in.mp4")
    Path("list.m3u8").write_text(
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nold.mp4\n#EXT-X-ENDLIST\n"
    )


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def lines_of(name):
    text = Path(name).read_text()
    assert text.endswith("\n") or not text
    return [json.loads(line) for line in text.splitlines()]


def started(command, **options):
    arguments = *VIEWFINDER, *shlex.split(command)
    return subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --results old.mp4 in.mp4 -m markers.cfg --headless", "would hold JSON, not .mp4"),
        ("run --record old.mp4 in.mp4 -m markers.cfg --headless", "add --overwrite"),
        (f"{RUN} --results old.jsonl", "add --overwrite"),
        (f"{RUN} --results new/a.jsonl --screenshot old.png", "add --overwrite"),
        ("convert markers.cfg -o old.onnx", "add --overwrite"),
        ("bench in.mp4 -m markers.cfg --json old.jsonl", "add --overwrite"),
        ("verify markers.cfg --source in.mp4 --json old.jsonl", "add --overwrite"),
        (f"{RUN} --overwrite --record in.mp4", "would overwrite an input"),
        (f"{RUN} --overwrite --record twin.mp4", "would overwrite an input"),
        (f"{RUN} --overwrite --results markers.weights", "would overwrite an input"),
        (f"{RUN} --overwrite --results markers.names", "would overwrite an input"),
        (f"{RUN} --overwrite --record old.mp4 --calibrate old.mp4", "would overwrite an input"),
        (f"{RUN} --overwrite --results plugin.json --plugin stall.py", "would overwrite an input"),
        ("run list.m3u8 -m markers.cfg --headless --overwrite --record old.mp4", "an input"),
        ("run '*.mp4' -m markers.cfg --headless --overwrite --record old.mp4", "an input"),
        (f"{RUN} --results a.csv", "would hold JSON, not .csv"),
        (f"{RUN} --results http://127.0.0.1/a", "address"),
        (f"{RUN} --record a.gif", "must end in .mp4"),
        (f"{RUN} --results old.mp4/a", "cannot be written"),
        (f"{RUN} --results /dev/full", "No space left"),
    ],
)
def test_a_refusal_is_one_message_and_changes_nothing(cli, command, message):
    before = contents()
    status, output, messages = cli(*shlex.split(command))
    assert (status, output, messages.count("error:")) == (2, "", 1)
    assert message in messages.splitlines()[-1] and contents() == before


def test_overwrite_replaces_each_output_and_leaves_nothing_else(cli):
    before = contents()
    flags = "--results old.jsonl --record old.mp4 --screenshot old.png --overwrite --frames 3"
    assert cli(*f"{RUN} {flags}".split())[0] == 0
    assert len(lines_of("old.jsonl")) == len(media.read_video("old.mp4")) == 3
    assert Path("old.png").read_bytes().startswith(b"\x89PNG")
    assert contents().keys() == before.keys()


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.mov"])
def test_a_second_run_is_refused_and_a_killed_one_leaves_what_plays(cli, name):
    def plays():
        try:
            return len(media.read_video(name)) >= 3  # the encoder's threads hold up to 16
        except (av.FFmpegError, IndexError):
            return False

    with started(f"{RUN} --results a.jsonl --record {name} --plugin stall.py") as first:
        try:
            until(lambda: plays() and len(lines_of("a.jsonl")) == 20)
            for output in "--results a.jsonl", f"--record {name}":
                status, _, messages = cli(*f"{RUN} --overwrite {output}".split())
                assert status == 2 and "is being written by another run" in messages
        finally:
            first.send_signal(signal.SIGKILL)
    assert [line["frame"] for line in lines_of("a.jsonl")] == list(range(20))
    assert plays()
    assert cli(*f"{RUN} --overwrite --results a.jsonl --record {name}".split())[0] == 0


def on_a_disk_of(size, command):
    """Gives the status and the messages of a run whose files cannot grow beyond that size."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    with started(command, preexec_fn=limit) as process:
        messages = process.stderr.read()
    return process.returncode, messages


@pytest.fixture
def built(cli):
    cli("build", "markers.cfg")  # so that the cache needs no room


def test_a_disk_that_fills_within_a_line_leaves_whole_lines(built):
    status, messages = on_a_disk_of(5000, f"{RUN} --results a.jsonl")
    assert status == 2 and "Cannot write a.jsonl" in messages and "Traceback" not in messages
    assert 10 < len(lines_of("a.jsonl")) < 30 and "Wrote" not in messages


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("share", [0.5, 0.999], ids=["midway", "while closing"])
@pytest.mark.slow
def test_a_disk_that_fills_leaves_a_recording_that_plays(cli, name, share):
    noise = np.random.default_rng(0).integers(256, size=(30, 160, 160, 3), dtype=np.uint8)
    command = (
        f"run {media.write_video(Path('noise.mkv'), noise)} -m markers.cfg --headless --record"
    )
    cli(*command.split(), whole := Path(f"whole-{name}"))
    status, messages = on_a_disk_of(int(share * whole.stat().st_size), f"{command} {name}")
    assert status == 2 and f"Cannot write {name}" in messages and "Traceback" not in messages
    assert len(media.read_video(name)) == pytest.approx(30 * share, abs=3)


@pytest.mark.parametrize(("flags", "status"), [("", 0), ("--record a.mp4", 2)])
def test_a_reader_that_quits_is_a_failure_only_if_it_cuts_something_short(flags, status):
    media.write_video(Path("long.mp4"), markers.clip(8) * 60)  # more lines than a pipe holds
    command = f"run long.mp4 -m markers.cfg --headless --results - {flags}"
    with started(command, stdout=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["frame"] == 0
        process.stdout.close()
        messages = process.stderr.read()
    assert process.returncode == status and "Wrote" not in messages
    assert ("cut short a.mp4" in messages) == bool(flags)


@pytest.mark.parametrize("command", [f"{RUN} --results -", "models"])
def test_a_closed_standard_output_gets_a_message(command):
    closed = "sh", "-c", '"$@" >&-', "sh", *VIEWFINDER, *command.split()
    done = subprocess.run(closed, stderr=subprocess.PIPE, text=True)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2 and "standard output" in line
