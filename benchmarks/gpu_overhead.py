"""SSD, two tracked hands, a tracked pose, and five people by OpenPose, in FP16.

Each goes from a 1080p frame in pinned memory to results, beside its bare engine.
Exits 1 if Viewfinder adds more than it is allowed.
"""

import argparse
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tests.support import data
from viewfinder.catalog.resolve import Choice
from viewfinder.frame import Frame
from viewfinder.pipeline.ensemble import Ensemble
from viewfinder.pipeline.history import History
from viewfinder.runtime import open_backend

from .bare import BareEngine
from .common import as_frame, five_people, nv12_pictures, race

# How many objects are in view, and the ms allowed.
CASES = {"ssd": (1, 0.35), "hands": (2, 0.5), "pose": (1, 0.5), "openpose": (5, 0.8)}
CALLS = 200


def steady_video(
    ensemble: Ensemble, frames: list[Frame], objects: int
) -> tuple[list[Frame], History]:
    """The first frame in which, held still, that many objects stay found."""
    for frame in frames:
        video, history = [replace(frame, time=n / 30) for n in range(CALLS)], History()
        if all(len(ensemble.process(still, history)) >= objects for still in video):
            return video, history
    raise SystemExit(f"No frame of the clip holds {objects} objects.")


def measure(name: str, clip: Path) -> bool:
    backend, (objects, allowance) = open_backend("tensorrt"), CASES[name]
    pictures, model = nv12_pictures(40, clip), name
    if name == "openpose":
        pictures, model = five_people(), str(data.openpose())
    frames = [backend.pin(as_frame(picture)) for picture in pictures]
    with (
        Ensemble(backend, Choice((model,)).models(), "fp16") as ensemble,
        closing(backend.lane()) as lane,
    ):
        video, history = steady_video(ensemble, frames, objects)
        engine, [stage] = BareEngine(lane, ensemble.blueprints[0].network), ensemble.stages
        before = getattr(stage, "detections", 0)
        contenders = {
            "bare engine": lambda call: engine.run(),
            "Viewfinder": lambda call: ensemble.process(video[call], history),
        }
        times = race(contenders, rounds=10, calls=CALLS)
        reruns = getattr(stage, "detections", 0) - before
    print(f"\n{name}, {backend.target}; a first-stage detector ran {reruns} times")
    for contender, (median, slowest) in times.items():
        print(f"  {contender:12} {median:6.3f} ms median  {slowest:6.3f} ms p99")
    added = times["Viewfinder"][0] - times["bare engine"][0]
    print(f"  Viewfinder adds {added:.3f} ms, of {allowance} allowed")
    return added <= allowance


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="a video of one person, with both hands in view")
    clip = parser.parse_args().clip
    missed = [name for name in CASES if not measure(name, clip)]
    return bool(missed)


if __name__ == "__main__":
    sys.exit(int(main()))
