"""A batch's note: what the outputs in its folder are made with, and of which inputs."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.errors import ViewfinderError
from ..core.files import read_text, replacing

FORMAT = 1
NOTE = "_batch.json"
_MAX_BYTES = 1 << 30


@dataclass
class Note:
    root: Path  # the folder of inputs whose tree the outputs mirror
    named: Path  # the same as it was first typed, which every `source` then starts with
    made_with: dict[str, Any]
    # Bytes, by path under `root`. An input is listed before its outputs can appear.
    sizes: dict[str, int] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> "Note | None":
        if not (path := folder / NOTE).exists():
            return None
        try:
            match json.loads(read_text(path, _MAX_BYTES)):
                case {
                    "format": 1,
                    "root": str(root),
                    "named": str(named),
                    "made with": dict(made_with),
                    "inputs": dict(sizes),
                } if all(map(_stays_inside, sizes)):
                    return cls(Path(root), Path(named), made_with, sizes)
        except (ValueError, RecursionError):
            pass
        raise ViewfinderError(
            f"{path} is damaged, or of a later Viewfinder. Choose another folder."
        )

    def save(self, folder: Path) -> None:
        places = {"root": str(self.root), "named": str(self.named)}
        content = {"format": FORMAT, **places, "made with": self.made_with, "inputs": self.sizes}
        with replacing(folder / NOTE) as scratch:
            scratch.write_text(json.dumps(content, indent=2) + "\n")


def _stays_inside(relative: str) -> bool:
    """The outputs of these paths may be deleted, so none may lead out of the folder."""
    return not relative.startswith("/") and ".." not in relative.split("/")
