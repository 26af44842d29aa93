"""From a 1080p frame in pinned memory to detections on the host, beside the floor and the custom.

All three contenders run the same FP16 engine. Exits 1 if Viewfinder adds more than 0.35 ms.
"""

import argparse
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from cuda.bindings import driver as cu

from tests.support import darknet, data, opencv
from tests.support.matching import matched, rows
from viewfinder.catalog.resolve import Choice
from viewfinder.frame import Bytes
from viewfinder.pipeline.ensemble import Ensemble
from viewfinder.pipeline.history import History
from viewfinder.runtime import open_backend
from viewfinder.runtime.gpu.device import check

from .bare import BareEngine
from .common import HEIGHT, WIDTH, as_frame, nv12_pictures, race

SIZE = 416, 416
ALLOWANCE_MS = 0.35
CASES = ("yolov4-tiny", "yolov4-tiny-seeded", "yolov4-seeded")


def model_file(case: str, pictures: list[Bytes], folder: Path) -> Path:
    if case == "yolov4-tiny":
        return data.yolov4_tiny()
    [card] = Choice((case.removesuffix("-seeded"),)).models()
    photos = [cv2.cvtColor(picture, cv2.COLOR_YUV2BGR_NV12) for picture in pictures[::4]]
    objectness = -2.0 if "tiny" in case else -2.6  # for some hundreds of candidates a frame
    cfg, images = card.file("cfg").read_text(), opencv.tensor(photos, SIZE)
    return darknet.write_seeded(folder, case, cfg, images, objectness=objectness)


class Peers(BareEngine):
    """The engine alone, and the engine in the loop that most TensorRT examples write."""

    def __init__(self, lane, folder: Path) -> None:
        super().__init__(lane, folder)
        self._host = {
            name: lane.mapped(4 * int(np.prod(shape))).host.view(np.float32).reshape(shape)
            for name, (_, shape) in self._network.tensors.items()
        }

    def usual_loop(self, nv12: Bytes) -> np.ndarray:
        host, tensors, stream = self._host, self._network.tensors, self._stream
        rgb = cv2.resize(cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12), SIZE)
        np.multiply(rgb.transpose(2, 0, 1), np.float32(1 / 255), out=host["image"][0])
        image = host["image"]
        check(cu.cuMemcpyHtoDAsync(tensors["image"].address, image, image.nbytes, stream))
        self._network.run()
        for name in "boxes", "scores":
            array, address = host[name], tensors[name].address
            check(cu.cuMemcpyDtoHAsync(array, address, array.nbytes, stream))
        check(cu.cuStreamSynchronize(stream))
        return opencv.suppress(host["boxes"][0], host["scores"][0], SIZE, (WIDTH, HEIGHT))


def measure(case: str, pictures: list[Bytes], folder: Path) -> bool:
    backend, history = open_backend("tensorrt"), History()
    name = str(model_file(case, pictures, folder))
    [model] = Choice((name,), settings={"size": SIZE, "nms": "iou"}).models()
    frames = [backend.pin(as_frame(picture)) for picture in pictures]
    with Ensemble(backend, [model], "fp16") as ensemble, closing(backend.lane()) as lane:
        peers = Peers(lane, ensemble.blueprints[0].network)
        contenders = {
            "bare engine": lambda call: peers.run(),
            "Viewfinder": lambda call: ensemble.process(frames[call % len(frames)], history),
            "usual loop": lambda call: peers.usual_loop(pictures[call % len(frames)]),
        }
        times = race(contenders, rounds=10, calls=200)
        results, candidates = [], []
        for frame in frames:
            results.append(ensemble.process(frame, history))
            candidates.append(ensemble.stages[0].candidates)
        share, _ = matched([rows(r) for r in results], [peers.usual_loop(p) for p in pictures])

    added = times["Viewfinder"][0] - times["bare engine"][0]
    print(f"\n{case}, {backend.target}")
    counts = np.median(candidates), np.median([len(result) for result in results])
    print("  {:.0f} candidates and {:.0f} detections a frame".format(*counts))
    print(f"  the usual loop finds {share:.0%} of them too")
    for contender, (median, slowest) in times.items():
        print(f"  {contender:12} {median:6.3f} ms median  {slowest:6.3f} ms p99")
    print(f"  Viewfinder adds {added:.3f} ms. On the GPU's clock:")
    for step in "upload", "preprocess", "inference", "postprocess":
        print(f"  {step:12} {np.median([r.timings[step] for r in results]) * 1000:6.3f} ms")
    return added <= ALLOWANCE_MS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    cases, pictures = parser.parse_args().cases, nv12_pictures(8)
    with tempfile.TemporaryDirectory() as folder:
        missed = [case for case in cases if not measure(case, pictures, Path(folder))]
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
