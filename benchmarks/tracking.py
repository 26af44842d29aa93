"""Tracking beside the box-only trackers of `trackers`, all at their defaults.

It needs `trackers`, `supervision` and `trackeval`. With commits as arguments, their trackers are
timed too. Exits 1 if HOTA is over half a point below a peer's, if a score on TUD is below its
floor, or if tracking takes longer than at one of the commits.
"""

import argparse
import importlib
import io
import logging
import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np
import supervision
import trackers

from tests.support import mot
from tests.support.data import ROOT
from viewfinder.analytics import tracking
from viewfinder.graph.spec import ModelSpec

from .common import race

OURS, STEPS, MARGIN = "Viewfinder", (1, 6, 15), 0.5
PEERS = {
    "SORT": trackers.SORTTracker,
    "ByteTrack": trackers.ByteTrackTracker,
    "OC-SORT": trackers.OCSORTTracker,
    "C-BIoU": trackers.CBIoUTracker,
    "BoT-SORT": trackers.BoTSORTTracker,  # given no pictures, these two use the boxes alone
    "McByte": trackers.McByteTracker,
}
Follow = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def ours(step: int) -> Follow:
    """Viewfinder's tracker for every `step`th frame of MOT17."""
    return mot.ours(step)


def peer(name: str, rate: float) -> Follow:
    tracker = PEERS[name](frame_rate=rate)

    def follow(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = tracker.update(supervision.Detections(rows[:, :4], confidence=rows[:, 4]))
        return found.xyxy[found.tracker_id >= 0], found.tracker_id[found.tracker_id >= 0]

    return follow


def tracked(name: str, clip: mot.Clip) -> tuple[list, list]:
    """The clip's truths, and a contender's tracks."""
    tracks = mot.tracked(clip) if name == OURS else [*map(peer(name, clip.rate), clip.finds)]
    return clip.truths, tracks


def is_level_on_mot17() -> bool:
    print(f"{'HOTA on MOT17, one frame in':28}", *(f"{step:6}" for step in STEPS))
    rates = [[mot.mot17(name).thinned(step) for name in mot.MOT17] for step in STEPS]
    scores = {}
    for name in OURS, *PEERS:
        scores[name] = [mot.hota(tracked(name, clip) for clip in clips) for clips in rates]
        print(f"  {name:26}", *(f"{score:6.1f}" for score in scores[name]), flush=True)
    return bool(np.all(scores[OURS] >= np.max([*scores.values()], axis=0) - MARGIN))


def tud_scores(name: str, sequence: str, step: int) -> np.ndarray:
    """With frames dropped, the mean over where the dropping starts, which sways IDF1 a lot."""
    clips = (mot.tud(sequence).thinned(step, start) for start in range(step))
    return np.mean([mot.mota_and_idf1(*tracked(name, clip)) for clip in clips], axis=0)


def holds_on_tud() -> bool:
    cases = [(sequence, step) for step in (1, 3) for sequence in mot.TUD]
    print(f"{'MOTA / IDF1':14}", *(f"{f'{name[4:]}, 1 in {step}':>19}" for name, step in cases))
    for name in OURS, *PEERS:
        cells = ("{:.1f} / {:.1f}".format(*tud_scores(name, *case)) for case in cases)
        print(f"  {name:12}", *(f"{cell:>19}" for cell in cells), flush=True)
    return all(np.all(tud_scores(OURS, name, 1) >= floor) for name, floor in mot.TUD.items())


def tracking_at(commit: str) -> ModuleType:
    """The tracking module as it was at a commit, in a package of its own."""
    archive = subprocess.check_output(["git", "archive", "--format=zip", f"{commit}:app"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
        package = ModuleType(Path(folder).name)
        package.__path__, sys.modules[package.__name__] = [folder], package
        [path] = Path(folder).glob("*/tracking.py")
        return importlib.import_module(f".{path.parent.name}.tracking", package.__name__)


def circling(count: int, seed: int) -> np.ndarray:
    """Frames of objects that circle among each other, a tenth of them weak at any time."""
    random, turns = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 200, endpoint=False)
    angles = turns[:, None, None] + random.uniform(0, 7, (count, 1)) + [0, np.pi / 2]
    corners = random.uniform(100, 1000, (count, 2)) + 80 * np.sin(angles)
    corners += random.normal(0, 1, corners.shape)
    scores = np.where(random.random((len(turns), count, 1)) < 0.1, 0.2, 0.9)
    return np.float32(np.dstack([corners, corners + np.array([50, 120]), scores]))


def stepper(module: ModuleType, videos: list[np.ndarray]) -> Callable[[int], object]:
    """A call that tracks one frame of each video, in one batch if the module can."""
    own = [module.Tracker(module.Ids(), (1920, 1080)) for _ in videos]
    frames = [[*map(mot.objects, pictures)] for pictures in zip(*videos, strict=True)]
    clock = iter(range(1 << 30))

    def step(number: int) -> object:
        pairs, time = zip(own, frames[number], strict=True), next(clock) / 30
        if len(own) > 1 and hasattr(module, "follow_all"):
            return module.follow_all([module.Update(*p, time) for p in pairs], ModelSpec.score)
        return [tracker.follow(objects, time, ModelSpec.score) for tracker, objects in pairs]

    return step


def is_fast(commits: list[str]) -> bool:
    modules, met = {OURS: tracking} | {commit: tracking_at(commit) for commit in commits}, []
    for sources, count in (1, 50), (16, 20):
        videos = [circling(count, seed) for seed in range(sources)]
        calls = {name: stepper(module, videos) for name, module in modules.items()}
        for name in PEERS if sources == 1 else ():
            calls[name] = partial(lambda f, video, n: f(video[n]), peer(name, 30), videos[0])
        print(f"{sources} x {count} objects, ms a step")
        times = race(calls, rounds=5, calls=len(videos[0]))
        for name, took in times.items():
            median, slowest = np.percentile(took, [50, 99])
            print(f"  {name:12} {median:.3f} median  {slowest:.3f} p99")
        met += [np.median(times[OURS]) <= np.median(times[commit]) for commit in commits]
    return all(met)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commits", nargs="*", help="earlier trackers to time")
    commits = parser.parse_args().commits
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    sys.exit(int(not all([is_level_on_mot17(), holds_on_tud(), is_fast(commits)])))
