"""A model as its card, or its maker's files, describe it. Nothing has been fetched or built."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import ViewfinderError
from ..progress import Progress, silent
from ..settings import Settings
from .download import Published
from .store import obtain


@dataclass(frozen=True)
class Model:
    name: str
    importer: str
    files: Mapping[str, Path | Published]  # by role, such as cfg and weights
    stage: str = "detector"
    labels: Path | None = None  # None numbers the classes
    settings: Settings = field(default_factory=Settings)
    cards: tuple[Path, ...] = ()  # the card and preset that it came from

    def file(self, role: str, progress: Progress = silent) -> Path:
        if role == "weights" and isinstance(path := self.files[role], Path) and not path.exists():
            raise ViewfinderError(f"{path} does not exist. Put it there, or pass --weights FILE.")
        return obtain(self.files[role], progress, self.files.values())

    def fetch(self, progress: Progress = silent) -> dict[str, Path]:
        return {role: self.file(role, progress) for role in self.files}
