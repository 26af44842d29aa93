"""Loaded models that run together on one upload of each frame."""

import logging
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import count

from ..catalog.model import Model
from ..core.errors import ViewfinderError
from ..core.frame import Frame
from ..core.progress import Progress, silent
from ..engines.building import build, build_batched, has_batched
from ..engines.built import BuiltModel
from ..engines.overflow import has_overflowed
from ..runtime.contract import PRECISIONS, Backend, Unloadable
from ..tasks.contract import Stage
from .cascade import cascades_of
from .inference_slot import InferenceSlot
from .redacting import redacted_classes
from .result import Result
from .stream_state import StreamState
from .ticket import Job, Order, Ticket

_BATCHED_DEPTH = 2  # the GPU runs one batch while the host hands the last one on
_BATCH_PIXELS = 16 * 512**2  # of a batch's inputs, which bounds an engine's memory


def choose_precision(backend: Backend, wanted: str | None) -> str:
    if wanted is not None and wanted not in PRECISIONS:
        raise ViewfinderError(f"There is no precision {wanted!r}. Use {', '.join(PRECISIONS)}.")
    if wanted in backend.precisions:
        return str(wanted)
    if wanted:
        logging.getLogger(__name__).warning("The CPU runs FP32; %s needs TensorRT.", wanted.upper())
    return backend.precisions[0]


