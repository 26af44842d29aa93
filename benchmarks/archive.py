"""`viewfinder batch` on a hundred 1080p clips through YOLOv4-tiny, beside NVDEC alone."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import av

from tests.support import data
from tests.support.waiting import VIEWFINDER
from viewfinder.archive.worker import FILES_ON_A_GPU
from viewfinder.capture.decoding import open_file
from viewfinder.capture.nvdec import Nvdec
from viewfinder.runtime import open_backend

from .common import clip
from .rows import Figure, at_least, at_most

CLIPS, FRAMES, SHORT = 100, 300, 10


def measure() -> Iterator[Figure]:
    subprocess.run([*VIEWFINDER, "build", data.yolov4_tiny(), "--batch"], capture_output=True)
    with tempfile.TemporaryDirectory() as folder:
        clips = _clips(Path(folder, "long"), CLIPS, FRAMES)
        alone, (ours, _) = _decoding_rate(clips), _batch(clips)
        beside = f": {ours:,.0f} fps against {alone:,.0f}"
        yield at_least(
            f"`batch` on {CLIPS} clips, of NVDEC alone", ours / alone, 0.8, "{:.0%}", beside
        )
        few, many = (_batch(_clips(Path(folder, str(n)), n, SHORT))[1] for n in (CLIPS, 10 * CLIPS))
        beside = f": {many:,.0f} MB against {few:,.0f}"
        yield at_most(
            "Its peak memory with ten times the files", many / few - 1, 0.1, "{:+.0%}", beside
        )


def _clips(folder: Path, count: int, frames: int) -> Path:
    """A folder of links to the start of the benchmarks' clip."""
    folder.mkdir()
    with av.open(str(clip())) as source, av.open(str(folder / "0.mp4"), "w") as start:
        stream = start.add_stream_from_template(source.streams.video[0])
        for packet in islice(source.demux(video=0), frames):
            packet.stream = stream
            start.mux(packet)
    for number in range(1, count):
        (folder / f"{number}.mp4").hardlink_to(folder / "0.mp4")
    return folder


def _decoding_rate(clips: Path) -> float:
    """PyAV with nothing after it, and as many files open."""
    gpu = open_backend("tensorrt").gpu

    def decode(path: Path) -> int:
        container, stream = open_file(path, Nvdec(gpu))
        with container:
            return sum(1 for _ in container.decode(stream))

    start = time.perf_counter()
    with ThreadPoolExecutor(FILES_ON_A_GPU) as threads:
        return sum(threads.map(decode, clips.iterdir())) / (time.perf_counter() - start)


def _batch(clips: Path) -> tuple[float, float]:
    """The rate that the command reports, from its first file on, and its peak resident MB."""
    command = *VIEWFINDER, "batch", clips, "-m", data.yolov4_tiny(), "-o", f"{clips}-out"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        messages, (_, _, usage) = process.stderr.read(), os.wait4(process.pid, 0)
    if not (rate := re.search(r"\(([\d,.]+) fps\)", messages)) or "error" in messages:
        raise SystemExit(messages)
    return float(rate[1].replace(",", "")), usage.ru_maxrss / 1000
