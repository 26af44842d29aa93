"""What a stage may ask of a back end. A stage is written once, against this file.

A stage allocates everything when it is made, and captures its steps as graphs. For each batch it
sets the steps' parameters, launches a graph and later waits for it. Parameters must not be set
between those two, and setting them never allocates or recaptures anything.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ViewfinderError
from ..core.frame import Bytes, Floats, Frame
from ..core.geometry import Affine, Rect, Size
from ..core.gpu_arrays import GpuArray
from ..graph.conventions import Pooling, Sieve
from ..graph.spec import RESIZES

BACKENDS = ("auto", "tensorrt", "onnxruntime")
PRECISIONS = ("fp32", "fp16", "int8")
INPUTS = "image", "crops"  # every graph has one of these, and no other

# On overflow the best scores stay.
MAX_CANDIDATES = 4096
MAX_DETECTIONS = 500
MAX_BLENDED = 64
MAX_PEAKS = 64  # of each part of a body
WEAKEST_TRACKED = 0.1
_STRICTEST_REDACTION = 0.25  # much below it, BlazeFace takes half a body for a face
LEVELS_PER_LOGIT = 16  # in a mask's grid, whose middle is a logit of 0

Tensor = Any
"""FP32 values wherever the back end keeps them. A stage reads only their `shape`."""

Regions = Any
"""Boxes with their classes and their count, wherever the back end keeps them."""

Window = tuple[float, float, float, float]
"""Left, top, right and bottom."""

Outputs = dict[str, Floats]
"""A network's results on the host, by name."""

Seconds = dict[str, float]
"""How long each named step took."""


def add_seconds(total: Seconds, more: Seconds) -> None:
    for step, spent in more.items():
        total[step] = total.get(step, 0.0) + spent


def batch_sizes(capacity: int) -> list[int]:
    """The sizes that an engine is captured for. A batch takes the smallest that holds it."""
    return [size for size in (2, 3, 4, 6, 8, 12, 16, 20, 24) if size < capacity] + [capacity]


class Unavailable(ViewfinderError):
    """A back end cannot work on this machine. The message is a clause, with no full stop."""


class Unloadable(ViewfinderError):
    """The back end refused a network that it had built before."""


class Target(NamedTuple):
    """All that a built network depends on besides its graph."""

    backend: str
    version: str
    device: str
    architecture: str

    def __str__(self) -> str:
        library = "TensorRT" if self.backend == "tensorrt" else "ONNX Runtime"
        return f"{library} {self.version} on {self.device}"


class Normalisation(NamedTuple):
    """A tensor holds RGB in 0..255, times `scale`, plus `shift`."""

    scale: float
    shift: float
    padding: float | tuple[float, ...] | None  # the grey or RGB off the frame; None repeats edges
    resize: str = RESIZES[0]  # Pillow's take only maps that scale, within their region


class Criteria(NamedTuple):
    """Which boxes to keep."""

    score: float  # keep what is above this
    overlap: float  # suppress what overlaps a better box by more than this
    diou_exponent: float | None = None  # None for plain IoU
    classes: frozenset[int] | None = None  # None for all
    by_class: bool = True  # only a box of its own class suppresses another
    # No operation reads these.
    track: bool = False
    redacted: frozenset[int] = frozenset()  # the classes to hide

    @property
    def redaction_score(self) -> float:
        """Above which an object of a redacted class is hidden."""
        return min(self.score / 2, _STRICTEST_REDACTION)

    @property
    def with_the_weak(self) -> "Criteria":
        """What a detector selects by: tracking and redaction want more than is reported."""
        wider = self._replace(score=min(self.score, WEAKEST_TRACKED)) if self.track else self
        if not self.redacted:
            return wider
        classes = None if self.classes is None else self.classes | self.redacted
        return self._replace(score=min(wider.score, self.redaction_score), classes=classes)


class Selected(NamedTuple):
    """Arrays that the caller owns, best score first, with boxes clipped to the frame."""

    boxes: Floats
    scores: Floats
    classes: NDArray[np.int32]
    candidates: int  # how many passed the score threshold
    invalid: int  # NaN scores, and candidates with no finite box: signs of an overflow in FP16


class Patch(NamedTuple):
    """The cells of a mask that lie under its box, with a border of one."""

    grid: Bytes
    left: int  # of its first cell, among the prototypes'
    top: int
    is_empty: bool  # whether no cell is of the object


