"""What the window keeps from one start to the next."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from ..catalog.resolve import Choice, absolute_name
from ..core.errors import ViewfinderError, explain
from ..core.files import config_folder, read_text, replacing
from ..core.passwords import redacted
from ..render.style import Style

FORMAT = 2  # format 1 has fewer keys, and the others keep their defaults
_MAX_SOURCES = 8
_PARSE_ERRORS = ValueError, LookupError, TypeError, AttributeError, RecursionError


@dataclass
class Remembered:
    models: list[str] = field(default_factory=list)
    precision: str = ""
    weights: str = ""
    labels: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    moved: dict[str, float] = field(default_factory=dict)  # the panel's sliders and switches
    classes: dict[str, list[int]] = field(default_factory=dict)  # ticked, by a digest of all labels
    redacted: list[str] = field(default_factory=list)  # labels
    sources: list[str] = field(default_factory=list)  # the latest first
    look: Style = field(default_factory=Style)
    path: Path | None = None  # where it is saved, if at all

    @classmethod
    def load(cls) -> "Remembered":
        """Read the saved settings. A file that cannot be read is left alone, and never replaced."""
        path = config_folder() / "window.json"
        try:
            stored: Any = json.loads(read_text(path)) if path.exists() else {"format": FORMAT}
            if (version := stored.pop("format")) not in (1, FORMAT):
                raise ViewfinderError(f"It has format {version!r}, of a later Viewfinder.")
            remembered = cls(**{**stored, "look": Style(**stored.get("look", {})), "path": path})
            remembered._check()
        except (ViewfinderError, OSError, *_PARSE_ERRORS) as error:
            cause = "It is damaged." if isinstance(error, _PARSE_ERRORS) else explain(error)
            message = "Settings are not remembered until %s is mended or deleted. %s"
            logging.getLogger(__name__).warning(message, path, cause)
            return cls()
        return remembered

    def save(self) -> None:
        if self.path is None:
            return
        stored = {"format": FORMAT, **asdict(self)}
        del stored["path"]
        try:
            with replacing(self.path) as scratch:
                scratch.write_text(json.dumps(stored, indent=2) + "\n")
        except OSError as error:
            logging.getLogger(__name__).warning("Settings were not saved. %s", explain(error))

    @property
    def choice(self) -> Choice | None:
        weights, labels = (Path(file) if file else None for file in (self.weights, self.labels))
        chosen = Choice(tuple(self.models), self.precision or None, weights, labels, self.settings)
        return chosen if self.models else None

    def forget_models(self) -> None:
        """What was redacted stays so: only the user may show it again."""
        self.models, self.moved, self.classes = [], {}, {}

    def keep_choice(self, choice: Choice) -> None:
        self.models, self.precision = list(map(absolute_name, choice.names)), choice.precision or ""
        files = choice.weights, choice.labels
        self.weights, self.labels = (absolute_name(str(file)) if file else "" for file in files)
        self.settings = {key: str(value) for key, value in choice.settings.items()}

    def keep_redacted(self, labels: Sequence[str], is_accepted: bool) -> None:
        """A new one is kept only if models have accepted it, since it may be a slip of typing."""
        self.redacted = [label for label in labels if is_accepted or label in self.redacted]

    def keep_source(self, name: str) -> None:
        if name != "-" and redacted(name) == name:  # a password is never written
            self.sources = list(dict.fromkeys([name, *self.sources]))[:_MAX_SOURCES]

    def _check(self) -> None:
        def expect(values: Any, *kinds: type) -> None:
            if not all(isinstance(value, kinds) for value in values):
                raise TypeError

        for own in fields(self)[:-1]:
            expect([getattr(self, own.name)], type(getattr(Remembered(), own.name)))
        expect([*self.models, *self.sources, *self.redacted, *self.settings.values()], str)
        expect((index for indices in self.classes.values() for index in indices), int)
        levels = [value for name, value in vars(self.look).items() if name != "overlay"]
        if not all(0 <= value <= 1 for value in (*self.moved.values(), *levels)):
            raise ValueError
