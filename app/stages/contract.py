"""What the pipeline asks of a stage."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ..graph.description import Description
from ..objects import Objects
from ..runtime.contract import Criteria, Image, Lane, Seconds
from ..settings import Settings

Memory = dict[str, Any]
"""What a stage remembers of one source. It is emptied when a frame does not follow the last."""


class Blueprint(NamedTuple):
    """What a stage is made from. The lane stays its maker's to close."""

    name: str
    lane: Lane
    network: Path  # the folder of a build
    description: Description
    labels: tuple[str, ...]
    settings: Settings


class Stage(Protocol):
    """Calls alternate between `submit` and `collect`. Between them, other stages may run."""

    name: str
    labels: tuple[str, ...]
    criteria: Criteria  # any thread may replace it; the next frame obeys

    def submit(self, image: Image, memory: Memory) -> None:
        """Start on a frame, without waiting for the GPU."""

    def collect(self) -> tuple[Objects, Seconds]: ...
