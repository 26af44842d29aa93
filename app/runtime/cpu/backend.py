"""The runtime contract on the CPU, where a graph has finished by the time it is launched."""

import platform
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from ...core import heap
from ...core.frame import Floats, Frame
from ...core.geometry import Size
from ...graph.conventions import Pooling, Sieve
from ..contract import Gpu, Normalisation, Outputs, Seconds, Step, Target
from .decode_nms import CpuDecodeNms, CpuRegions
from .gather_masks import CpuGatherMasks
from .kept_rows import CpuAssembleMasks, CpuGatherRows
from .network import CpuHead, CpuNetwork, run_built
from .nms import CpuNms
from .paf_grouping import CpuPafGrouping
from .roi_align import CpuRoiAlign
from .rotated_nms import CpuRotatedNms
from .warp import CpuWarp
from .weighted_nms import CpuWeightedNms

Observer = Callable[[Path, Floats], None]
"""A callback that gets each input of each network, with the folder of its build."""


class HostImage(NamedTuple):
    frame: Frame


class HostUpload(NamedTuple):
    images: list[HostImage]

    def timings(self) -> Seconds:
        return {}


class CpuDownload:
    def __init__(self, tensors: Mapping[str, Floats]) -> None:
        self.arrays = dict(tensors)

    def run(self, count: int | None = None) -> None:
        """Do nothing: the tensors are on the host already."""


class CpuCapturedGraph:
    def __init__(self, steps: Mapping[str, Step]) -> None:
        self._steps = steps
        self._seconds: Seconds = {}

    def launch(self) -> None:
        self._seconds = {}
        for name, step in self._steps.items():
            start = time.perf_counter()
            step.run()
            self._seconds[name] = time.perf_counter() - start

    def wait(self) -> Seconds:
        return self._seconds


class CpuStream:
    def __init__(self, observer: Observer | None = None) -> None:
        self._observer = observer
        self._options = onnxruntime.RunOptions()
        self._options.log_severity_level = 4  # an interrupt is logged as an error
        self._networks: list[CpuNetwork] = []

    def network(self, folder: Path, max_batch: int = 1) -> CpuNetwork:
        return self._owned(CpuNetwork(folder, self._options, max_batch), folder)

    def head(self, folder: Path, regions: CpuRegions) -> CpuNetwork:
        return self._owned(CpuHead(folder, self._options, regions), folder)

    def _owned(self, network: CpuNetwork, folder: Path) -> CpuNetwork:
        network.observer = self._observer and partial(self._observer, folder)
        self._networks.append(network)
        return network

    def warp(self, tensor: Floats, normalisation: Normalisation) -> CpuWarp:
        return CpuWarp(tensor, normalisation)

    def nms(self, boxes: Floats, scores: Floats) -> CpuNms:
        return CpuNms(boxes, scores)

    def rotated_nms(self, boxes: Floats, scores: Floats, oriented: Floats) -> CpuRotatedNms:
        return CpuRotatedNms(boxes, scores, oriented)

    def gather_rows(self, nms: CpuNms, rows: Floats) -> CpuGatherRows:
        return CpuGatherRows(nms, rows)

    def assemble_masks(
        self, nms: CpuNms, boxes: Floats, weights: Floats, prototypes: Floats, size: Size, most: int
    ) -> CpuAssembleMasks:
        return CpuAssembleMasks(nms, boxes, weights, prototypes, size, most)

    def weighted_nms(self, boxes: Floats, scores: Floats) -> CpuWeightedNms:
        return CpuWeightedNms(boxes, scores)

    def paf_grouping(self, maps: Floats) -> CpuPafGrouping:
        return CpuPafGrouping(maps)

    def regions(self, boxes: Floats) -> CpuRegions:
        return CpuRegions(len(boxes), boxes, np.zeros(len(boxes), np.int32))

    def decode_nms(
        self, regions: CpuRegions, scores: Floats, deltas: Floats, sieve: Sieve
    ) -> CpuDecodeNms:
        return CpuDecodeNms(regions, scores, deltas, sieve)

    def roi_align(
        self, pyramid: Floats, regions: CpuRegions, crops: Floats, pooling: Pooling
    ) -> CpuRoiAlign:
        return CpuRoiAlign(pyramid, regions, crops, pooling)

    def gather_masks(self, masks: Floats, regions: CpuRegions) -> CpuGatherMasks:
        return CpuGatherMasks(masks, regions)

    def download(self, tensors: Mapping[str, Floats]) -> CpuDownload:
        return CpuDownload(tensors)

    def capture(self, steps: Mapping[str, Step]) -> CpuCapturedGraph:
        return CpuCapturedGraph(steps)

    def interrupt(self) -> None:
        self._options.terminate = True

    def close(self) -> None:
        while self._networks:
            self._networks.pop().close()
        heap.trim()


class CpuBackend:
    precisions: tuple[str, ...] = ("fp32", "int8")
    max_batch = max_crops = depth = 1
    gpu: Gpu | None = None

    def __init__(self, reason: str = "", observer: Observer | None = None) -> None:
        self.reason, self._observer = reason, observer
        self.target = Target("onnxruntime", onnxruntime.__version__, *describe_processor())

    def pin(self, frame: Frame) -> Frame:
        return frame

    def upload(self, frames: Sequence[Frame]) -> HostUpload:
        return HostUpload([HostImage(frame) for frame in frames])

    def push_context(self) -> nullcontext[None]:
        return nullcontext()

    def stream(self) -> CpuStream:
        return CpuStream(self._observer)

    def run_built(self, folder: Path, inputs: Iterable[Floats]) -> Iterator[Outputs]:
        return run_built(folder, inputs)


class HalfSimulator(CpuBackend):
    """A CPU back end that simulates FP16 by rounding every tensor.

    That is slow, and of use only for finding where FP16 loses accuracy.
    """

    precisions: tuple[str, ...] = "fp16", "fp32", "int8"


def describe_processor() -> tuple[str, str]:
    """The CPU's name, and a digest of its instruction sets, which decide the layout of weights."""
    rows = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    facts = {key.strip(): value.strip() for key, _, value in rows}
    features = zlib.crc32(facts.get("flags", facts.get("Features", "")).encode())
    return facts.get("model name", "the CPU"), f"{platform.machine()}-{features:08x}"