class ModelGroup:
    """Loaded models, and their slots.

    Any thread may load, use or close it. With no models it passes frames through.
    It starts with one slot, for one frame. `deepen` adds more, and `load_batched` adds batches.
    With `diagnostic`, as in `verify`, it goes on after values that are not numbers.
    """

    def __init__(
        self,
        backend: Backend,
        models: Sequence[Model] = (),
        precision: str | None = None,
        progress: Progress = silent,
        diagnostic: bool = False,
    ) -> None:
        self.backend, self._diagnostic = backend, diagnostic
        self.precision = choose_precision(backend, precision)
        self.built_models: list[BuiltModel] = []
        self.max_batch = 1  # how many frames `submit` takes
        self._single, self._batched = [InferenceSlot(backend)], list[InferenceSlot]()
        self._turnstile, self._turns = threading.Lock(), count()
        self._growing, self._is_closed = threading.Lock(), False
        self._has_failed_to_batch = False
        self._redacted: dict[str, frozenset[int]] | None = None
        try:
            for model in models:
                try:
                    self._load(model, progress)
                except Unloadable as reason:
                    self._load(model, progress, refused=str(reason))
            self._cascades = cascades_of(self.built_models)
        except BaseException:
            self.close()
            raise
        if {precision for built in self.built_models for precision in built.precisions} == {"fp32"}:
            self.precision = "fp32"
        self.remembers = any(stage.remembers for stage in self.stages)

    @property
    def stages(self) -> list[Stage]:
        """The first slot's, whose criteria hold for all."""
        return self._single[0].stages

    @property
    def depth(self) -> int:
        """How many batches can be in flight."""
        return len(self._batched or self._single)

    @property
    def best_batch(self) -> int:
        """What `max_batch` becomes with `load_batched`. It is 1 unless every model can batch."""
        if self._has_failed_to_batch or not self.built_models:
            return 1
        if any(built.settings.tiles or not built.task.batches for built in self.built_models):
            return 1  # a frame's tiles are a batch already
        pixels = max(built.spec.size[0] * built.spec.size[1] for built in self._on_frames)
        fitting = max(_BATCH_PIXELS // pixels, 1)
        return min(1 << (fitting.bit_length() - 1), self.backend.max_batch)

    @property
    def is_batched_cached(self) -> bool:
        return all(has_batched(built, self.best_batch, self.backend) for built in self._on_frames)

    @property
    def _on_frames(self) -> list[BuiltModel]:
        """The models that are not a cascade's classifier, whose engine takes batches already."""
        return [built for built in self.built_models if not built.settings.on]

    def deepen(self) -> None:
        """Add slots for single frames to overlap, as far as there is memory for them."""
        with suppress(ViewfinderError):
            self._fill(self._single, self.built_models, len(self._batched) or self.backend.depth)

    def load_batched(self, progress: Progress = silent) -> None:
        """Build and load the engines for batches. Frames may flow meanwhile."""
        if (size := self.best_batch) == self.max_batch:
            return
        try:
            models = [
                one if one.settings.on else build_batched(one, size, self.backend, progress)
                for one in self.built_models
            ]
            self._fill(self._batched, models, _BATCHED_DEPTH)
        except (ViewfinderError, OSError):
            self._has_failed_to_batch = True
            raise
        if self._batched:
            self.max_batch = size

    def reset_criteria(self) -> None:
        for stage, built in zip(self.stages, self.built_models, strict=False):
            stage.criteria = built.criteria

    def redact(self, labels: Collection[str]) -> None:
        """Hide these classes from the next batch on. With no models, that hides whole frames."""
        classes = redacted_classes(self.built_models, labels) if self.built_models else {}
        self._redacted = classes if labels else None

    def submit(
        self, jobs: Sequence[Job], score: float | None = None, track: bool = False
    ) -> Ticket:
        """Start on up to `max_batch` frames, without waiting for the GPU.

        `score` replaces the thresholds for this batch, but a cascade's. `track` turns tracking on.
        """
        slots = self._single if len(jobs) == 1 else self._batched
        with self._turnstile:  # or a thread that always has a frame could starve the others
            idle = (slot for slot in slots if not (slot.ticket or slot.lock.locked()))
            slot = next(idle, None) or slots[next(self._turns) % len(slots)]
            slot.lock.acquire()
        try:
            slot.launch(ticket := Ticket(slot, jobs, self._order(score, track)))
        finally:
            slot.lock.release()
        return ticket

    def process(self, frame: Frame, state: StreamState) -> Result:
        """One frame, from start to end."""
        return self.submit([Job(frame, state)]).result()[0]

    def interrupt(self) -> None:
        """Make slow work on other threads raise `Cancelled`. Only `close` may follow."""
        for slot in *self._single, *self._batched:
            slot.interrupt()

    def close(self) -> None:
        """Free the models. Batches that are in flight are finished first."""
        with self._growing:
            self._is_closed = True
        for slot in *self._batched, *reversed(self._single):
            with slot.lock:
                slot.close()

    def __enter__(self) -> "ModelGroup":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _order(self, score: float | None, track: bool) -> Order:
        # Each is read once, since the panel may change it.
        criteria, redacted = [stage.criteria for stage in self.stages], self._redacted
        if score is not None:
            criteria = [
                own if built.settings.on else own._replace(score=score)
                for own, built in zip(criteria, self.built_models, strict=False)
            ]
        if track:
            criteria = [own._replace(track=True) for own in criteria]
        if redacted:
            criteria = [
                own._replace(redacted=redacted.get(built.name, frozenset()))
                for own, built in zip(criteria, self.built_models, strict=False)
            ]
        return Order(self.built_models, criteria, self._cascades, redacted, not self._diagnostic)

    def _load(self, model: Model, progress: Progress, refused: str = "") -> None:
        built = build(model, self.backend, self.precision, progress, refused)
        if has_overflowed(built) and not self._diagnostic:
            built = build(model, self.backend, "fp32", progress, refused)
        progress(f"Loading {model.name}", None)
        with self.backend.push_context():
            self._single[0].add(built)
        self.built_models.append(built)
        if cause := next((record.unchecked for record in built.checks if record.unchecked), None):
            logging.getLogger(__name__).warning(
                "The engine of %s could not be compared with the CPU (%s). To try again, delete %s",
                *(model.name, cause, " and ".join(str(p.network) for p in built.parts)),
            )

    def _fill(self, slots: list[InferenceSlot], models: Sequence[BuiltModel], depth: int) -> None:
        with self._growing, self.backend.push_context():
            added = list[InferenceSlot]()
            try:
                while len(slots) + len(added) < depth and not self._is_closed:
                    added.append(InferenceSlot(self.backend))
                    for built in models:
                        added[-1].add(built)
            except BaseException:
                for slot in added:
                    slot.close()
                raise
            slots += added
