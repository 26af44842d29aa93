"""What a task is made of, and what the pipeline asks of its stage."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from ..core.frame import Floats
from ..core.objects import Classification, Objects
from ..core.settings import Settings
from ..graph.spec import ModelSpec
from ..importers import Request
from ..importers import contract as importers
from ..importers.faults import Misfit
from ..importers.notes import Notes
from ..runtime.contract import Criteria, Seconds, Slot, Stream
from .cards import Network
from .runnable import Runnable

if TYPE_CHECKING:  # they load ONNX, which a cached engine runs without
    from ..graph.ancestry import Ancestry
    from ..graph.builder import GraphBuilder

Memory = dict[str, Any]
"""What a stage remembers of one source. It is emptied when a frame does not follow the last."""


class Output(NamedTuple):
    """A stage's results for one batch."""

    objects: Sequence[Objects]  # for each slot
    invalid: Sequence[int]  # for each slot, the values that were not numbers, as after an overflow
    seconds: Seconds
    classifications: Sequence[tuple[Classification, ...]] = ()  # a classifier's, for each slot
    unlisted: Floats | None = None  # more boxes to redact, from a stage that reports only some


class Stage(Protocol):
    """One model running on one `Stream` of a back end. Whoever made the stream closes it.

    Calls alternate between `submit` and `collect`. Between them, other stages may run.
    """

    name: str
    labels: tuple[str, ...]
    criteria: Criteria  # any thread may replace it; the next batch is submitted with it
    suppresses: bool  # whether the criteria's overlap counts
    remembers: bool  # whether it uses its memory, so that a frame must wait for the one before

    def submit(self, slots: Sequence[Slot], criteria: Criteria, memory: Memory) -> None:
        """Start on a batch, without waiting for the GPU. `memory` is of the first slot's source.

        The stage of a task that `batches` takes as many slots as its engine does, with any regions.
        The others take one slot, of a whole frame.
        """

    def collect(self) -> Output:
        """Wait for the batch. Positions are in pixels of each slot's upright frame."""


class Raw(NamedTuple):
    """An imported network, as a head finds it."""

    graph: "GraphBuilder"  # to which the head adds the outputs of its task's kind
    outputs: Sequence[importers.Output]
    spec: ModelSpec
    request: Request
    notes: Notes
    ancestry: "Ancestry"


def misfit(outputs: Sequence[importers.Output], expected: str) -> Misfit:
    """What a head raises for outputs of other shapes. `expected` is a clause that says which."""
    found = " and ".join(str(list(output.shape)) for output in outputs[:6])
    return Misfit(f"it gives {found}, and {expected}")


def _unchanged(
    request: Request, settings: Settings, labels: Callable[[], Sequence[str]]
) -> Request:
    return request


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    title: str  # of its group of models in the window
    kind: str  # of its outputs, as in `ModelSpec`
    network: type[Network]  # a card's [network], with the task's options
    head: Callable[[Raw], ModelSpec] | None  # None if its importers decode the outputs themselves
    stage: Callable[[Stream, Runnable], Stage]
    card: tuple[str, str] | None = None  # the key and the value by which a card chooses it
    settings: Settings = field(default_factory=Settings)  # its maker's, which no file holds
    # Adds to the request what follows from the settings and the labels.
    complete: Callable[[Request, Settings, Callable[[], Sequence[str]]], Request] = _unchanged
    importers: tuple[str, ...] = ("onnx", "tensorflow", "tflite")
    batches: bool = False
    tiles: bool = False  # whether its objects can be merged across the seams of tiles
    detector_keypoints: int = 0  # how many it needs of the [detector] that finds its crops
    keeps_weak: bool = True  # whether a score far below the usual one still gives sound objects


def boxes_to_hide(objects: Objects, criteria: Criteria) -> Floats:
    is_its_class = np.isin(objects.classes, [*criteria.redacted])
    return objects.boxes[is_its_class & (objects.scores > criteria.redaction_score)]
