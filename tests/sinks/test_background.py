"""A slow or full disk under a live source."""

import json
import os
import threading
from contextlib import closing

import numpy as np
import pytest

from tests.support import media
from tests.support.live import no_models, playing
from tests.support.media import PacedSource
from tests.support.waiting import until
from viewfinder import ViewfinderError
from viewfinder.pipeline.player import Playback
from viewfinder.sinks.json_lines import ResultsWriter
from viewfinder.sinks.output import Output
from viewfinder.sinks.video import VideoWriter

NOISE = np.random.default_rng(0).integers(256, size=(240, 320, 3), dtype=np.uint8)
SINKS = {
    "a.mkv": lambda path: VideoWriter(Output(path), 30),
    "a.jsonl": lambda path: ResultsWriter(Output(path), True),
}


def live_run(sink, **options):
    return playing(PacedSource(NOISE, 0.001, live=True), sink, **options)


@pytest.mark.parametrize("name", SINKS)
def test_a_stalled_disk_stalls_nothing_and_the_loss_is_counted(tmp_path, caplog, name):
    os.mkfifo(stalled := tmp_path / name)  # which takes nothing until somebody reads it
    copy = tmp_path / f"copy-{name}"
    reader = threading.Thread(target=lambda: copy.write_bytes(stalled.read_bytes()))
    is_video = name == "a.mkv"
    with pytest.raises(ViewfinderError) as raised, closing(SINKS[name](stalled)) as sink:
        with live_run(sink, limit=1200) as run:
            run.finished.wait()
        assert "frames are left out" in caplog.text
        reader.start()
    reader.join()
    written = (
        media.read_video(copy) if is_video else list(map(json.loads, copy.read_text().splitlines()))
    )
    assert f"lacks {1200 - len(written):,} " in str(raised.value)


@pytest.mark.parametrize("name", SINKS)
def test_a_full_disk_is_told_and_the_picture_goes_on(tmp_path, caplog, name):
    (full := tmp_path / name).symlink_to("/dev/full")
    with (
        pytest.raises(ViewfinderError, match="No space"),
        closing(SINKS[name](full)) as sink,
        live_run(sink, outlives_sinks=True) as run,
    ):
        until(lambda: "No space left on device. Make room" in caplog.text)
        count = run.players[0].count
        until(lambda: run.players[0].count > count + 20)


def test_a_file_that_waits_for_its_recording_holds_up_no_camera(tmp_path):
    os.mkfifo(stalled := tmp_path / "a.mkv")
    sources = [
        PacedSource(NOISE, 0.001, live, count=None if live else 40) for live in (False, True)
    ]
    with (
        closing(SINKS["a.mkv"](stalled)) as recorder,
        no_models().start(sources, [[recorder], []], Playback()) as run,
    ):
        file, camera = run.players
        until(lambda: not recorder.room())
        until(lambda count=camera.count: camera.count > count + 50)
        assert file.count < 40
        threading.Thread(target=stalled.read_bytes).start()
        until(lambda: file.count == 40)
