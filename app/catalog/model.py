"""A model as its card, or its maker's files, describe it. Nothing has been fetched or built."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ..core.errors import ViewfinderError
from ..core.progress import Progress, silent
from ..core.settings import Settings
from ..graph.spec import ModelSpec
from ..importers import Request
from ..importers.contract import Imported
from ..tasks import TASKS
from .download import Published
from .labels import any_labels, read_labels
from .store import find, obtain


@dataclass(frozen=True)
class Model:
    name: str
    importer: str
    files: Mapping[str, Path | Published]  # by role, such as cfg and weights
    plugin_stage: str = ""
    request: Request = Request()  # noqa: RUF009
    labels: Path | tuple[str, ...] | None = None  # None takes the file's own, or else numbers
    detector: "Model | None" = None  # the model that finds this one's crops
    settings: Settings = field(default_factory=Settings)
    cards: tuple[Path, ...] = ()  # the card and preset that it came from
    reference: str = ""  # a name or an absolute path that gives it, before any preset or flag
    in_full: tuple[str, ...] | None = None  # layers kept in FP32; None for the saved ones

    @property
    def task(self) -> str:
        """Its card's, or else empty: then the file shows it."""
        return self.request.task

    @property
    def parts(self) -> tuple["Model", ...]:
        """The networks of this model, the detector first."""
        return (self.detector, self) if self.detector else (self,)

    @property
    def all_files(self) -> list[Path | Published]:
        return [file for part in self.parts for file in part.files.values()]

    def is_on_disk(self) -> bool:
        return all(map(find, self.all_files))

    def to_request(self, batch: int = 1) -> Request:
        request = self.request._replace(size=self.settings.size, batch=batch)
        complete = TASKS[self.task or "detect"].complete
        return complete(request, self.settings, lambda: any_labels(self.labels))

    def convert(self, progress: Progress = silent, outline: bool = False) -> Imported:
        """Its network in ONNX, with the head of its task."""
        from ..tasks.convert import convert  # which loads ONNX

        return convert(
            self.importer, partial(self.file, progress=progress), self.to_request(), outline
        )

    def labels_for(self, spec: ModelSpec) -> tuple[str, ...]:
        is_map = isinstance(self.labels, Path) and self.labels.suffix.lower() == ".pbtxt"
        # A map that lies beside OpenPose's graph is some detector's.
        source = None if is_map and spec.kind == "openpose" else self.labels
        if spec.kind == "raw":  # its class count is unknown
            return any_labels(source) or (self.name,)
        if spec.has_catch_all:
            named = read_labels(source, spec.class_count - 1, spec.labels)
            return *named, "unlabelled"
        return read_labels(source, spec.class_count, spec.labels)

    def file(self, role: str, progress: Progress = silent) -> Path:
        if role == "weights" and isinstance(path := self.files[role], Path) and not path.exists():
            raise ViewfinderError(f"{path} does not exist. Put it there, or pass --weights FILE.")
        return obtain(self.files[role], progress, self.files.values())

    def fetch(self, progress: Progress = silent) -> dict[str, Path]:
        return {role: self.file(role, progress) for role in self.files}
