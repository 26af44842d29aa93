"""What a batch does to each file, and what it hands to a worker and gets back."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

from ..catalog.hashes import sha256
from ..catalog.model import Model
from ..core.registry import LOADED
from ..core.schema import read_toml
from ..engines.cache import digest, fingerprint
from ..pipeline.config import Config


@dataclass(frozen=True)
class Job:
    """Its paths are absolute, since a worker may be in another folder or on another machine."""

    config: Config
    folder: Path
    form: str = "jsonl"  # or "parquet"
    stride: int = 1
    interval: float = 60.0  # of the counts
    plugins: tuple[Path, ...] = ()

    def description(self) -> dict[str, Any]:
        """All that its outputs depend on, but for the machine's rounding. Files go by content."""
        places = self.config.places
        return {
            "models": {model.name: _digest(model) for model in self.config.choice.models()},
            "settings": {model.name: _settings(model) for model in self.config.choice.models()},
            "precision": self.config.choice.precision,
            "plugins": sorted(one.digest for one in LOADED if one.layers or one.stages),
            "stride": self.stride,
            "lines and zones": {place.name: place.numbers for place in places},
            "interval": self.interval if places else None,
            "output format": self.form,
        }


class Task(NamedTuple):
    """One file to do."""

    name: str
    path: Path
    relative: Path  # its place in the inputs' tree
    size: int  # bytes, by which progress is measured


class Outcome(NamedTuple):
    task: Task
    frames: int = 0
    objects: int = 0
    problem: str = ""  # a message that names the file
    is_written: bool = True


class Step(NamedTuple):
    """How far a batch has got since the last step."""

    outcomes: list[Outcome]
    bytes_under_way: float = 0  # of the files that are open


def _digest(model: Model) -> str:
    """Of its files and of how its card reads them. It must not change from release to release."""
    labels = sha256(model.labels) if isinstance(model.labels, Path) else model.labels
    files = [fingerprint(part.importer, part.fetch()) for part in model.parts]
    networks = [read_toml(card).get("network") for card in model.cards]
    return digest(files, labels, model.task, model.plugin_stage, [*filter(None, networks)])


def _settings(model: Model) -> dict[str, object]:
    """Those that are set, so that a later release may add more."""
    own = model.settings
    return {
        one.name: getattr(own, one.name)
        for one in fields(own)
        if getattr(own, one.name) != one.default
    }