class Blended(NamedTuple):
    """Arrays that the caller owns, best score first, in pixels of the network's input."""

    rows: Floats
    scores: Floats
    invalid: int


class Linked(NamedTuple):
    """Arrays that the caller owns. Each part's peaks are in order, the best first."""

    peaks: Floats  # [parts, MAX_PEAKS, 3]: x and y in cells, and the heat; zeros after the last
    partners: NDArray[np.int32]  # [limbs, MAX_PEAKS]: the peak that each start leads to, or -1
    strengths: Floats  # [limbs, MAX_PEAKS]: of those limbs
    invalid: int


class Image(Protocol):
    """A frame where the back end's operations can read it, for as long as its upload is held."""

    @property
    def frame(self) -> Frame:
        """The frame, or a copy of it in pinned memory."""


class Upload(Protocol):
    """A batch of frames on their way to the back end."""

    @property
    def images(self) -> Sequence[Image]: ...

    def timings(self) -> Seconds:
        """How long it took. Waits for it."""


class Slot(NamedTuple):
    """One place of a batch: an image, and the region of the upright frame that fills it."""

    image: Image
    region: Rect


class Step(Protocol):
    def run(self) -> None:
        """Do the work, or queue it. Only captured graphs call this."""


class Steps(tuple[Step, ...]):
    """Several steps that are timed as one."""

    def run(self) -> None:
        for step in self:
            step.run()


class BatchedStep(Protocol):
    def run(self, count: int | None = None) -> None:
        """As `Step.run`, for the first `count` slots, or by default for all."""


@dataclass(frozen=True)
class FirstSlots:
    """A step that does only the first slots of a batched one."""

    step: BatchedStep
    count: int

    def run(self) -> None:
        self.step.run(self.count)


class Network(BatchedStep, Protocol):
    tensors: dict[str, Tensor]  # inputs and outputs, by name


class Warp(BatchedStep, Protocol):
    """Colour conversion, resizing and normalisation into an [n, 3, h, w] tensor."""

    def set_params(self, slots: Sequence[Slot], to_frame: Sequence[Affine]) -> None:
        """Each map leads from the tensor into its slot's upright frame.

        The slots are of one upload. What lies outside a slot's region is padding, and places of the
        tensor that get no slot are left as they are.
        """


class Nms(BatchedStep, Protocol):
    """Thresholds and non-maximum suppression, over boxes [b, n, 4] and scores [b, n, c]."""

    def set_params(self, criteria: Criteria, places: Sequence[tuple[Affine, Size]]) -> None:
        """For each slot, the map into its picture, which may not rotate, and that one's size."""

    def read(self) -> list[Selected]:
        """What was kept in each of those slots."""


class GatherRows(BatchedStep, Protocol):
    """The rows of [b, n, k] that belong to the boxes that an `Nms` has kept."""

    def read(self, slot: int, count: int) -> Floats:
        """A slot's first so many, for the caller to own."""


class AssembleMasks(BatchedStep, Protocol):
    """The masks of the boxes that an `Nms` has kept: weights [b, n, k] times [b, k, h, w]."""

    def read(self, slot: int, count: int) -> tuple[list[Patch], int]:
        """A slot's first so many, for the caller to own, and how many were not numbers."""


class WeightedNms(Step, Protocol):
    """Weighted suppression over rows [1, n, w] that start with a box, and scores [1, n, 1].

    The best box and all that overlap it become their mean, weighted by score.
    """

    def set_params(self, criteria: Criteria) -> None:
        """Only the score and the overlap count."""

    def read(self) -> Blended: ...


class PafGrouping(Step, Protocol):
    """The peaks of OpenPose's heat maps, paired limb by limb along its part affinity fields."""

    def read(self) -> Linked: ...


class DecodeNms(Step, Protocol):
    """Mask R-CNN's choice of boxes, which it makes twice: among anchors, and among proposals.

    The best scores [n, c] are taken. Their deltas [n, c, 4] are applied to the n regions, and the
    boxes that result are clipped and suppressed class by class.
    """

    regions: Regions  # that were kept

    def set_params(self, criteria: Criteria, window: Window) -> None: ...

    def read(self) -> Selected:
        """With boxes clipped to the window, in pixels of the network's input."""


