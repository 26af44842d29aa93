"""Track ids that no later start of the service gives again."""

import json
import os
import threading
from pathlib import Path

from ..analytics.tracking import Ids
from ..core.errors import ViewfinderError, naming
from ..core.files import read_text

FORMAT = 1
_BLOCK = 1000
_LENGTH = 64  # of the file. It is rewritten in place, which a full disk allows too


class LastingIds(Ids):
    """Each block of ids is noted on disk before its first is given. All cameras share it."""

    def __init__(self, path: Path) -> None:
        super().__init__(_reserved_in(path))
        self._path, self._lock = path, threading.Lock()
        self._reserve()

    def take(self) -> int:
        with self._lock:
            if self.given == self._reserved:
                self._reserve()
            return super().take()

    def _reserve(self) -> None:
        self._reserved = self.given + _BLOCK
        note = json.dumps({"format": FORMAT, "reserved": self._reserved}).ljust(_LENGTH - 1) + "\n"
        with naming(self._path):
            descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_DSYNC, 0o666)
            with os.fdopen(descriptor, "w") as file:
                file.write(note)


def _reserved_in(path: Path) -> int:
    if not (path.exists() and path.stat().st_size):
        return 0
    try:
        match json.loads(read_text(path)):
            case {"format": 1, "reserved": int(reserved)} if reserved >= 0:
                return reserved
    except (ValueError, RecursionError):
        pass
    raise ViewfinderError(
        f"{path} is damaged, or of a later Viewfinder. Delete it, and ids start from 1 again."
    )