class GatherMasks(Step, Protocol):
    """Each region's own class, out of masks [n, c, h, w]."""

    def read(self, count: int) -> tuple[Bytes, int]:
        """The first so many in 0..255, for the caller to own, and how many were not numbers."""


class Download(BatchedStep, Protocol):
    arrays: dict[str, Floats]  # on the host, and valid from a graph's wait to its next launch


class CapturedGraph(Protocol):
    """Steps with no host logic between them: on a GPU, one CUDA graph."""

    def launch(self) -> None: ...

    def wait(self) -> Seconds: ...


class Stream(Protocol):
    """One stage's queue of work, and the owner of all that it allocates. Any thread may use it."""

    def network(self, folder: Path, max_batch: int = 1) -> Network:
        """Load what the back end's `build` wrote. `max_batch` is that of the build."""

    def head(self, folder: Path, regions: Regions) -> Network:
        """A network with a row for each region. Rows past their count hold nothing of use."""

    def warp(self, tensor: Tensor, normalisation: Normalisation) -> Warp: ...

    def nms(self, boxes: Tensor, scores: Tensor) -> Nms: ...

    def rotated_nms(self, boxes: Tensor, scores: Tensor, oriented: Tensor) -> Nms:
        """Ultralytics' suppression of oriented boxes [b, n, 5], whose bounds are `boxes`.

        Overlap is ProbIoU, and a box suppresses others even if it is suppressed itself.
        """

    def gather_rows(self, nms: Any, rows: Tensor) -> GatherRows: ...

    def assemble_masks(
        self, nms: Any, boxes: Tensor, weights: Tensor, prototypes: Tensor, size: Size, most: int
    ) -> AssembleMasks:
        """`size` is the network's input's, in whose pixels the boxes are."""

    def weighted_nms(self, boxes: Tensor, scores: Tensor) -> WeightedNms: ...

    def paf_grouping(self, maps: Tensor) -> PafGrouping: ...

    def regions(self, boxes: Floats) -> Regions:
        """Fixed ones of class 0, such as anchors."""

    def decode_nms(
        self, regions: Regions, scores: Tensor, deltas: Tensor, sieve: Sieve
    ) -> DecodeNms: ...

    def roi_align(self, pyramid: Tensor, regions: Regions, crops: Tensor, pooling: Pooling) -> Step:
        """Multi-level RoIAlign, from [cells, channels] into [n, side, side, channels]."""

    def gather_masks(self, masks: Tensor, regions: Regions) -> GatherMasks: ...

    def download(self, tensors: Mapping[str, Tensor]) -> Download: ...

    def capture(self, steps: Mapping[str, Step]) -> CapturedGraph: ...

    def interrupt(self) -> None:
        """From another thread: make slow work raise `Cancelled`. Only `close` may follow."""

    def close(self) -> None: ...


class Gpu(Protocol):
    """What decoders and callers' arrays need of the GPU that they are on."""

    index: int

    def push_context(self) -> AbstractContextManager[None]: ...

    def borrow(self, frame: Frame, planes: Sequence[tuple[int, int]], owner: object) -> Frame:
        """The frame with a decoder's pixels, given by address and pitch, where they are.

        They are ready on CUDA's default stream, and stay valid while `owner` is held.
        """

    def copy_array(self, frame: Frame, array: GpuArray) -> Frame:
        """The frame with a copy, on the GPU, of a caller's array."""


class Backend(Protocol):
    target: Target
    gpu: Gpu | None
    reason: str  # why `auto` could not choose TensorRT, if so
    precisions: tuple[str, ...]  # the default first
    max_batch: int  # how many frames it pays to run as one batch
    max_crops: int  # likewise for crops, whose batch is of fixed size
    depth: int  # how many batches it pays to have in flight

    def pin(self, frame: Frame) -> Frame:
        """The frame in the memory that uploads fastest. The capture thread calls this."""

    def push_context(self) -> AbstractContextManager[None]:
        """Makes the back end's CUDA context the thread's, and then puts the former one back.

        Uploading, setting parameters, launching and waiting all happen inside it.
        """

    def upload(self, frames: Sequence[Frame]) -> Upload:
        """Begin to copy frames to where the operations run, once for all stages."""

    def stream(self) -> Stream: ...

    def run_built(self, folder: Path, inputs: Iterable[Floats]) -> Iterator[Outputs]:
        """A network alone, on whole batches from the host. For checking it, and not for speed."""
